import { messageOf } from "../errors.ts";
import { MAX_TEXT_BYTES, MiB } from "../limits.ts";
import type { TextFile } from "../protocol.ts";

/** Keystrokes that come faster than this are judged together. */
const PAUSE_MS = 60;

export interface Calculation<Result> {
  editors(): TextFile[][];
  calculate(): Promise<Result>;
  show(result: Result): void;
  fail(message: string): void;
}

/**
 * Gives the function to call when an input changes. One calculation runs at a time, and a result
 * is shown only if its input still stands. `panel` is `aria-busy` until then, and its
 * `data-result` buttons, which would give the old result, are disabled for `show` to enable.
 */
export function live<Result>(panel: HTMLElement, calculation: Calculation<Result>): () => void {
  let timer: number | undefined;
  let isRunning = false;
  let isStale = false;

  async function attempt(): Promise<() => void> {
    try {
      if (calculation.editors().some((files) => new Blob(files.map(({ text }) => text)).size > MAX_TEXT_BYTES)) {
        throw new Error(
          `The text is over the playground's limit of ${MAX_TEXT_BYTES / MiB} MiB. Use the command line.`,
        );
      }
      const result = await calculation.calculate();
      return () => calculation.show(result);
    } catch (error) {
      return () => calculation.fail(messageOf(error));
    }
  }

  async function run() {
    isRunning = true;
    let finish: () => void;
    do {
      isStale = false;
      finish = await attempt();
    } while (isStale);
    isRunning = false;
    panel.ariaBusy = "false";
    try {
      finish();
    } catch (error) {
      // The old result must not stay, as if it were the new one.
      calculation.fail(messageOf(error));
      throw error;
    }
  }

  return () => {
    panel.ariaBusy = "true";
    for (const button of panel.querySelectorAll<HTMLButtonElement>("[data-result]")) button.disabled = true;
    isStale = true;
    clearTimeout(timer);
    if (!isRunning) timer = window.setTimeout(run, PAUSE_MS);
  };
}
