import { $init } from "@bytecodealliance/jco-transpile/component";
import { messageOf } from "../errors.ts";
import type { Result, Transpiled } from "../protocol.ts";
import { transpile } from "./transpile.ts";

export type Reply = "loaded" | "unavailable" | Result<Transpiled>;

const tell = (reply: Reply) => postMessage(reply);

async function compile(component: Uint8Array): Promise<Transpiled> {
  const transpiled = await transpile(component);
  const cores = new Map<string, WebAssembly.Module>();
  for (const [name, bytes] of transpiled.cores) {
    cores.set(name, await WebAssembly.compile(new Uint8Array(bytes)));
  }
  return { ...transpiled, cores };
}

addEventListener("message", async ({ data }: MessageEvent<Uint8Array>) => {
  try {
    await $init;
  } catch {
    return tell("unavailable");
  }
  tell("loaded");
  await compile(data).then(
    (module) => tell({ Ok: module }),
    (error: unknown) => tell({ Err: messageOf(error) }),
  );
});
