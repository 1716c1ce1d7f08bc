// Fetches the engine and the built-ins, each when it is first needed.

import engineUrl from "../../generated/engine.wasm?url";
import type { Builtin } from "../builtins.ts";
import type { Glue, Guest } from "./guest.ts";

const GLUE = import.meta.glob<Glue>("../../generated/*/guest.js");
const CORES = import.meta.glob<string>("../../generated/*/*.wasm", { query: "?url", import: "default", eager: true });

async function compile(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be fetched (${response.status})`);
  return WebAssembly.compileStreaming(response);
}

let engine: Promise<WebAssembly.Module> | undefined;

export function loadEngine(): Promise<WebAssembly.Module> {
  engine ??= compile(engineUrl);
  return engine;
}

export async function loadBuiltin(builtin: Builtin): Promise<Guest> {
  const file = <T>(files: Record<string, T>, name: string): T => {
    const found = files[`../../generated/${builtin.name}/${name}`];
    if (!found) throw new Error(`The site was built without ${name} of ${builtin.name}.`);
    return found;
  };
  const cores = builtin.cores.map(async (name) => [name, await compile(file(CORES, name))] as const);
  const [glue, compiled] = await Promise.all([file(GLUE, "guest.js")(), Promise.all(cores)]);
  return { ...builtin, glue, cores: new Map(compiled) };
}
