// The words beside the diff: what needs a person, and what was changed.

import type { Conversion, Diagnostic, ObjectReport, Suggestion } from "../protocol.ts";
import { badge, button, type Child, count, firstOf, h } from "./dom.ts";
import { finding, worstFirst } from "./findings.ts";
import { copy } from "./toast.ts";

export interface ReportActions {
  jump(line: number): void;
  applySuggestions(): void;
}

export function summary({ report }: Conversion): Child[] {
  const converted = count(report.objects.filter((object) => object.converted).length, "resource");
  const errors = report.diagnostics.filter(({ level }) => level === "error").length;
  switch (report.status) {
    case "converted":
      return [badge("good", "Converted"), converted];
    case "incomplete":
      return [badge("warning", "Finish by hand"), `${converted} done`];
    case "refused":
      return [badge("error", "Refused"), count(errors, "problem")];
    case "unchanged":
      return [badge("note", "Nothing to convert")];
  }
}

export function suggestionFor({ suggestions }: Conversion, { help }: Diagnostic): Suggestion | undefined {
  return help !== undefined && Object.hasOwn(suggestions, help) ? suggestions[help] : undefined;
}

export function report(conversion: Conversion, actions: ReportActions): Child[] {
  const { diagnostics, objects } = conversion.report;
  if (diagnostics.length + objects.length === 0) {
    return [h("p", { class: "empty" }, "No resource here needs a change for this version.")];
  }
  const findings = firstOf(worstFirst(diagnostics), (found) => {
    const suggestion = suggestionFor(conversion, found);
    return finding(found, "line", () => actions.jump(found.line ?? 1), suggestion && offer(suggestion, actions));
  });
  const isRefused = conversion.report.status === "refused";
  const changes = firstOf(objects, (object) => changesOf(object, actions));
  return [
    diagnostics.length > 0 && h("h3", {}, isRefused ? "Needs your decision" : "Worth knowing"),
    h("ul", { class: "findings" }, ...findings.drawn),
    findings.rest,
    objects.length > 0 && h("h3", {}, isRefused ? "Changes that wait for it" : "Changes"),
    ...changes.drawn,
    changes.rest,
  ];
}

function offer({ yaml, mechanical }: Suggestion, actions: ReportActions): HTMLElement {
  return h(
    "div",
    { class: "suggestion" },
    h("p", { class: "hint" }, mechanical ? "Use this in its place:" : "Start from this in its place:"),
    h("pre", { tabindex: "0" }, yaml),
    mechanical && button("Apply suggestions", { class: "primary" }, actions.applySuggestions),
    button("Copy replacement", {}, () => copy(yaml)),
  );
}

function changesOf(object: ObjectReport, actions: ReportActions): HTMLElement {
  const [from, to] = [object.from, object.to].map((version) => version.slice(version.lastIndexOf("/") + 1));
  const change = (words: string) => {
    const [verb = "", ...rest] = words.split(" ");
    const subject = rest.join(" ");
    // A long path may break after any of its dots.
    const path = (text: string) => h("code", {}, ...text.split(/(?<=\.)/).flatMap((step) => [step, h("wbr", {})]));
    const ends = verb === "move" || verb === "copy" ? subject.split(" to ") : [subject];
    const what = ends.flatMap((end, index) => [index > 0 && " to ", path(end)]);
    if (words === "set apiVersion") what.push(" from ", path(from ?? ""), " to ", path(to ?? ""));
    return h("li", {}, h("span", { class: "verb", "data-verb": verb }, verb), " ", h("span", {}, ...what));
  };
  return h(
    "section",
    { class: "changes" },
    h(
      "h4",
      {},
      `${object.kind} `,
      h("span", {}, object.name),
      button(`line ${object.line}`, { class: "link" }, () => actions.jump(object.line)),
    ),
    h("ul", {}, ...object.changes.map(change)),
  );
}
