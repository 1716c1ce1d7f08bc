// The other side of engine/src/worker.rs.

import type { Result } from "../protocol.ts";

export interface Find {
  type: "find";
  source: string;
  pin: string | null;
  embedded: string | null;
}

export interface Call {
  type: "call";
  digest: string;
  name: string;
  values: unknown[];
}

type Message = Find | Call | { type: "task" } | ({ type: "outcome" } & Result<unknown>);

interface Exports {
  memory: WebAssembly.Memory;
  run(): void;
}

/** Performs a task in a fresh instance, so that a crash or a large input leaves nothing behind. */
export function perform(engine: WebAssembly.Module, task: object, answer: (question: Find | Call) => unknown) {
  let outcome: Result<unknown> | undefined;
  let reply = new Uint8Array();

  function respond(message: Message): unknown {
    if (message.type === "task") return task;
    if (message.type !== "outcome") return answer(message);
    outcome = message;
    return null;
  }

  const worker = {
    send(address: number, length: number): number {
      const text = new TextDecoder().decode(new Uint8Array(memory.buffer, address >>> 0, length));
      reply = new TextEncoder().encode(JSON.stringify(respond(JSON.parse(text)), wellFormed));
      return reply.length;
    },
    receive(address: number): void {
      new Uint8Array(memory.buffer).set(reply, address >>> 0);
    },
  };
  const { memory, run } = new WebAssembly.Instance(engine, { worker }).exports as unknown as Exports;
  try {
    run();
  } catch (error) {
    // A panic has given its reason already.
    if (!outcome) throw error;
  }
  return outcome ?? { Err: "The engine gave no result." };
}

/** Half a surrogate pair can be typed or pasted, but it is not Unicode, and Rust refuses it. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}
