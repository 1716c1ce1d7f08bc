// Where in a manifest the cursor is. Text that is being typed is seldom valid YAML, so this goes by
// indentation, and by the brackets of the cursor's own line.

import type { Text } from "@codemirror/state";

export interface Cursor {
  kind: string | undefined;
  /** The keys that lead to it. Items of lists add none. */
  path: string[];
  /** After `key:` or in `[...]` a value is due. After a dash, either may be. */
  expects: "key" | "value" | "either";
  /** The built-in that the nearest `source` of its list item names. */
  builtin: string | undefined;
}

/** How far a resource is searched, in each direction. */
const MOST_LINES = 500;
const LEAD = /^\s*(?:- +)*/;

export function cursorAt(doc: Text, position: number): Cursor | undefined {
  const line = doc.lineAt(position);
  const before = line.text.slice(0, position - line.from);
  const lead = LEAD.exec(before)?.[0] ?? "";
  const inline = scan(before.slice(lead.length));
  if (!inline) return undefined;

  const above = neighbours(doc, line.number, -1);
  const path: string[] = [];
  let column = lead.length;
  for (const text of above) {
    const own = LEAD.exec(text)?.[0].length ?? 0;
    if (own >= column || /^\s*(#|$)/.test(text)) continue;
    column = own;
    path.unshift(text.slice(own).split(":")[0] ?? "");
  }
  const first = (lines: string[], pattern: RegExp) => lines.map((text) => pattern.exec(text)?.[1]).find(Boolean);
  const item = [before, ...above];
  item.length = item.findIndex((text) => /^\s*- /.test(text)) + 1;
  return {
    kind: first([...above, ...neighbours(doc, line.number, 1)], /^kind: *["']?(\w+)/),
    path: [...path, ...inline.path],
    expects: inline.expects ?? (lead.includes("-") ? "either" : "key"),
    builtin: first(item, /source: *["']?builtin:([\w-]+)/),
  };
}

/** The document's other lines on one side, nearest first. */
function neighbours(doc: Text, from: number, step: number): string[] {
  const lines: string[] = [];
  for (let n = from + step; n >= 1 && n <= doc.lines && lines.length < MOST_LINES; n += step) {
    const { text } = doc.line(n);
    if (text.startsWith("---")) break;
    lines.push(text);
  }
  return lines;
}

/** Gives nothing inside a comment or quotes. */
function scan(text: string): { path: string[]; expects?: "key" | "value" } | undefined {
  const brackets: { key?: string; isList: boolean }[] = [];
  let key: string | undefined;
  for (const [token, name] of text.matchAll(/([\w./-]+): |[\w./-]+|"[^"]*"|'[^']*'|[{}[\],#"']/g)) {
    if (name) key = name;
    else if (/^[#"']$/.test(token)) return undefined;
    else if (token === "{" || token === "[") brackets.push({ key, isList: token === "[" });
    else if (token === "}" || token === "]") brackets.pop();
    if (/^[{}[\],]$/.test(token)) key = undefined;
  }
  const path = [...brackets.map((bracket) => bracket.key), key].filter((step) => step !== undefined);
  const innermost = brackets.at(-1);
  if (key !== undefined || innermost?.isList) return { path, expects: "value" };
  return { path, expects: innermost && "key" };
}
