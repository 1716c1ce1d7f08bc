// QuickJS has no console. This one writes to stderr, which `topickeeper policy test` shows.

import stderr from "wasi:cli/stderr@0.2.12";

/** The most that WASI takes in one write. */
const MOST_BYTES = 4096;

/** @param {unknown[]} values */
function print(...values) {
  const words = values.map((value) => {
    const isData = typeof value === "object" && !(value instanceof Error);
    return isData ? JSON.stringify(value) : String(value);
  });
  // There is no TextEncoder either.
  const utf8 = unescape(encodeURIComponent(words.join(" "))).slice(0, MOST_BYTES - 1);
  const bytes = Uint8Array.from(`${utf8}\n`, (byte) => byte.charCodeAt(0));
  const stream = stderr.getStderr();
  try {
    stream.blockingWriteAndFlush(bytes);
  } catch {
    // A full log is no reason to lose the verdict.
  }
  stream[Symbol.dispose]();
}

const console = { log: print, debug: print, info: print, warn: print, error: print };
Object.assign(globalThis, { console });
