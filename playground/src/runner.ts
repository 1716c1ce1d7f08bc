import { fromBase64 } from "./bytes.ts";
import { watchDownload } from "./downloading.ts";
import { downloadFailure } from "./errors.ts";
import { CALL_SECONDS, JOB_SECONDS } from "./limits.ts";
import type { Job, OwnModule, Progress, Tasks } from "./protocol.ts";
import { spawn } from "./spawn.ts";
import { transpileInWorker } from "./transpile/client.ts";
import { hideProgress, showProgress } from "./ui/progress.ts";
import script from "./worker/main.ts?worker&url";

type Ending = Extract<Progress, { type: "wants" | "done" }> | { type: "overdue"; call: string };

/** How many components from ConfigMaps stay transpiled from one task to the next. */
const KEPT_EMBEDDED = 8;

const ENGINE = "the playground's engine";

/** Gives the engine's worker one task at a time, and replaces a worker that is stuck. */
export class Runner {
  /** The modules that were brought, newest first. */
  modules: OwnModule[] = [];
  #embedded: Job["embedded"] = new Map();
  #worker: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  run<Name extends keyof Tasks>(task: Name, input: Tasks[Name]["input"]): Promise<Tasks[Name]["result"]> {
    const result = this.#queue.then(() => this.#complete(task, input));
    this.#queue = result.catch(() => {});
    return result as Promise<Tasks[Name]["result"]>;
  }

  async #complete(task: keyof Tasks, input: object): Promise<unknown> {
    if (this.#embedded.size > KEPT_EMBEDDED) this.#embedded.clear();
    const job: Job = { task, input, modules: this.modules, embedded: this.#embedded, overdue: [] };
    for (;;) {
      const ending = await this.#attempt(job);
      if (ending.type === "overdue") {
        // The next attempt fails that call at once, so the message appears where its verdict would.
        job.overdue.push(ending.call);
      } else if (ending.type === "wants") {
        for (const base64 of ending.embedded) {
          job.embedded.set(base64, await transpileInWorker(new Blob([fromBase64(base64)])));
        }
      } else if ("Ok" in ending.result) {
        return ending.result.Ok;
      } else {
        throw new Error(ending.result.Err);
      }
    }
  }

  #attempt(job: Job): Promise<Ending> {
    this.#worker ??= spawn(script);
    const worker = this.#worker;
    return new Promise((resolve) => {
      let jobTimer: number | undefined;
      let callTimer: number | undefined;
      const end = (ending: Ending) => {
        downloadIsOver();
        hideProgress();
        clearTimeout(jobTimer);
        clearTimeout(callTimer);
        resolve(ending);
      };
      const abandon = (ending: Ending) => {
        worker.terminate();
        this.#worker = undefined;
        end(ending);
      };
      const fail = (cause: string) => abandon({ type: "done", result: { Err: cause } });
      let downloadIsOver = watchDownload(ENGINE, fail);

      worker.onerror = () => fail(downloadFailure(ENGINE));
      worker.onmessage = ({ data }: MessageEvent<Progress>) => {
        if (data.type === "working") showProgress(data.calls, () => fail("It was stopped."));
        if (data.type === "loaded" || data.type === "working") {
          downloadIsOver();
          clearTimeout(jobTimer);
          const late = `There was no progress for ${JOB_SECONDS} s. Use less input, or the command line.`;
          jobTimer = window.setTimeout(fail, JOB_SECONDS * 1000, late);
        } else if (data.type === "loading") {
          downloadIsOver();
          clearTimeout(jobTimer);
          downloadIsOver = watchDownload(ENGINE, fail);
        } else if (data.type === "entered") {
          callTimer = window.setTimeout(abandon, CALL_SECONDS * 1000, { type: "overdue", call: data.call });
        } else if (data.type === "left") {
          clearTimeout(callTimer);
        } else if (data.type === "done" && "Err" in data.result) {
          // A worker remembers a download that failed, and a new one tries again.
          abandon(data);
        } else {
          end(data);
        }
      };
      worker.postMessage(job);
    });
  }
}
