import { byId } from "./dom.ts";

/** Ties a scene's plain fields to the inputs of these ids. */
export class Settings<Values extends Record<string, string | boolean>> {
  #inputs: [string, HTMLInputElement][];

  constructor(ids: Record<keyof Values, string>, changed: () => void) {
    this.#inputs = Object.entries(ids).map(([field, id]) => [field, byId(id)]);
    for (const [, input] of this.#inputs) input.addEventListener("input", changed);
  }

  get values(): Values {
    const read = (input: HTMLInputElement) => (input.type === "checkbox" ? input.checked : input.value.trim());
    return Object.fromEntries(this.#inputs.map(([field, input]) => [field, read(input)])) as Values;
  }

  set values(values: Values) {
    for (const [field, input] of this.#inputs) {
      Object.assign(input, { [input.type === "checkbox" ? "checked" : "value"]: values[field] });
    }
  }
}
