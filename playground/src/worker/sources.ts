import { BUILTINS } from "../builtins.ts";
import type { Job, Result, Transpiled } from "../protocol.ts";
import type { Find } from "./engine.ts";

/** Gives the digest of a policy's module. An error completes the sentence "The module ...". */
export function findPolicy({ source, pin, embedded }: Find, job: Job): Result<string> {
  const name = source.slice(source.indexOf(":") + 1);
  if (embedded !== null) {
    const known = job.embedded.get(embedded) ?? { Err: "is not transpiled yet" };
    return "Ok" in known ? asPolicy(known.Ok) : known;
  }
  if (source.startsWith("builtin:")) {
    const policies = BUILTINS.filter(({ role }) => role === "policy");
    const builtin = policies.find((policy) => policy.name === name);
    const names = policies.map((policy) => policy.name).join(", ");
    return builtin ? { Ok: builtin.digest } : { Err: `is not a built-in; the built-ins are ${names}` };
  }
  if (source.startsWith("file:")) {
    const own = job.modules.find((one) => one.name === name) ?? job.modules.find((one) => one.standsFor === name);
    return own ? asPolicy(own) : { Err: `is not here yet; drop ${name} onto this page` };
  }
  const pinned = job.modules.find(({ digest }) => pin?.toLowerCase().endsWith(digest));
  return pinned ? asPolicy(pinned) : { Err: "is not pulled by the playground; drop the .wasm with its sha256 here" };
}

function asPolicy({ role, digest, entry }: Transpiled): Result<string> {
  return role === "policy"
    ? { Ok: digest }
    : { Err: `does not export topickeeper:policy/policy@1.x; it exports ${entry}` };
}
