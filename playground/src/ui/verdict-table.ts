import type { Checked, Diagnostic, QuotaUse, TopicVerdict, Verdicts } from "../protocol.ts";
import { prose } from "./advice.ts";
import { badge, type Child, count, h, inPages, type Tone } from "./dom.ts";
import { finding, keyOf, linkTo, type Places, worstFirst } from "./findings.ts";

type Linked = Diagnostic & Checked["links"][number];

const COLUMNS = ["Namespace", "Resource", "Kafka name", "Effective config", "Verdict", "Quota use"];

/** In the order of the table. */
const STANDINGS = {
  refused: "error",
  invalid: "error",
  ignored: "warning",
  "no policy": "warning",
  "not certain": "warning",
  paused: "note",
  unmanaged: "note",
  accepted: "good",
} as const satisfies Record<string, Tone>;

type Standing = keyof typeof STANDINGS;

/** A topic counts as accepted only if a policy has judged it, and none could be missing. */
function standingOf({ verdict, governed }: TopicVerdict, { provisional }: Verdicts): Standing {
  if (verdict !== "accepted") return verdict;
  if (provisional) return "not certain";
  return governed ? "accepted" : "no policy";
}

export function summary({ verdicts }: Checked): Child[] {
  const { topics, policies, diagnostics } = verdicts;
  const having = (standing: Standing) => topics.filter((topic) => standingOf(topic, verdicts) === standing).length;
  const at = (level: string) => diagnostics.filter((found) => found.level === level).length;
  const [ungoverned, uncertain, errors, warnings] = [
    having("no policy"),
    having("not certain"),
    at("error"),
    at("warning"),
  ];
  return [
    h("h2", {}, `${having("accepted")} of ${count(topics.length, "topic")} accepted`),
    h("span", { class: "hint" }, `under ${count(policies, "policy", "policies")}`),
    ungoverned > 0 && badge("warning", `${ungoverned} that no policy covers`),
    uncertain > 0 && badge("warning", `${uncertain} not certain`),
    errors > 0 && badge("error", count(errors, "error")),
    warnings > 0 && badge("warning", count(warnings, "warning")),
  ];
}

/** A finding about a topic goes under the first row that has it, and the others go on top. */
export function table({ verdicts, links }: Checked, places: Places): Child[] {
  const { topics, diagnostics, assumptions } = verdicts;
  const linked = worstFirst(
    diagnostics.map((found, index): Linked => {
      const { row = null, origin = null } = links[index] ?? {};
      return { ...found, row, origin, message: withoutName(found.message, topics[row ?? -1]) };
    }),
  );
  const byRow = Map.groupBy(linked, ({ row }) => row);
  const order = Object.keys(STANDINGS);
  const rows = topics
    .map((topic, number) => ({ topic, standing: standingOf(topic, verdicts), own: byRow.get(number) ?? [] }))
    .sort(
      (one, other) => order.indexOf(one.standing) - order.indexOf(other.standing) || other.own.length - one.own.length,
    );
  const general = Map.groupBy(byRow.get(null) ?? [], keyOf);
  const alike = Map.groupBy(
    rows.flatMap(({ own }) => own),
    keyOf,
  );
  const draw = (group: Linked[]) => group[0] && finding(group[0], group, places, help(group[0], places));
  const hasClusters = new Set(topics.map(({ cluster }) => cluster).filter(Boolean)).size > 1;

  const body = ({ topic, standing, own }: (typeof rows)[number]) => {
    const reasons = own.map((found) => {
      const group = alike.get(keyOf(found)) ?? [];
      return group[0] === found ? draw(group) : repeated(found, topics[group[0]?.row ?? -1], places);
    });
    const below = h("td", { colspan: String(COLUMNS.length) }, h("ul", { class: "findings" }, ...reasons));
    const cells = cellsOf(topic, standing, hasClusters, places);
    return h("tbody", {}, row(cells, standing), own.length > 0 && h("tr", { class: "reasons" }, below));
  };
  const head = h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", { scope: "col" }, name))));
  const caveats = [
    ...assumptions.map((assumption) => `Assuming that ${assumption}.`),
    "Kafka was not asked, so its topics, defaults and limits are not known.",
  ];
  return [
    verdicts.provisional &&
      h(
        "p",
        { class: "footnote" },
        "An error hides a policy or a whole document, so no topic is accepted for certain.",
      ),
    ...inPages(h("ul", { class: "findings general" }), [...general.values()], draw),
    ...(rows.length > 0 ? inPages(h("table", { "aria-label": "Verdicts" }, head), rows, body) : []),
    h("p", { class: "footnote" }, ...prose(caveats.join(" "))),
  ];
}

/** Under its row a finding needs no name, and without one it reads the same for every topic. */
function withoutName(message: string, topic: TopicVerdict | undefined): string {
  for (const name of topic ? [`${topic.namespace}/${topic.name}`, topic.name] : []) {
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

function repeated(found: Linked, first: TopicVerdict | undefined, places: Places): HTMLElement {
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

function cellsOf(topic: TopicVerdict, standing: Standing, hasClusters: boolean, places: Places): Child[][] {
  return [
    [topic.namespace, hasClusters && topic.cluster && h("span", { class: "chip", title: "Cluster" }, topic.cluster)],
    [linkTo(topic, places, topic.name || "unnamed")],
    [topic.kafkaName && h("code", { class: "kafka-name" }, topic.kafkaName)],
    settings(topic),
    [badge(STANDINGS[standing], standing)],
    topic.quota.map(meter),
  ];
}

function row(cells: Child[][], standing: Standing): HTMLElement {
  const cell = (content: Child[], index: number) => {
    const shown = content.some(Boolean) ? content : [h("span", { class: "hint" }, "–")];
    return h("td", { "data-column": COLUMNS[index] ?? "" }, h("div", {}, ...shown));
  };
  return h("tr", { "data-verdict": standing }, ...cells.map(cell));
}

function settings({ partitions, replicas, config, defaulted }: TopicVerdict): Child[] {
  const setting = ([key, value]: [string, string]) => {
    const origin = defaulted.includes(key) && h("i", { title: "Filled in by a policy" }, " default");
    return h("span", { class: "chip" }, h("code", {}, `${key}=${value}`), origin);
  };
  return [
    partitions !== null && h("span", { class: "chip" }, count(partitions, "partition")),
    replicas !== null && h("span", { class: "chip" }, count(replicas, "replica")),
    ...Object.entries(config).map(setting),
  ];
}

function meter({ dimension, used, limit, percent }: QuotaUse): HTMLElement {
  const fill = h("span", {});
  fill.style.width = `${percent}%`;
  return h(
    "span",
    { class: percent >= 90 ? "meter full" : "meter" },
    h("span", {}, h("b", {}, used), `/${limit} ${dimension}`),
    h("span", { class: "bar" }, fill),
  );
}
