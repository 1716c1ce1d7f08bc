import type { Conversion } from "../protocol.ts";
import { byId, h } from "./dom.ts";

/** A target is a version, with a layout after a blank. This is the built-in converter's one layout. */
const OLD_LAYOUT = new Map([["v1beta2 0.48", "v1beta2, as in Strimzi 0.48"]]);

/** The list of versions to convert to. The empty one is the newest. */
export class TargetPicker {
  #select = byId<HTMLSelectElement>("target");
  #kinds: Conversion["kinds"] = [];

  constructor(changed: () => void) {
    this.#select.addEventListener("change", changed);
    this.value = "";
  }

  /** Those that the converters handle. */
  set kinds(kinds: Conversion["kinds"]) {
    this.#kinds = kinds;
    this.#offer(this.value);
  }

  get value(): string {
    return this.#select.value;
  }

  set value(chosen: string) {
    this.#offer(chosen);
  }

  /** The default, in words. */
  get newest(): string {
    const [only, ...others] = new Set(this.#kinds.flatMap(({ versions }) => versions.slice(-1)));
    return only && others.length === 0 ? only : "the newest version";
  }

  /** The chosen one, in words. */
  get name(): string {
    return OLD_LAYOUT.get(this.value) ?? (this.value || this.newest);
  }

  #offer(chosen: string): void {
    const { newest } = this;
    const versions = [...new Set(this.#kinds.flatMap((kind) => kind.versions))].sort().reverse();
    const targets = new Map([
      ["", versions.includes(newest) ? `${newest} (newest)` : newest],
      ...versions.filter((one) => one !== newest).map((one) => [one, one] as const),
      ...OLD_LAYOUT,
    ]);
    if (!targets.has(chosen)) targets.set(chosen, chosen);
    this.#select.replaceChildren(...[...targets].map(([value, label]) => h("option", { value }, label)));
    this.#select.value = chosen;
  }
}
