import { messageOf } from "../errors.ts";
import type { Result, Transpiled } from "../protocol.ts";
import { transpile } from "./transpile.ts";

async function compile(component: Uint8Array): Promise<Transpiled> {
  const transpiled = await transpile(component);
  const cores = new Map<string, WebAssembly.Module>();
  for (const [name, bytes] of transpiled.cores) {
    cores.set(name, await WebAssembly.compile(new Uint8Array(bytes)));
  }
  return { ...transpiled, cores };
}

addEventListener("message", async ({ data }: MessageEvent<Uint8Array>) => {
  const result: Result<Transpiled> = await compile(data).then(
    (module) => ({ Ok: module }),
    (error: unknown) => ({ Err: messageOf(error) }),
  );
  postMessage(result);
});
