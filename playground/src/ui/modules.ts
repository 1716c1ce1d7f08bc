import { BUILTINS, type Builtin } from "../builtins.ts";
import { MAX_MODULE_BYTES } from "../limits.ts";
import type { OwnModule, Role } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import { transpileInWorker } from "../transpile/client.ts";
import type { KeptModule } from "../work.ts";
import { prose } from "./advice.ts";
import { badge, button, byId, type Child, h, onClick } from "./dom.ts";

type Listed = Pick<OwnModule, "name" | "role" | "digest" | "size">;

/** The list of modules: the built-ins, and those that somebody brought. */
export class ModuleShelf {
  /** What was brought, newest first. Each change makes a new list. */
  kept: KeptModule[] = [];
  #dialog = byId<HTMLDialogElement>("modules");
  #runner: Runner;
  #changed: () => void;

  constructor(runner: Runner, changed: () => void) {
    this.#runner = runner;
    this.#changed = changed;
    byId("builtin-modules").append(...BUILTINS.map((builtin) => item(builtin, ...description(builtin))));
    onClick("show-modules", () => this.#dialog.showModal());
    onClick("close-modules", () => this.close());
  }

  get isOpen(): boolean {
    return this.#dialog.open;
  }

  close(): void {
    this.#dialog.close();
  }

  has(name: string): boolean {
    return this.#runner.modules.some((module) => module.name === name || module.standsFor === name);
  }

  /** A module replaces the one of the same name, so that a rebuilt one can simply be dropped again. */
  async add(file: File): Promise<OwnModule> {
    // A copy, since the next build changes the file.
    const content = file.size > MAX_MODULE_BYTES ? file : new Blob([await file.arrayBuffer()]);
    // The name must fit in `file:NAME`, and a browser may have saved it as "policy (1).wasm".
    const name = file.name.replace(/^\.|[^\w.-]+/g, "-");
    const kept = { name, content, standsFor: this.kept.find((old) => old.name === name)?.standsFor };
    const module = await transpiled(kept, file.name);
    this.#forget(name);
    this.#set([kept, ...this.kept], [module, ...this.#runner.modules]);
    return module;
  }

  /** Takes the modules of an earlier visit. They stay kept also if they cannot be run just now. */
  async restore(kept: KeptModule[]): Promise<void> {
    this.kept = kept;
    const modules = [];
    for (const one of kept) modules.push(await transpiled(one, one.name));
    this.#runner.modules = modules;
    this.#draw();
  }

  /** Lets a module answer to the name that a policy asks for. */
  standIn(name: string, standsFor: string): void {
    const rename = <Module extends { name: string }>(one: Module) => (one.name === name ? { ...one, standsFor } : one);
    this.#set(this.kept.map(rename), this.#runner.modules.map(rename));
  }

  clear(): void {
    this.#set([], []);
  }

  /** Names, in the footer, what does the work of a tool. */
  showDigests(role: Role): void {
    const own = this.#runner.modules.filter((module) => module.role === role);
    const builtins = BUILTINS.filter((module) => module.role === role);
    const label = ({ name, digest }: Listed) =>
      h("span", { title: `sha256:${digest}` }, `${name} `, h("code", {}, digest.slice(0, 8)));
    byId("digests").replaceChildren(...[...own, ...builtins].map(label));
  }

  #forget(name: string): void {
    this.kept = this.kept.filter((module) => module.name !== name);
    this.#runner.modules = this.#runner.modules.filter((module) => module.name !== name);
  }

  #set(kept: KeptModule[], modules: OwnModule[]): void {
    this.kept = kept;
    this.#runner.modules = modules;
    this.#draw();
    this.#changed();
  }

  #draw(): void {
    const { modules } = this.#runner;
    const own = (module: OwnModule) => {
      const remove = () => {
        this.#forget(module.name);
        this.#set(this.kept, this.#runner.modules);
        byId("open-module").focus();
      };
      return item(
        module,
        button("Remove", { class: "quiet", "aria-label": `Remove ${module.name}` }, remove),
        module.standsFor && h("p", {}, `It stands in for file:${module.standsFor}.`),
      );
    };
    byId("own-modules").replaceChildren(...modules.map(own));
    byId("show-modules").textContent = modules.length > 0 ? `Modules (${modules.length})` : "Modules";
  }
}

async function transpiled({ name, standsFor, content }: KeptModule, shownName: string): Promise<OwnModule> {
  const result = await transpileInWorker(content);
  if ("Err" in result) throw new Error(`${shownName} ${result.Err}.`);
  return { ...result.Ok, name, standsFor, size: content.size };
}

function description({ name, about, settings, page }: Builtin): Child[] {
  const manual = h("a", { href: page, target: "_blank", "aria-label": `The manual on ${name}` }, "Manual");
  const terms = settings.flatMap((setting) => [h("dt", {}, setting.name), h("dd", {}, ...prose(setting.meaning))]);
  return [
    h("p", {}, ...prose(about), " ", manual),
    terms.length > 0 && h("details", {}, h("summary", {}, "Settings"), h("dl", {}, ...terms)),
  ];
}

function item({ name, role, digest, size }: Listed, ...details: Child[]): HTMLElement {
  return h(
    "li",
    {},
    h("strong", {}, name),
    badge("note", role),
    h("span", { class: "hint" }, `${Math.round(size / 1024).toLocaleString("en")} KiB`),
    ...details,
    h("code", { class: "digest" }, digest),
  );
}
