// One resource's row in the table of verdicts.

import type { AccessVerdict, QuotaUse, TopicVerdict, Verdicts } from "../protocol.ts";
import { badge, type Child, count, h, type Tone } from "./dom.ts";
import { linkTo, type Places } from "./findings.ts";

export type Judged = TopicVerdict | AccessVerdict;

export const COLUMNS = ["Namespace", "Resource", "Kafka name", "Effective config", "Verdict", "Quota use"];

/** In the order of the table. */
export const STANDINGS = {
  refused: "error",
  invalid: "error",
  ignored: "warning",
  "no policy": "warning",
  "not certain": "warning",
  paused: "note",
  unmanaged: "note",
  accepted: "good",
} as const satisfies Record<string, Tone>;

export type Standing = keyof typeof STANDINGS;

/** It counts as accepted only if a policy has judged it, and none could be missing. */
export function standingOf(judged: Judged, { provisional }: Verdicts): Standing {
  if (judged.verdict !== "accepted") return judged.verdict;
  if (provisional) return "not certain";
  return "kind" in judged || judged.governed ? "accepted" : "no policy";
}

export function row(judged: Judged, standing: Standing, showsCluster: boolean, places: Places): HTMLElement {
  const isTopic = !("kind" in judged);
  const kafkaName = isTopic ? judged.kafkaName : judged.principal;
  const cells: Child[][] = [
    [
      judged.namespace,
      showsCluster && judged.cluster && h("span", { class: "chip", title: "Cluster" }, judged.cluster),
    ],
    [
      linkTo(judged, places, judged.name || "unnamed"),
      !isTopic && h("span", { class: "chip", title: judged.kind }, judged.kind === "KafkaUser" ? "user" : "grant"),
    ],
    [kafkaName && h("code", { class: "kafka-name" }, kafkaName)],
    isTopic ? settings(judged) : judged.changes.map((change) => h("span", { class: "chip" }, change)),
    [badge(STANDINGS[standing], standing)],
    isTopic ? judged.quota.map(meter) : [],
  ];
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
