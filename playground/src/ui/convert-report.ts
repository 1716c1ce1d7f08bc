// The words beside the diff: what was found, what needs a person, and what was changed.

import type { ConvertedFile, Diagnostic, Offer, Seen, Status } from "../protocol.ts";
import { changesOf } from "./changes.ts";
import { badge, button, type Child, count, h, inPages, type Tone } from "./dom.ts";
import { finding, keyOf, linkTo, type Places, worstFirst } from "./findings.ts";
import { copy } from "./toast.ts";

export interface Run {
  files: ConvertedFile[];
  /** In words. */
  target: string;
  /** The newest version, when another was asked for. */
  newest: string | undefined;
  isBlank: boolean;
}

export interface ReportActions extends Places {
  applySuggestions(): void;
  merge(file: string, offer: Offer): void;
  convertToNewest(): void;
}

/** The worst comes first. */
const STATUSES: [Status, Tone, string][] = [
  ["refused", "error", "Refused"],
  ["incomplete", "warning", "Finish by hand"],
  ["converted", "good", "Converted"],
  ["unchanged", "note", "Unchanged"],
];
const MOST_KINDS = 12;

const rankOf = (file: ConvertedFile) => STATUSES.findIndex(([status]) => status === file.report.status);
const diagnosticsOf = (files: ConvertedFile[]) => files.flatMap(({ report }) => report.diagnostics);

function statusBadge(rank: number): Child {
  const [, tone = "note", label = ""] = STATUSES[rank] ?? [];
  return badge(tone, label);
}

export function summary(run: Run): Child[] {
  const { files, target } = run;
  const rank = Math.min(...files.map(rankOf));
  const done = files.flatMap(({ report }) => report.objects).filter((object) => object.converted).length;
  const errors = diagnosticsOf(files).filter(({ level }) => level === "error").length;
  switch (STATUSES[rank]?.[0]) {
    case "refused":
      return [statusBadge(rank), `${count(errors, "problem")} on the way to ${target}`];
    case "incomplete":
      return [statusBadge(rank), `${count(errors, "thing")} left on the way to ${target}`];
    case "converted":
      return [statusBadge(rank), `${done > 0 ? count(done, "resource") : "references"} to ${target}`];
    default:
      return whyUnchanged(run);
  }
}

/** Only resources that are at the newest version, with nothing to say of them, get an all-clear. */
function whyUnchanged({ files, target, newest, isBlank }: Run): Child[] {
  const seen = files.flatMap((file) => file.seen);
  const handled = seen.filter(({ isHandled }) => isHandled).length;
  const warnings = diagnosticsOf(files).filter(({ level }) => level !== "note").length;
  if (isBlank) return [badge("note", "No input")];
  if (warnings > 0) return [badge("warning", "Unchanged"), `${count(warnings, "warning")} on the way to ${target}`];
  if (seen.length === 0) return [badge("warning", "No resource found")];
  if (handled === 0) return [badge("warning", "No resource that can be converted")];
  return [badge(newest ? "warning" : "good", `Already ${target}`), count(handled, "resource")];
}

export function offerFor({ offers }: ConvertedFile, { code, line, column }: Diagnostic): Offer | undefined {
  return offers.find((offer) => offer.code === code && offer.line === line && offer.column === column);
}

export function report(run: Run, actions: ReportActions): Child[] {
  const { files } = run;
  if (run.isBlank)
    return [h("p", { class: "empty" }, `Paste, type or drop manifests to convert them to ${run.target}.`)];
  const isUnchanged = files.every(({ report }) => report.status === "unchanged");
  return [
    ...(files.length > 1 ? fileList(files, actions) : []),
    ...findingList(files, actions),
    ...changeLists(files, actions),
    h("h3", {}, "Found"),
    inventory(files.flatMap(({ seen }) => seen)),
    isUnchanged &&
      run.newest !== undefined &&
      h(
        "p",
        { class: "footnote" },
        button(`Convert to ${run.newest} instead`, { class: "primary" }, actions.convertToNewest),
      ),
  ];
}

function fileList(files: ConvertedFile[], places: Places): Child[] {
  const item = (file: ConvertedFile) =>
    h(
      "li",
      {},
      linkTo({ file: file.report.file, line: 1 }, places, file.report.file),
      file.isPatch && h("span", { class: "chip" }, "patch"),
      statusBadge(rankOf(file)),
    );
  const sorted = files.toSorted((one, other) => rankOf(one) - rankOf(other));
  return [h("h3", {}, "Files"), ...inPages(h("ul", { class: "listing", "aria-label": "Files" }), sorted, item)];
}

function findingList(files: ConvertedFile[], actions: ReportActions): Child[] {
  const all = worstFirst(diagnosticsOf(files));
  const draw = ([found, ...alike]: Diagnostic[]) => {
    const file = files.find(({ report }) => report.file === found?.file);
    if (!found || !file) return undefined;
    const offer = offerFor(file, found);
    return finding(found, [found, ...alike], actions, offer && suggestion(file.report.file, offer, actions));
  };
  return [
    all.length > 0 && h("h3", {}, all[0]?.level === "error" ? "Needs your decision" : "Worth knowing"),
    ...inPages(h("ul", { class: "findings" }), [...Map.groupBy(all, keyOf).values()], draw),
  ];
}

/** Its fields count from the top of the resource, so pasting it over the refused field would go wrong. */
function suggestion(file: string, offer: Offer, actions: ReportActions): HTMLElement {
  const { yaml, mechanical, kind, canMerge } = offer;
  const lead = kind ? `This belongs in a ${kind}:` : "These fields take its place. The rest of the resource stays:";
  return h(
    "div",
    { class: "suggestion" },
    h("p", { class: "hint" }, lead),
    h("pre", { tabindex: "0" }, yaml),
    mechanical && button("Apply suggestions", { class: "primary" }, actions.applySuggestions),
    canMerge
      ? button("Merge into the editor", mechanical ? {} : { class: "primary" }, () => actions.merge(file, offer))
      : button("Copy these fields", {}, () => copy(yaml)),
  );
}

function changeLists(files: ConvertedFile[], places: Places): Child[] {
  const all = files.flatMap(({ report, changes }) =>
    report.objects.map((object, index) => ({ object, report, changes: changes[index] ?? [] })),
  );
  const byFate = Map.groupBy(all, ({ object, report }) => {
    if (object.converted) return "Changes";
    return report.status === "refused" ? "Changes that wait for it" : "Left as it was";
  });
  return [...byFate].flatMap(([fate, objects]) => [
    h("h3", {}, fate),
    ...inPages(h("div", {}), objects, ({ object, report, changes }) => {
      const link = linkTo({ file: report.file, line: object.line }, places);
      // Its steps are among the findings, for a person to take.
      return changesOf(object, fate === "Left as it was" ? [] : changes, link);
    }),
  ]);
}

function inventory(seen: Seen[]): HTMLElement {
  if (seen.length === 0) {
    return h("p", { class: "footnote" }, "No Kubernetes resource. One needs an apiVersion and a kind.");
  }
  const kinds = [...Map.groupBy(seen, ({ kind, apiVersion }) => `${kind} ${apiVersion}`).values()];
  const item = (alike: Seen[]) =>
    h(
      "li",
      {},
      `${alike.length.toLocaleString("en")} ${alike[0]?.kind} `,
      h("code", {}, alike[0]?.apiVersion || "with no apiVersion"),
      !alike[0]?.isHandled && h("span", { class: "chip" }, "no converter"),
    );
  const more = kinds.length > MOST_KINDS && h("li", {}, `and ${count(kinds.length - MOST_KINDS, "other kind")}`);
  return h("ul", { class: "listing", "aria-label": "Found" }, ...kinds.slice(0, MOST_KINDS).map(item), more);
}
