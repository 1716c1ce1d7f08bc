import type { Diagnostic, Place } from "../protocol.ts";
import { prose } from "./advice.ts";
import { badge, button, type Child, h } from "./dom.ts";

const RANK = { error: 0, warning: 1, note: 2 };
const MOST_PLACES = 8;

/** Names a place in the editors, and leads there. */
export interface Places {
  label(place: Place): string;
  jump(place: Place): void;
}

export function worstFirst<Found extends Diagnostic>(findings: Found[]): Found[] {
  return findings.toSorted((one, other) => RANK[one.level] - RANK[other.level]);
}

/** Findings of one key say the same, and are shown once. */
export function keyOf({ level, code, message, help }: Diagnostic): string {
  return JSON.stringify([level, code, message, help]);
}

export function linkTo(place: Place, places: Places, label = places.label(place)): HTMLElement {
  return button(label, { class: "link" }, () => places.jump(place));
}

/** One finding, with the places of all that are like it. `details` stands in for its own help. */
export function finding(found: Diagnostic, alike: Diagnostic[], places: Places, details?: Child): HTMLElement {
  const links = alike.slice(0, MOST_PLACES).map(({ file, line }) => {
    return file !== undefined && linkTo({ file, line: line ?? 1 }, places, line === undefined ? file : undefined);
  });
  const more = alike.length - MOST_PLACES;
  return h(
    "li",
    { class: `finding ${found.level}` },
    h("span", { class: "sign", role: "img", "aria-label": found.level }),
    h("p", { class: "message" }, ...prose(found.message)),
    h(
      "p",
      { class: "origin" },
      h("code", {}, found.code),
      ...links,
      more > 0 && `and ${more.toLocaleString("en")} more`,
    ),
    details ?? (found.help && h("p", { class: "help" }, ...prose(found.help))),
  );
}

/** The summary and the body of a panel that has no result. */
export function noResult(message: string, retry: () => void): [Child[], Child[]] {
  const body = h("div", { class: "empty" }, h("p", {}, ...prose(message)), button("Try again", {}, retry));
  return [[badge("error", "No result")], [body]];
}
