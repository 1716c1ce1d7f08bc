// Puts a policy module that somebody brought to use.

import type { Checked, Operator, OwnModule } from "../protocol.ts";
import type { ModuleShelf } from "./modules.ts";
import type { PolicyPanel } from "./policy.ts";

const ANY_OPERATOR: Operator = { cluster: "my-cluster", clusterNamespace: "kafka", namespace: "kafka", home: "kafka" };

/** Gives the rest of the sentence "NAME is loaded". */
export async function adopt(module: OwnModule, panel: PolicyPanel, shelf: ModuleShelf): Promise<string> {
  const { policies, topics } = panel.scene;
  const names = module.standsFor ? [module.name, module.standsFor] : [module.name];
  // A policy that cannot be read just now may name it too.
  const mentions = [...names.map((name) => `file:${name}`), module.digest];
  const texts = [...policies, ...topics].map(({ text }) => text.toLowerCase());
  if (mentions.some((mention) => texts.some((text) => text.includes(mention.toLowerCase())))) return "";

  const checked = await panel.check();
  const [missing, ...others] = checked.wantedFiles.filter((name) => !shelf.has(name));
  if (missing && others.length > 0) {
    return `, but no policy names it. They ask for ${[missing, ...others].join(" and ")}`;
  }
  if (missing) {
    shelf.standIn(module.name, missing);
    return `, and stands in for file:${missing}`;
  }
  const byCluster = Map.groupBy(checked.operators, (one) => `${one.clusterNamespace}/${one.cluster}`);
  const operators = [...byCluster.values()].flatMap((places) => places.slice(0, 1));
  panel.addPolicies(
    (operators.length > 0 ? operators : [ANY_OPERATOR]).map((one, n) => policy(module, one, n, checked)),
  );
  return ", and a policy that uses it was added";
}

/** It lies where the operator is taken to run, so that it adds to the other policies and displaces none. */
function policy(module: OwnModule, operator: Operator, number: number, { verdicts }: Checked): string {
  const { cluster, clusterNamespace, namespace, home } = operator;
  // A glob does not cover the home namespace.
  const hasTopicsAtHome = verdicts.topics.some((topic) => topic.namespace === home);
  return [
    "apiVersion: kafka.strimzi.io/v1",
    "kind: KafkaTopicPolicy",
    "metadata:",
    `  name: module-${module.digest.slice(0, 8)}${number > 0 ? `-${number + 1}` : ""}`,
    `  namespace: "${namespace}"`,
    `  labels: {strimzi.io/cluster: "${cluster}", strimzi.io/cluster-namespace: "${clusterNamespace}"}`,
    "spec:",
    `  namespaces: ["*"${hasTopicsAtHome ? `, "${home}"` : ""}]`,
    "  modules:",
    "    - name: own",
    `      source: file:${module.name}`,
    "      settings: {} # what the module expects, as in its cases.yaml",
  ].join("\n");
}
