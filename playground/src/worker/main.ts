// The worker that runs the engine and every guest.

import { BUILTINS } from "../builtins.ts";
import { messageOf } from "../errors.ts";
import type { Job, Progress, Role } from "../protocol.ts";
import { Calls } from "./calls.ts";
import { loadBuiltin, loadEngine } from "./downloads.ts";
import { perform } from "./engine.ts";
import { type Guest, link } from "./guest.ts";
import { findPolicy } from "./sources.ts";

const ROLES: Partial<Record<Job["task"], Role>> = { check: "policy", convert: "converter", merge: "converter" };

const guests = new Map<string, Guest>();

const tell = (progress: Progress) => postMessage(progress);

/** The built-in policies that some job has named. The others are not fetched. */
const named = new Set(["standard"]);

/** Loads the guests that a job may call. Gives their digests, with the built-ins last. */
async function loadGuests(job: Job): Promise<string[]> {
  const embedded = [...job.embedded.values()].flatMap((result) => ("Ok" in result ? [result.Ok] : []));
  const builtins = BUILTINS.filter(({ role, name }) => role === "converter" || named.has(name));
  const all = [...job.modules, ...embedded, ...builtins];
  for (const digest of guests.keys()) {
    if (!all.some((module) => module.digest === digest)) guests.delete(digest);
  }
  const wanted = all.filter(({ role }) => role === ROLES[job.task]);
  const missing = wanted.filter(({ digest }) => !guests.has(digest));
  for (const guest of await Promise.all(missing.map((one) => ("glue" in one ? link(one) : loadBuiltin(one))))) {
    guests.set(guest.digest, guest);
  }
  return wanted.map(({ digest }) => digest);
}

async function run(job: Job): Promise<Progress> {
  tell({ type: "loading" });
  const [engine, converters] = await Promise.all([loadEngine(), loadGuests(job)]);
  tell({ type: "loaded" });
  const calls = new Calls(job, guests, tell);
  const [wanted, loaded] = [new Set<string>(), named.size];
  const result = perform(engine, { ...job.input, task: job.task, converters }, (question) => {
    if (question.type === "call") return calls.make(question);
    if (question.embedded !== null && !job.embedded.has(question.embedded)) wanted.add(question.embedded);
    const builtin = BUILTINS.find(({ name, role }) => role === "policy" && question.source === `builtin:${name}`);
    if (builtin) named.add(builtin.name);
    return findPolicy(question, job);
  });
  if (named.size > loaded) return run(job);
  return wanted.size > 0 ? { type: "wants", embedded: [...wanted] } : { type: "done", result };
}

addEventListener("message", ({ data }: MessageEvent<Job>) => {
  run(data).then(tell, (error: unknown) => tell({ type: "done", result: { Err: messageOf(error) } }));
});
