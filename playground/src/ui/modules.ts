import { BUILTINS } from "../builtins.ts";
import type { OwnModule, Role } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import { transpileInWorker } from "../transpile/client.ts";
import { badge, button, byId, type Child, h, onClick } from "./dom.ts";

type Listed = Pick<OwnModule, "name" | "role" | "digest" | "size">;

/** The list of modules: the built-ins, and those that somebody brought. */
export class ModuleShelf {
  #dialog = byId<HTMLDialogElement>("modules");
  #runner: Runner;
  #changed: () => void;

  constructor(runner: Runner, changed: () => void) {
    this.#runner = runner;
    this.#changed = changed;
    byId("builtin-modules").append(...BUILTINS.map((builtin) => item(builtin)));
    onClick("show-modules", () => this.#dialog.showModal());
    onClick("close-modules", () => this.close());
  }

  close(): void {
    this.#dialog.close();
  }

  /** A module replaces the one of the same name, so that a rebuilt one can simply be dropped again. */
  async add(file: File): Promise<OwnModule> {
    const result = await transpileInWorker(file);
    if ("Err" in result) throw new Error(`${file.name} ${result.Err}.`);
    // The name must fit in `file:NAME`, and a browser may have saved it as "policy (1).wasm".
    const name = file.name.replace(/^\.|[^\w.-]+/g, "-");
    const module = { ...result.Ok, name, size: file.size };
    this.#replace(name, [module]);
    return module;
  }

  /** Names, in the footer, what does the work of a tool. */
  showDigests(role: Role): void {
    const own = this.#runner.modules.filter((module) => module.role === role);
    const builtins = BUILTINS.filter((module) => module.role === role);
    const label = ({ name, digest }: Listed) =>
      h("span", { title: `sha256:${digest}` }, `${name} `, h("code", {}, digest.slice(0, 8)));
    byId("digests").replaceChildren(...[...own, ...builtins].map(label));
  }

  #replace(name: string, replacement: OwnModule[]): void {
    const modules = [...replacement, ...this.#runner.modules.filter((module) => module.name !== name)];
    this.#runner.modules = modules;
    const remover = (module: OwnModule) =>
      button("Remove", { class: "quiet", "aria-label": `Remove ${module.name}` }, () => {
        this.#replace(module.name, []);
        byId("open-module").focus();
      });
    byId("own-modules").replaceChildren(...modules.map((module) => item(module, remover(module))));
    byId("show-modules").textContent = modules.length > 0 ? `Modules (${modules.length})` : "Modules";
    this.#changed();
  }
}

function item({ name, role, digest, size }: Listed, action?: Child): HTMLElement {
  return h(
    "li",
    {},
    h("strong", {}, name),
    badge("note", role),
    h("span", { class: "hint" }, `${Math.round(size / 1024).toLocaleString("en")} KiB`),
    action,
    h("code", {}, digest),
  );
}
