import { JOB_SECONDS, MAX_MODULE_BYTES, MiB } from "../limits.ts";
import type { Result, Transpiled } from "../protocol.ts";
import { spawn } from "../spawn.ts";
import script from "./worker.ts?worker&url";

/** Fetches the transpiler, which is large, and runs it in a worker that ends with the work. */
export async function transpileInWorker(component: Blob): Promise<Result<Transpiled>> {
  if (component.size > MAX_MODULE_BYTES) return { Err: `is larger than the limit of ${MAX_MODULE_BYTES / MiB} MiB` };
  const bytes = new Uint8Array(await component.arrayBuffer());
  const worker = spawn(script);
  let timer: number | undefined;
  const result = await new Promise<Result<Transpiled>>((resolve) => {
    const late = () => resolve({ Err: `was not ready to run after ${JOB_SECONDS} s` });
    timer = window.setTimeout(late, JOB_SECONDS * 1000);
    worker.onerror = () => resolve({ Err: "cannot be run, because the transpiler did not load" });
    worker.onmessage = ({ data }) => resolve(data);
    worker.postMessage(bytes, [bytes.buffer]);
  });
  clearTimeout(timer);
  worker.terminate();
  return result;
}
