import { messageOf } from "../errors.ts";
import { MAX_MEMORY_BYTES, MiB } from "../limits.ts";
import type { Transpiled } from "../protocol.ts";
import { Wasi } from "./wasi.ts";

type Instance = Record<string, Record<string, ((...values: unknown[]) => unknown) | undefined> | undefined>;

/** The module that jco writes. */
export interface Glue {
  instantiate(
    core: (name: string) => WebAssembly.Module | undefined,
    imports: object,
    instantiateCore: (module: WebAssembly.Module, imports?: WebAssembly.Imports) => WebAssembly.Instance,
  ): Instance;
}

export interface Guest extends Omit<Transpiled, "glue"> {
  glue: Glue;
}

/** Failures complete the sentence "The module ...". */
export type Ending = { returned: unknown } | { error: string } | { failed: string } | { exhausted: string };

export async function link(module: Transpiled): Promise<Guest> {
  const url = URL.createObjectURL(new Blob([module.glue], { type: "text/javascript" }));
  try {
    return { ...module, glue: await import(/* @vite-ignore */ url) };
  } finally {
    URL.revokeObjectURL(url);
  }
}

/** Makes one call, in a fresh instance. */
export function call(guest: Guest, name: string, values: unknown[]): Ending {
  const wasi = new Wasi();
  const memories = new Set<WebAssembly.Memory>();
  const instantiateCore = (module: WebAssembly.Module, imports?: WebAssembly.Imports) => {
    const instance = new WebAssembly.Instance(module, imports);
    for (const exported of Object.values(instance.exports)) {
      if (exported instanceof WebAssembly.Memory) memories.add(exported);
    }
    return instance;
  };

  let ending: Ending;
  try {
    const instance = guest.glue.instantiate((core) => guest.cores.get(core), wasi.imports(), instantiateCore);
    const run = instance[guest.entry]?.[name];
    ending = run ? { returned: run(...values) ?? null } : { failed: `does not match ${guest.entry}` };
  } catch (error) {
    ending = explain(error, wasi.log());
  }

  // A browser cannot stop a memory from growing, but the verdict can still be the sandbox's.
  const used = [...memories].reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
  const most = MAX_MEMORY_BYTES[guest.role];
  return used > most ? { failed: `asked for more than ${most / MiB} MiB of memory` } : ending;
}

function explain(error: unknown, log: string): Ending {
  if (error instanceof Error && "payload" in error && typeof error.payload === "string") {
    return { error: error.payload };
  }
  // A panic or an uncaught exception leaves its reason at the end of the log.
  const tail = log.trim().slice(-400);
  const cause = messageOf(error).replace(/^wasm trap: /, "");
  return { failed: `crashed: ${cause}${tail && `; its log ends: ${tail}`}` };
}
