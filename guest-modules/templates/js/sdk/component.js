// The component's entry: it carries calls between the WIT's types and policy.js.

import "./console.js";
import * as exported from "../policy.js";

/** @import { ConfigValue, Finding, Policy, Request, Topic } from "./topickeeper.js" */

/** @typedef {[string, string][]} List */
/** @typedef {"labels" | "annotations" | "config"} Listed */
/** @typedef {Omit<Topic, Listed> & Record<Listed, List>} WireTopic */
/** @typedef {{ settings: string, topic: WireTopic, prefix: string, offline: boolean }} WireRequest */
/** @typedef {{ name: string, partitions?: number, replicas?: number, config: (ConfigValue & { key: string })[] }} WireEffective */
/** @typedef {{ partitions: number, replicas: number, config: List }} WireLive */

/** @type {Policy} */
const rules = { ...exported };

/**
 * Without a prototype, a label called `constructor` is absent until somebody sets it.
 * @type {<T>(entries: [string, T][]) => Record<string, T>}
 */
const table = (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null);

/** @type {(findings: Finding[]) => object[]} */
const lower = (findings) => findings.map((finding) => ({ ...finding, extra: [] }));

/**
 * An exception with the place that it came from. A frame reads `at review (/policy.js:12:5)`.
 * @param {unknown} error
 */
function explain(error) {
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  const places = [...stack.matchAll(/^\s*at (?:.*?\()?\/?([^()\n]+:\d+):\d+\)?$/gm)].map((frame) => frame[1]);
  const place = places.find((file) => !file?.startsWith("sdk/"));
  return place ? `${error} (${place})` : String(error);
}

/**
 * Runs `call` on the request. The bindings turn a thrown string into the WIT's `err`.
 * @template T
 * @param {WireRequest} request
 * @param {(settings: unknown, request: Request) => T} call
 */
function answer({ settings, topic, prefix, offline }, call) {
  const lifted = {
    ...topic,
    labels: table(topic.labels),
    annotations: table(topic.annotations),
    topicName: topic.topicName ?? undefined,
    partitions: topic.partitions ?? undefined,
    replicas: topic.replicas ?? undefined,
    config: table(topic.config),
  };
  try {
    return call(JSON.parse(settings), { topic: lifted, prefix, offline });
  } catch (error) {
    throw explain(error);
  }
}

export const policy = {
  /** @param {string} settings */
  checkSettings(settings) {
    try {
      return rules.checkSettings?.(JSON.parse(settings)) ?? [];
    } catch (error) {
      return [explain(error)];
    }
  },

  /** @param {WireRequest} wire */
  nameTopic: (wire) =>
    answer(wire, (settings, request) => {
      const name = rules.name?.(settings, request);
      if (Array.isArray(name)) {
        return { tag: "refused", val: lower(name) };
      }
      return typeof name === "string" ? { tag: "named", val: name } : { tag: "pass" };
    }),

  /** @param {WireRequest} wire */
  configDefaults: (wire) =>
    answer(wire, (settings, request) => {
      const defaults = Object.entries(rules.configDefaults?.(settings, request) ?? {});
      return defaults.map(([key, value]) => [key, String(value)]);
    }),

  /**
   * @param {WireRequest} wire
   * @param {WireEffective} topic
   * @param {WireLive | undefined} current
   */
  review: (wire, topic, current) =>
    answer(wire, (settings, request) => {
      const effective = {
        name: topic.name,
        partitions: topic.partitions ?? undefined,
        replicas: topic.replicas ?? undefined,
        config: table(topic.config.map(({ key, ...value }) => [key, value])),
      };
      const live = current ? { ...current, config: table(current.config) } : undefined;
      return lower(rules.review?.(settings, { request, effective, live }) ?? []);
    }),
};
