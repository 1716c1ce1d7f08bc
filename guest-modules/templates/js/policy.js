// Names each topic `<prefix><domain>.<name>`, after its `domain` label.
// Every export is optional. The types are in sdk/topickeeper.js.

import { refuse, warn } from "./sdk/topickeeper.js";

/** @import { Finding, Request, Review } from "./sdk/topickeeper.js" */

/**
 * The module's `settings` in the KafkaTopicPolicy.
 * @typedef {{ domains: string[] }} Settings
 */

/**
 * Lists what is wrong with the settings.
 * @param {Record<string, unknown>} settings
 * @returns {string[]}
 */
export function checkSettings({ domains, ...unknown }) {
  const problems = Object.keys(unknown).map((key) => `${key}: there is no such setting`);
  if (!Array.isArray(domains) || domains.length === 0) {
    problems.push("domains: list at least one domain");
  }
  return problems;
}

/**
 * Returns the whole Kafka name, or findings that say why there is none.
 * @param {Settings} settings
 * @param {Request} request
 * @returns {string | Finding[]}
 */
export function name({ domains }, { topic, prefix }) {
  const domain = topic.labels.domain;
  if (domain === undefined || !domains.includes(domain)) {
    const message = `set the label domain to ${domains.join(" or ")}`;
    return [refuse("domain", "metadata.labels.domain", message)];
  }
  return `${prefix}${domain}.${topic.name}`;
}

/**
 * Lists what is wrong with a topic.
 * @param {Settings} settings
 * @param {Review} review
 * @returns {Finding[]}
 */
export function review(settings, { request, effective }) {
  const findings = [];
  // A topic with spec.topicName is never sent to `name`, so the convention is checked here.
  if (request.topic.topicName !== undefined) {
    const expected = name(settings, request);
    if (Array.isArray(expected)) {
      findings.push(...expected);
    } else if (expected !== request.topic.topicName) {
      const message = `remove spec.topicName, or set it to ${expected}`;
      findings.push(refuse("convention", "spec.topicName", message));
    }
  }
  if (effective.config["retention.ms"]?.value === "-1") {
    const message = "this topic keeps its data for ever";
    findings.push(warn("retention", "spec.config.retention.ms", message));
  }
  return findings;
}
