import { MergeView } from "@codemirror/merge";
import { fromBase64 } from "../bytes.ts";
import { download, type Opened } from "../files.ts";
import type { Conversion, SavedFile } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import type { ConvertScene } from "../scene.ts";
import { report, suggestionFor, summary } from "./convert-report.ts";
import { badge, byId, h, onClick, present } from "./dom.ts";
import { editable, goTo, mark, readOnly, replaceText, textOf } from "./editor.ts";
import { live } from "./live.ts";
import { complain, copy } from "./toast.ts";

/** A target is a version, with a layout after a blank. This is the built-in converter's one layout. */
const OLD_LAYOUT = new Map([["v1beta2 0.48", "v1beta2, as in Strimzi 0.48"]]);

export class ConvertPanel {
  readonly refresh: () => void;
  #panel = byId("convert");
  #target = byId<HTMLSelectElement>("target");
  #applySuggestions = byId<HTMLInputElement>("apply-suggestions");
  #patch = byId<HTMLInputElement>("patch");
  #diff: MergeView;
  #conversion: Conversion | undefined;
  /** The file that was opened. A download gets its name, byte order mark and line ends. */
  #file: SavedFile | undefined;

  constructor(runner: Runner) {
    this.refresh = live(this.#panel, {
      texts: () => [textOf(this.#diff.a)],
      calculate: () => {
        const { target, ...rest } = this.scene;
        const [version, layout] = target.split(" ");
        return runner.run("convert", { ...rest, version: version || null, layout: layout ?? null });
      },
      show: (conversion) => this.#show(conversion),
      fail: (message) => this.#fail(message),
    });
    this.#diff = new MergeView({
      parent: byId("diff"),
      a: { extensions: editable("Your manifests", "Paste Strimzi resources here, as YAML or JSON", this.refresh) },
      b: { extensions: readOnly("Result") },
      gutter: false,
      diffConfig: { scanLimit: 10_000, timeout: 100 },
    });
    for (const control of [this.#target, this.#applySuggestions, this.#patch]) {
      control.addEventListener("change", this.refresh);
    }
    this.#offerTargets([], "");
    onClick("copy-result", () => copy(textOf(this.#diff.b)));
    onClick("copy-report", () => copy(JSON.stringify(this.#conversion?.report, null, 2)));
    onClick("download", () => this.#download(runner).catch(complain));
    onClick("other-side", () => this.#turnTo(this.#panel.dataset.side === "input" ? "result" : "input"));
  }

  get scene(): ConvertScene {
    return {
      tool: "convert",
      text: textOf(this.#diff.a),
      target: this.#target.value,
      applySuggestions: this.#applySuggestions.checked,
      patch: this.#patch.checked,
    };
  }

  set scene(scene: ConvertScene) {
    this.#offerTargets(this.#conversion?.kinds ?? [], scene.target);
    this.#applySuggestions.checked = scene.applySuggestions;
    this.#patch.checked = scene.patch;
    this.open({ text: scene.text });
  }

  open({ text, file }: Opened): void {
    this.#file = file;
    replaceText(this.#diff.a, text);
    this.#diff.dom.scrollTop = 0;
    this.refresh();
  }

  #offerTargets(kinds: Conversion["kinds"], chosen: string): void {
    const newest = [...new Set(kinds.flatMap(({ versions }) => versions.slice(-1)))];
    const versions = [...new Set(kinds.flatMap((kind) => kind.versions))].sort().reverse();
    const targets = new Map([
      ["", newest.length === 1 ? `${newest[0]} (newest)` : "the newest version"],
      ...versions.filter((one) => newest.length > 1 || one !== newest[0]).map((one) => [one, one] as const),
      ...OLD_LAYOUT,
    ]);
    if (!targets.has(chosen)) targets.set(chosen, chosen);
    this.#target.replaceChildren(...[...targets].map(([value, label]) => h("option", { value }, label)));
    this.#target.value = chosen;
  }

  #show(conversion: Conversion): void {
    this.#conversion = conversion;
    this.#offerTargets(conversion.kinds, this.#target.value);
    this.#showResult(conversion.text, conversion.report.status !== "refused");
    const actions = {
      jump: (line: number) => {
        this.#turnTo("input");
        goTo(this.#diff.a, line);
      },
      applySuggestions: () => {
        this.#applySuggestions.checked = true;
        this.#applySuggestions.focus();
        this.refresh();
      },
    };
    mark(this.#diff.a, conversion.report.diagnostics, (found) => {
      const suggestion = suggestionFor(conversion, found);
      if (!suggestion) return [];
      return suggestion.mechanical
        ? [{ name: "Apply suggestions", apply: actions.applySuggestions }]
        : [{ name: "Copy replacement", apply: () => copy(suggestion.yaml) }];
    });
    byId("convert-summary").replaceChildren(...present(summary(conversion)));
    byId("convert-report").replaceChildren(...present(report(conversion, actions)));
  }

  #fail(message: string): void {
    this.#conversion = undefined;
    this.#showResult(null, false);
    mark(this.#diff.a, []);
    byId("convert-summary").replaceChildren(badge("error", "No result"));
    byId("convert-report").replaceChildren(h("p", { class: "empty" }, message));
  }

  /** As on the command line, a refusal leaves everything as it was and gives nothing to save. */
  #showResult(text: string | null, isUsable: boolean): void {
    const { scrollTop } = this.#diff.dom;
    replaceText(this.#diff.b, text ?? textOf(this.#diff.a));
    this.#diff.dom.scrollTop = scrollTop;
    // The sides are lined up by estimates at first. This does it again once the new lines are drawn.
    requestAnimationFrame(() => requestAnimationFrame(() => this.#diff.reconfigure({})));
    this.#panel.classList.toggle("unconverted", !isUsable);
    byId("result-hint").textContent = isUsable ? "Comments are kept" : "Not converted";
    byId<HTMLButtonElement>("copy-result").disabled = !isUsable;
    byId<HTMLButtonElement>("download").disabled = !isUsable;
    byId<HTMLButtonElement>("copy-report").disabled = !this.#conversion;
  }

  /** A phone has room for one side of the diff. */
  #turnTo(side: "input" | "result"): void {
    this.#panel.dataset.side = side;
    byId("other-side").textContent = side === "input" ? "Show result" : "Show input";
  }

  async #download(runner: Runner): Promise<void> {
    const [text, like] = [textOf(this.#diff.b), this.#file];
    if (like) download(like.name, fromBase64(await runner.run("encode", { text, like })));
    else download("converted.yaml", text);
  }
}
