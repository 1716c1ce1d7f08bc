// The real binary, and the fixtures that the Rust tests leave beside it (see keep_fixture.rs).

import { execFile } from "node:child_process";
import { existsSync, globSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Dropped, fileAt, REPOSITORY, test } from "./playground.ts";

const TARGET = process.env.CARGO_TARGET_DIR ?? join(REPOSITORY, "target");
const BINARY = join(TARGET, "debug/topickeeper");

export const KEPT = join(TARGET, "tmp/fixtures");

/** A pattern that matches nothing fails, so that no comparison passes for want of input. */
export function fixtures(...patterns: string[]): Dropped[] {
  return patterns.flatMap((pattern) => {
    const paths = globSync(pattern, { cwd: REPOSITORY }).sort();
    if (paths.length === 0) throw new Error(`Nothing matches ${pattern}. Run ./dev playground test.`);
    return paths.map((path) => fileAt(path.startsWith("/") ? path : join(REPOSITORY, path)));
  });
}

/** Runs the binary in a folder that holds `files`, and gives its standard output. */
export function cli(args: string[], files: Dropped[]): Promise<string> {
  if (!existsSync(BINARY)) throw new Error(`${BINARY} is not built. Run ./dev playground test.`);
  const cwd = test.info().outputPath();
  mkdirSync(cwd, { recursive: true });
  for (const { name, bytes } of files) writeFileSync(join(cwd, name), bytes);
  const env = { TOPICKEEPER_MODULE_CACHE_DIR: join(TARGET, "tmp/playground-cache") };
  return new Promise((resolve, reject) =>
    // Exit 1 means findings.
    execFile(BINARY, args, { cwd, env }, (error, stdout) =>
      !error || error.code === 1 ? resolve(stdout) : reject(error),
    ),
  );
}
