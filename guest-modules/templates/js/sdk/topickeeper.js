// What a policy is given and what it answers. sdk/wit/deps/policy/policy.wit explains each field.

/** @typedef {Record<string, string | undefined>} Pairs */

/**
 * A KafkaTopic as its author wrote it.
 * @typedef {object} Topic
 * @property {string} namespace
 * @property {string} name
 * @property {Pairs} labels
 * @property {Pairs} annotations
 * @property {string} [topicName]
 * @property {number} [partitions]
 * @property {number} [replicas]
 * @property {Pairs} config
 */

/** @typedef {{ topic: Topic, prefix: string, offline: boolean }} Request */

/** @typedef {{ value: string, origin: "written" | "defaulted" | "platform" | "broker" }} ConfigValue */

/**
 * The topic as it would be in Kafka. What is left to an unknown broker default is undefined.
 * @typedef {object} Effective
 * @property {string} name
 * @property {number} [partitions]
 * @property {number} [replicas]
 * @property {Record<string, ConfigValue | undefined>} config
 */

/** @typedef {{ partitions: number, replicas: number, config: Pairs }} Live */

/** @typedef {{ request: Request, effective: Effective, live?: Live }} Review */

/** @typedef {{ severity: "refuse" | "warn", rule: string, field: string, message: string }} Finding */

/**
 * What policy.js may export. An exception means that there is no verdict.
 * @typedef {object} Policy
 * @property {(settings: any) => string[]} [checkSettings]
 * @property {(settings: any, request: Request) => string | Finding[] | undefined} [name]
 * @property {(settings: any, request: Request) => Record<string, string>} [configDefaults]
 * @property {(settings: any, review: Review) => Finding[]} [review]
 */

/**
 * A finding that stops the topic.
 * @type {(rule: string, field: string, message: string) => Finding}
 */
export const refuse = (rule, field, message) => ({ severity: "refuse", rule, field, message });

/**
 * A finding that only shows in the status.
 * @type {(rule: string, field: string, message: string) => Finding}
 */
export const warn = (rule, field, message) => ({ severity: "warn", rule, field, message });

/**
 * For tests: a request under the default prefix `<namespace>.`.
 * @type {(namespace: string, name: string, topic?: Partial<Topic>) => Request}
 */
export const exampleRequest = (namespace, name, topic) => ({
  topic: { namespace, name, labels: {}, annotations: {}, config: {}, ...topic },
  prefix: `${namespace}.`,
  offline: false,
});
