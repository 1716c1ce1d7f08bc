import type { Checked, Diagnostic } from "../protocol.ts";
import { prose } from "./advice.ts";
import { badge, type Child, count, h, inPages } from "./dom.ts";
import { finding, keyOf, linkTo, type Places, worstFirst } from "./findings.ts";
import { COLUMNS, type Judged, row, STANDINGS, type Standing, standingOf } from "./verdict-row.ts";

interface Linked extends Diagnostic {
  about: Judged | undefined;
  origin: [string, number] | null;
}

export function summary({ verdicts }: Checked): Child[] {
  const { topics, access, policies, diagnostics } = verdicts;
  const having = (standing: Standing, all: Judged[] = [...topics, ...access]) =>
    all.filter((judged) => standingOf(judged, verdicts) === standing).length;
  const at = (level: string) => diagnostics.filter((found) => found.level === level).length;
  const shares = [
    (topics.length > 0 || access.length === 0) && `${having("accepted", topics)} of ${count(topics.length, "topic")}`,
    access.length > 0 &&
      `${having("accepted", access)} of ${count(access.length, "user or grant", "users and grants")}`,
  ];
  const [ungoverned, uncertain] = [having("no policy"), having("not certain")];
  const [errors, warnings] = [at("error"), at("warning")];
  return [
    h("h2", {}, `${shares.filter(Boolean).join(" and ")} accepted`),
    h("span", { class: "hint" }, `under ${count(policies, "policy", "policies")}`),
    ungoverned > 0 && badge("warning", `${ungoverned} that no policy covers`),
    uncertain > 0 && badge("warning", `${uncertain} not certain`),
    errors > 0 && badge("error", count(errors, "error")),
    warnings > 0 && badge("warning", count(warnings, "warning")),
  ];
}

/** A finding about a resource is written out under the first row that has it, and the others go on top. */
export function table({ verdicts, links }: Checked, places: Places): Child[] {
  const all = [...verdicts.topics, ...verdicts.access];
  const linked = verdicts.diagnostics.flatMap((found, index): Linked[] => {
    const { rows = [], origin = null } = links[index] ?? {};
    const subjects = rows.length > 0 ? rows.map((number) => all[number]) : [undefined];
    return subjects.map((about) => ({ ...found, about, origin, message: withoutName(found.message, about) }));
  });
  const byRow = Map.groupBy(worstFirst(linked), ({ about }) => about);
  const rank = (standing: Standing) => Object.keys(STANDINGS).indexOf(standing);
  const rows = all
    .map((judged) => ({ judged, standing: standingOf(judged, verdicts), own: byRow.get(judged) ?? [] }))
    .sort((one, other) => rank(one.standing) - rank(other.standing) || other.own.length - one.own.length);
  const general = Map.groupBy(byRow.get(undefined) ?? [], keyOf);
  const underRows = rows.flatMap(({ own }) => own);
  const alike = Map.groupBy(underRows, keyOf);
  const draw = (group: Linked[]) => group[0] && finding(group[0], group, places, help(group[0], places));
  const hasClusters = new Set(all.map(({ cluster }) => cluster).filter(Boolean)).size > 1;

  const body = ({ judged, standing, own }: (typeof rows)[number]) => {
    const reasons = own.map((found) => {
      const group = alike.get(keyOf(found)) ?? [];
      return group[0] === found ? draw(group) : repeated(found, group[0]?.about, places);
    });
    const below = h("td", { colspan: String(COLUMNS.length) }, h("ul", { class: "findings" }, ...reasons));
    const top = row(judged, standing, hasClusters, places);
    return h("tbody", {}, top, own.length > 0 && h("tr", { class: "reasons" }, below));
  };
  const head = h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", { scope: "col" }, name))));
  const caveats = [
    ...verdicts.assumptions.map((assumption) => `Assuming that ${assumption}.`),
    "Kafka was not asked, so its topics, defaults and limits are not known.",
  ];
  return [
    verdicts.provisional &&
      h("p", { class: "footnote" }, "An error hides a policy or a whole document, so nothing is accepted for certain."),
    ...inPages(h("ul", { class: "findings general" }), [...general.values()], draw),
    ...(rows.length > 0 ? inPages(h("table", { "aria-label": "Verdicts" }, head), rows, body) : []),
    h("p", { class: "footnote" }, ...prose(caveats.join(" "))),
  ];
}

/** Under its row a finding needs no name, and without one it reads the same for every row. */
function withoutName(message: string, about: Judged | undefined): string {
  for (const name of about ? [`${about.namespace}/${about.name}`, about.name] : []) {
    if (message.startsWith(`${name}: `)) return message.slice(name.length + 2);
    if (/^ (has|lacks|is) /.test(message.slice(name.length)) && message.startsWith(name)) {
      return `it${message.slice(name.length)}`;
    }
  }
  return message;
}

/** The help ends with the place of the rule, which becomes a link. */
function help({ help, origin }: Linked, places: Places): HTMLElement | undefined {
  if (!help || !origin) return undefined;
  const [file, line] = origin;
  const words = help.slice(0, help.lastIndexOf(`${file}:${line}`));
  return h("p", { class: "help" }, ...prose(words), linkTo({ file, line }, places));
}

function repeated(found: Linked, first: Judged | undefined, places: Places): HTMLElement {
  return h(
    "li",
    { class: `finding repeated ${found.level}` },
    h("span", { class: "sign", role: "img", "aria-label": found.level }),
    h(
      "p",
      { class: "origin" },
      h("code", {}, found.code),
      `as for ${first?.namespace}/${first?.name} above`,
      found.file !== undefined && linkTo({ file: found.file, line: found.line ?? 1 }, places),
    ),
  );
}
