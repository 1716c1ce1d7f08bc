// The calls that one job makes to its guests.

import { BUILTINS } from "../builtins.ts";
import { CALL_SECONDS, MOST_OVERDUE } from "../limits.ts";
import type { Job, Progress } from "../protocol.ts";
import type { Call } from "./engine.ts";
import { call, type Ending, type Guest } from "./guest.ts";

/** By task. An answer depends on the arguments alone, so after an edit only what changed is asked again. */
const lastAnswers = new Map<Job["task"], Map<string, Ending>>();

export class Calls {
  #job: Job;
  #guests: Map<string, Guest>;
  #tell: (progress: Progress) => void;
  #earlier: Map<string, Ending> | undefined;
  #answers = new Map<string, Ending>();
  /** The overdue calls that this attempt has come past. */
  #stopped: { digest: string; namespace: string | undefined }[] = [];
  #made = 0;
  #lastTold = performance.now();

  constructor(job: Job, guests: Map<string, Guest>, tell: (progress: Progress) => void) {
    this.#job = job;
    this.#guests = guests;
    this.#tell = tell;
    const task = job.task === "merge" ? "convert" : job.task;
    this.#earlier = lastAnswers.get(task);
    lastAnswers.set(task, this.#answers);
  }

  make(question: Call): Ending {
    this.#made++;
    if (performance.now() - this.#lastTold > 1000) {
      this.#tell({ type: "working", calls: this.#made });
      this.#lastTold = performance.now();
    }
    const guest = this.#guests.get(question.digest);
    if (!guest) return { failed: "is not loaded" };
    const id = JSON.stringify(question);
    const ending = this.#answers.get(id) ?? this.#earlier?.get(id) ?? this.#timed(guest, question, id);
    if (!("exhausted" in ending)) this.#answers.set(id, ending);
    return ending;
  }

  /** A running guest cannot be interrupted from here, so the page keeps the time. */
  #timed(guest: Guest, { digest, name, values }: Call, id: string): Ending {
    if (BUILTINS.some((builtin) => builtin.digest === digest)) return call(guest, name, values);

    const namespace = (values[0] as { topic?: { namespace: string } } | undefined)?.topic?.namespace;
    if (this.#job.overdue.includes(id)) {
      this.#stopped.push({ digest, namespace });
      return { exhausted: `ran for more than ${CALL_SECONDS} s and was stopped; it may be in an endless loop` };
    }
    const own = this.#stopped.filter((stop) => stop.digest === digest);
    const here = own.filter((stop) => namespace !== undefined && stop.namespace === namespace);
    if (here.length >= MOST_OVERDUE.inNamespace) {
      return { exhausted: `was not asked, as it had to be stopped for ${here.length} other topics of this namespace` };
    }
    if (own.length >= MOST_OVERDUE.inAll) {
      return { exhausted: `was not asked, as it had to be stopped ${own.length} times for other resources` };
    }
    this.#tell({ type: "entered", call: id });
    const ending = call(guest, name, values);
    this.#tell({ type: "left" });
    return ending;
  }
}
