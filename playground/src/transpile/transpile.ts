// The build uses this for the built-ins, and the browser for a module that somebody brings.

import { callBindgen, generate } from "@bytecodealliance/jco-transpile/component";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { messageOf } from "../errors.ts";
import type { Role } from "../protocol.ts";

const GLUE = "guest.js";
const INTERFACES: [Role, RegExp][] = [
  ["policy", /^topickeeper:policy\/policy@1\.\d+\.\d+$/],
  ["converter", /^topickeeper:convert\/converter@1\.\d+\.\d+$/],
];
const OFFERED = /^(wasi:(cli|clocks|filesystem|io|random|sockets)\/|topickeeper:\w+\/types$)/;

/** An error completes the sentence "The module ...". */
export async function transpile(component: Uint8Array) {
  const { files, imports, exports } = await callBindgen(() =>
    generate(component, {
      name: "guest",
      // The engine calls guests from the middle of synchronous code.
      instantiation: { tag: "sync" },
      perfSyncFastPath: true,
      base64Cutoff: 0,
      noNodejsCompat: true,
      noTypescript: true,
    }),
  ).catch((error: unknown) => {
    throw new Error(`is truncated or damaged: ${messageOf(error)}`);
  });

  const names = exports.map(([name]) => name);
  const [found] = INTERFACES.flatMap(([role, pattern]) =>
    names.filter((name) => pattern.test(name)).map((entry) => ({ role, entry })),
  );
  if (!found) {
    const wanted = "topickeeper:policy/policy@1.x nor topickeeper:convert/converter@1.x";
    throw new Error(`exports neither ${wanted}; it exports ${names.join(", ") || "nothing"}`);
  }
  const foreign = imports.find((name) => !OFFERED.test(name));
  if (foreign) throw new Error(`imports something other than WASI 0.2: ${foreign}`);

  return {
    ...found,
    digest: bytesToHex(sha256(component)),
    glue: new TextDecoder().decode(new Map(files).get(GLUE)),
    cores: files.filter(([name]) => name.endsWith(".wasm")),
  };
}
