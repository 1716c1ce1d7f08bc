import type { Diagnostic } from "../protocol.ts";
import { button, type Child, h } from "./dom.ts";

const RANK = { error: 0, warning: 1, note: 2 };

export function worstFirst(findings: Diagnostic[]): Diagnostic[] {
  return findings.toSorted((one, other) => RANK[one.level] - RANK[other.level]);
}

/** Sets the words between backticks as code. */
export function prose(text: string): Child[] {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** `details` stands in for the diagnostic's own help. */
export function finding(found: Diagnostic, place: string, jump: () => void, details?: Child): HTMLElement {
  return h(
    "li",
    { class: `finding ${found.level}` },
    h("span", { class: "sign", role: "img", "aria-label": found.level }),
    h("p", { class: "message" }, ...prose(found.message)),
    h(
      "p",
      { class: "origin" },
      h("code", {}, found.code),
      found.line !== undefined && button(`${place} ${found.line}`, { class: "link" }, jump),
    ),
    details ?? (found.help && h("p", { class: "help" }, ...prose(found.help))),
  );
}
