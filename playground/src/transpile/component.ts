// What can be told of a file before the transpiler is fetched.

import { inflate, TooLarge } from "../bytes.ts";
import { MAX_MODULE_BYTES, MiB } from "../limits.ts";
import type { Result } from "../protocol.ts";

const WASM = [0x00, 0x61, 0x73, 0x6d];
const CORE_MODULE = [...WASM, 1, 0, 0, 0];
const GZIP = [0x1f, 0x8b];

async function startsWith(file: Blob, magic: number[]): Promise<boolean> {
  const start = new Uint8Array(await file.slice(0, magic.length).arrayBuffer());
  return magic.every((byte, at) => start[at] === byte);
}

export async function isMeantAsModule(file: File): Promise<boolean> {
  return /\.wasm(\.gz)?$/.test(file.name) || (await startsWith(file, WASM)) || startsWith(file, GZIP);
}

/** The component in a file, which may be gzipped. An error completes the sentence "The module ...". */
export async function componentIn(file: Blob): Promise<Result<Blob>> {
  const tooLarge = { Err: `is larger than the limit of ${MAX_MODULE_BYTES / MiB} MiB` };
  if (file.size > MAX_MODULE_BYTES) return tooLarge;
  let component = file;
  try {
    if (await startsWith(file, GZIP)) component = await inflate(file, "gzip", MAX_MODULE_BYTES);
  } catch (error) {
    return error instanceof TooLarge ? tooLarge : { Err: "is a gzip file that is truncated or damaged" };
  }
  if (await startsWith(component, CORE_MODULE)) {
    return { Err: "is a core WebAssembly module and not a component; `topickeeper policy build` makes one" };
  }
  return (await startsWith(component, WASM))
    ? { Ok: component }
    : { Err: "is not a component, nor WebAssembly at all" };
}
