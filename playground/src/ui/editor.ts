import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Action, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, StateEffect, type Text } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Diagnostic } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import { inPageWords } from "./advice.ts";
import { yamlUnlessTooDeep } from "./language.ts";

const MOST_MARKS = 1000;

const colours = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--code-key)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--code-string)" },
  { tag: tags.comment, color: "var(--code-comment)", fontStyle: "italic" },
  { tag: [tags.punctuation, tags.meta], color: "var(--code-comment)" },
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

export function editable(label: string, hint: string, runner: Runner): Extension {
  return [
    shared(label),
    history(),
    placeholder(hint),
    completeOnceFocused(runner),
    // The page reads dropped files itself, since they may be UTF-16 or WebAssembly.
    EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
  ];
}

/** Completion is fetched when it is first of use. Without it the editor works, so a failure is not told. */
function completeOnceFocused(runner: Runner): Extension {
  let isAsked = false;
  const add = async (view: EditorView) => {
    const { completion } = await import("./completion.ts");
    view.dispatch({ effects: StateEffect.appendConfig.of(completion(await runner.run("vocabulary", {}))) });
  };
  return EditorView.domEventObservers({
    focus: (_, view) => {
      if (isAsked) return;
      isAsked = true;
      add(view).catch(() => {
        isAsked = false;
      });
    },
  });
}

export function readOnly(label: string): Extension {
  return [shared(label), EditorState.readOnly.of(true)];
}

const texts = new WeakMap<Text, string>();

export function textOf({ state: { doc } }: EditorView): string {
  const text = texts.get(doc) ?? doc.toString();
  texts.set(doc, text);
  return text;
}

/** Replaces only the lines from the first that differs to the last, which spares a diff the rest. */
export function replaceText(view: EditorView, text: string): void {
  const old = textOf(view);
  if (old === text) return;
  const most = Math.min(old.length, text.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === text[start]) start++;
  const from = view.state.doc.lineAt(start).from;
  while (from + end < most && old[old.length - 1 - end] === text[text.length - 1 - end]) end++;
  const { to } = view.state.doc.lineAt(old.length - end);
  const insert = text.slice(from, text.length - (old.length - to));
  view.dispatch({ changes: { from, to, insert }, annotations: isolateHistory.of("full") });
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
      message: inPageWords(found.message),
      actions: actions?.(found) ?? [],
    };
  });
  view.dispatch(setDiagnostics(view.state, marks));
}
