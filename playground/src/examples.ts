import type { TextFile } from "./protocol.ts";
import { type ConvertScene, EMPTY_CONVERT, EMPTY_POLICY, type PolicyScene, type Scene, typed } from "./scene.ts";

const FILES = import.meta.glob<string>("../examples/*/*.yaml", { query: "?raw", import: "default", eager: true });

function file(path: string): TextFile[] {
  const text = FILES[`../examples/${path}.yaml`];
  if (text === undefined) throw new Error(`There is no examples/${path}.yaml.`);
  return typed(text);
}

function convert(name: string, target = ""): ConvertScene {
  return { ...EMPTY_CONVERT, text: file(`convert/${name}`), target };
}

function policy(name: string): PolicyScene {
  return { ...EMPTY_POLICY, policies: file(`policy/${name}.policies`), topics: file(`policy/${name}.topics`) };
}

export const FIRST_CONVERT = convert("connect");
export const FIRST_POLICY = policy("teams");

export const EXAMPLES = new Map<string, Scene>([
  ["Kafka Connect to v1", FIRST_CONVERT],
  ["OAuth, refused with a replacement", convert("oauth")],
  ["MirrorMaker 2, restructured", convert("mirror-maker")],
  ["A Helm template", convert("helm")],
  ["Back to Strimzi 0.48", convert("rollback", "v1beta2 0.48")],
  ["Two teams, one cluster", FIRST_POLICY],
  ["Naming and durability rules", policy("conventions")],
  ["A tenant oversteps", policy("overstep")],
  ["Topics that exist already", policy("owned")],
  ["An exception to a rule", policy("exceptions")],
  ["Users, and a topic that is shared", policy("users")],
  ["Your own module", policy("own-module")],
]);
