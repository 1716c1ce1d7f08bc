// What was changed in one resource, with values and reasons.

import type { Change, ObjectReport } from "../protocol.ts";
import { prose } from "./advice.ts";
import { type Child, h } from "./dom.ts";

/** A resource of thousands of list items could fill the page. */
const MOST_CHANGES = 100;

export function changesOf(object: ObjectReport, changes: Change[], link: Child): HTMLElement {
  const items = changes.slice(0, MOST_CHANGES).map((change, index) => {
    const isLastOfItsReason = change.reason !== changes[index + 1]?.reason || index === MOST_CHANGES - 1;
    return h(
      "li",
      {},
      h("span", { class: "verb", "data-verb": change.verb }, change.verb),
      " ",
      h("span", {}, ...words(change)),
      isLastOfItsReason && change.reason && h("p", { class: "reason" }, ...prose(change.reason)),
    );
  });
  return h(
    "section",
    { class: "changes" },
    h("h4", {}, `${object.kind} `, h("span", {}, object.name), link),
    h("ul", {}, ...items),
    changes.length > MOST_CHANGES && h("p", { class: "hint" }, `And ${changes.length - MOST_CHANGES} more.`),
  );
}

function words({ path, target, old, new: now }: Change): Child[] {
  // A long path may break after any of its dots.
  const field = (text: string) => h("code", {}, ...text.split(/(?<=\.)/).flatMap((step) => [step, h("wbr", {})]));
  const value = (text: string) => h("code", { class: "value" }, text);
  if (now !== null) return [field(path), ...(old === null ? [] : [" from ", value(old)]), " to ", value(now)];
  const was = old === null ? [] : [target === null ? ", which was " : ": ", value(old)];
  return [field(path), ...(target === null ? [] : [" to ", field(target)]), ...was];
}
