import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Action, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Diagnostic } from "../protocol.ts";
import { yamlUnlessTooDeep } from "./language.ts";

const MOST_MARKS = 1000;

const colours = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--code-key)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--code-string)" },
  { tag: tags.comment, color: "var(--code-comment)", fontStyle: "italic" },
  { tag: [tags.punctuation, tags.meta], color: "var(--muted)" },
  { tag: [tags.labelName, tags.typeName], color: "var(--accent)" },
]);

function shared(label: string): Extension {
  return [
    // The result has no marks, but both sides of a diff must wrap their lines at the same width.
    lintGutter(),
    lineNumbers(),
    highlightSpecialChars(),
    yamlUnlessTooDeep,
    syntaxHighlighting(colours),
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ "aria-label": label }),
    // Tab is left to the browser, so that the editor does not trap the keyboard.
    keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
  ];
}

export function editable(label: string, hint: string, changed: () => void): Extension {
  return [
    shared(label),
    history(),
    placeholder(hint),
    EditorView.updateListener.of((update) => update.docChanged && changed()),
    // The page reads dropped files itself, since they may be UTF-16 or WebAssembly.
    EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
  ];
}

export function readOnly(label: string): Extension {
  return [shared(label), EditorState.readOnly.of(true)];
}

export function textOf(view: EditorView): string {
  return view.state.doc.toString();
}

/** Replaces everything in one step, which undo takes back. */
export function replaceText(view: EditorView, insert: string): void {
  view.dispatch({
    changes: { from: 0, to: view.state.doc.length, insert },
    annotations: isolateHistory.of("full"),
  });
}

function lineOf(view: EditorView, line: number) {
  return view.state.doc.line(Math.min(line, view.state.doc.lines));
}

export function goTo(view: EditorView, line: number): void {
  const { from, text } = lineOf(view, line);
  const anchor = from + text.length - text.trimStart().length;
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  view.focus();
}

/** Underlines each finding from its column to the end of its line. */
export function mark(view: EditorView, findings: Diagnostic[], actions?: (found: Diagnostic) => Action[]): void {
  const marks = findings.slice(0, MOST_MARKS).flatMap((found) => {
    if (found.line === undefined) return [];
    const line = lineOf(view, found.line);
    // Columns count characters, and the editor counts UTF-16 units.
    const before = Array.from(line.text).slice(0, (found.column ?? 1) - 1);
    return {
      from: line.from + before.join("").length,
      to: line.to,
      severity: found.level === "note" ? ("info" as const) : found.level,
      source: found.code,
      message: found.message,
      actions: actions?.(found) ?? [],
    };
  });
  view.dispatch(setDiagnostics(view.state, marks));
}
