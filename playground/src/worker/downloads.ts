// Fetches the engine and the built-ins, each when it is first needed.

import engineUrl from "../../generated/engine.wasm?url";
import type { Builtin } from "../builtins.ts";
import { downloadFailure, messageOf } from "../errors.ts";
import type { Glue, Guest } from "./guest.ts";

const GLUE = import.meta.glob<Glue>("../../generated/*/guest.js");
const CORES = import.meta.glob<string>("../../generated/*/*.wasm", { query: "?url", import: "default", eager: true });

async function compile(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the host answered ${response.status}`);
  return WebAssembly.compileStreaming(response);
}

function blame(what: string) {
  return (error: unknown): never => {
    throw new Error(downloadFailure(what, `failed (${messageOf(error)})`));
  };
}

let engine: Promise<WebAssembly.Module> | undefined;

export function loadEngine(): Promise<WebAssembly.Module> {
  engine ??= compile(engineUrl).catch(blame("the playground's engine"));
  return engine;
}

export async function loadBuiltin(builtin: Builtin): Promise<Guest> {
  const file = <T>(files: Record<string, T>, name: string): T => {
    const found = files[`../../generated/${builtin.name}/${name}`];
    if (!found) throw new Error(`The site was built without ${name} of ${builtin.name}.`);
    return found;
  };
  const cores = builtin.cores.map(async (name) => [name, await compile(file(CORES, name))] as const);
  const parts = Promise.all([file(GLUE, "guest.js")(), Promise.all(cores)]);
  const [glue, compiled] = await parts.catch(blame(`the built-in module ${builtin.name}`));
  return { ...builtin, glue, cores: new Map(compiled) };
}
