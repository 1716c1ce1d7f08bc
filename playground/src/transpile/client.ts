import { watchDownload } from "../downloading.ts";
import { downloadFailure } from "../errors.ts";
import { JOB_SECONDS } from "../limits.ts";
import type { Result, Transpiled } from "../protocol.ts";
import { spawn } from "../spawn.ts";
import { componentIn } from "./component.ts";
import type { Reply } from "./worker.ts";
import script from "./worker.ts?worker&url";

const TRANSPILER = "the playground's transpiler";

/**
 * Fetches the transpiler, which is large, and runs it in a worker that ends with the work. A fault
 * of the file is a result, and a failure of that download is thrown.
 */
export async function transpileInWorker(file: Blob): Promise<Result<Transpiled>> {
  const component = await componentIn(file);
  if ("Err" in component) return component;
  const bytes = new Uint8Array(await component.Ok.arrayBuffer());
  const worker = spawn(script);
  const { promise, resolve, reject } = Promise.withResolvers<Result<Transpiled>>();
  const fail = (message = downloadFailure(TRANSPILER)) => reject(new Error(message));
  const downloadIsOver = watchDownload(TRANSPILER, fail);
  let timer: number | undefined;
  worker.onerror = () => fail();
  worker.onmessage = ({ data }: MessageEvent<Reply>) => {
    downloadIsOver();
    const late = { Err: `was not ready to run after ${JOB_SECONDS} s` };
    if (data === "unavailable") fail();
    else if (data === "loaded") timer = window.setTimeout(resolve, JOB_SECONDS * 1000, late);
    else resolve(data);
  };
  worker.postMessage(bytes, [bytes.buffer]);
  return promise.finally(() => {
    downloadIsOver();
    clearTimeout(timer);
    worker.terminate();
  });
}
