import type { Diagnostic, QuotaUse, TopicVerdict, Verdicts } from "../protocol.ts";
import { badge, button, type Child, count, firstOf, h, type Tone } from "./dom.ts";
import { finding, prose, worstFirst } from "./findings.ts";

export type Jump = (file: string | undefined, line: number) => void;

const COLUMNS = ["Namespace", "Resource", "Kafka name", "Effective config", "Verdict", "Quota use"];
const TONES: Record<TopicVerdict["verdict"], Tone> = {
  accepted: "good",
  refused: "error",
  invalid: "error",
  ignored: "warning",
  paused: "note",
  unmanaged: "note",
};

export function summary({ topics, policies, diagnostics }: Verdicts): Child[] {
  const accepted = topics.filter(({ verdict }) => verdict === "accepted").length;
  const [errors = 0, warnings = 0] = ["error", "warning"].map(
    (level) => diagnostics.filter((found) => found.level === level).length,
  );
  return [
    h("h2", {}, `${accepted} of ${count(topics.length, "topic")} accepted`),
    h("span", { class: "hint" }, `under ${count(policies, "policy", "policies")}`),
    errors > 0 && badge("error", count(errors, "error")),
    warnings > 0 && badge("warning", count(warnings, "warning")),
  ];
}

/** A finding that starts with a topic's name goes under that topic's row, and the rest go on top. */
export function table({ topics, diagnostics, assumptions }: Verdicts, jump: Jump): Child[] {
  const nameOf = (topic: TopicVerdict) => `${topic.namespace}/${topic.name}`;
  const owners = new Map(topics.map((topic) => [nameOf(topic), topic]));
  const byTopic = Map.groupBy(worstFirst(diagnostics), ({ message }) => owners.get(message.split(": ")[0] ?? ""));
  const draw = (found: Diagnostic) =>
    finding(found, `${found.file?.replace(".yaml", "")}, line`, () => jump(found.file, found.line ?? 1));

  const general = firstOf(byTopic.get(undefined) ?? [], draw);
  const rows = firstOf(topics, (topic) => {
    const own = (byTopic.get(topic) ?? []).map((found) =>
      draw({ ...found, message: found.message.slice(`${nameOf(topic)}: `.length) }),
    );
    const below = h("td", { colspan: String(COLUMNS.length) }, h("ul", { class: "findings" }, ...own));
    return h("tbody", {}, row(topic, jump), own.length > 0 && h("tr", { class: "reasons" }, below));
  });
  const head = h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", { scope: "col" }, name))));
  const caveats = [
    ...assumptions.map((assumption) => `Assuming that ${assumption}.`),
    "Kafka was not asked, so its topics, defaults and limits are not known.",
  ];
  return [
    h("ul", { class: "findings general" }, ...general.drawn),
    general.rest,
    topics.length > 0 && h("table", { "aria-label": "Verdicts" }, head, ...rows.drawn),
    rows.rest,
    h("p", { class: "footnote" }, ...prose(caveats.join(" "))),
  ];
}

function row(topic: TopicVerdict, jump: Jump): HTMLElement {
  const cells: Child[][] = [
    [topic.namespace],
    [button(topic.name || "unnamed", { class: "link" }, () => jump(topic.file, topic.line))],
    [topic.kafkaName && h("code", { class: "kafka-name" }, topic.kafkaName)],
    settings(topic),
    [badge(TONES[topic.verdict], topic.verdict)],
    topic.quota.map(meter),
  ];
  const cell = (content: Child[], index: number) => {
    const shown = content.some(Boolean) ? content : [h("span", { class: "hint" }, "–")];
    return h("td", { "data-column": COLUMNS[index] ?? "" }, h("div", {}, ...shown));
  };
  return h("tr", { "data-verdict": topic.verdict }, ...cells.map(cell));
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
