import { MergeView } from "@codemirror/merge";
import type { Extension } from "@codemirror/state";
import { downloadFile, downloadZip } from "../files.ts";
import type { Conversion, ConvertedFile, ConvertInput, Offer, TextFile } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import type { ConvertScene } from "../scene.ts";
import { offerFor, type ReportActions, report, summary } from "./convert-report.ts";
import { boundedDiff } from "./diff.ts";
import { byId, type Child, fill, onClick } from "./dom.ts";
import { editable, mark, readOnly, replaceText, textOf } from "./editor.ts";
import { FilePane } from "./file-pane.ts";
import { noResult } from "./findings.ts";
import { live } from "./live.ts";
import { Settings } from "./settings.ts";
import { TargetPicker } from "./target.ts";
import { complain, copy, toast } from "./toast.ts";

type Switches = Pick<ConvertScene, "applySuggestions" | "patch" | "poolsElsewhere">;

const nameOf = (file: TextFile) => file.name || "manifests.yaml";

export class ConvertPanel {
  readonly refresh: () => void;
  readonly pane: FilePane;
  #runner: Runner;
  #edited: () => void;
  #panel = byId("convert");
  #target: TargetPicker;
  #switches: Settings<Switches>;
  // The pane makes it.
  #diff!: MergeView;
  #conversion: Conversion | undefined;

  constructor(runner: Runner, edited: () => void) {
    this.#runner = runner;
    this.refresh = live(this.#panel, {
      editors: () => [this.pane.files],
      calculate: () => runner.run("convert", this.#input),
      show: (conversion) => this.#show(conversion),
      fail: (message) => this.#draw(undefined, ...noResult(message, this.refresh)),
    });
    this.#edited = () => {
      this.refresh();
      edited();
    };
    const createDiff = (files: Extension) => {
      this.#diff = new MergeView({
        parent: byId("diff"),
        a: { extensions: [files, editable("Your manifests", "Paste Strimzi resources here, as YAML or JSON", runner)] },
        b: { extensions: readOnly("Result") },
        gutter: false,
        diffConfig: { override: boundedDiff },
      });
      return this.#diff.a;
    };
    // An editor takes no change while it tells of one.
    const turned = () => queueMicrotask(() => this.#panel.ariaBusy === "false" && this.#showFile());
    this.pane = new FilePane("manifests", createDiff, { edited: this.#edited, turned });
    this.#target = new TargetPicker(this.#edited);
    this.#switches = new Settings<Switches>(
      { applySuggestions: "apply-suggestions", patch: "patch", poolsElsewhere: "pools-elsewhere" },
      this.#edited,
    );
    onClick("copy-result", () => copy(textOf(this.#diff.b)));
    onClick("copy-report", () => {
      const reports = this.#conversion?.files.map((file) => file.report) ?? [];
      return copy(JSON.stringify(this.pane.isOneFile ? reports[0] : reports, null, 2));
    });
    onClick("download", () => this.#results.slice(this.pane.showing, this.pane.showing + 1).map(downloadFile));
    onClick("download-all", () => downloadZip(this.#results).catch(complain));
    onClick("other-side", () => this.#turnTo(this.#panel.dataset.side === "input" ? "result" : "input"));
  }

  get scene(): ConvertScene {
    return { tool: "convert", text: this.pane.files, target: this.#target.value, ...this.#switches.values };
  }

  set scene(scene: ConvertScene) {
    this.#target.value = scene.target;
    this.#switches.values = scene;
    this.pane.open(scene.text);
  }

  get #input(): ConvertInput {
    const { text, target, applySuggestions, patch, poolsElsewhere } = this.scene;
    const [version, layout] = target.split(" ");
    const options: ConvertInput["options"] = layout ? [["layout", layout]] : [];
    if (poolsElsewhere) options.push(["node-pools", "elsewhere"]);
    const files = text.map((file) => ({ ...file, name: nameOf(file) }));
    return { files, version: version || null, options, applySuggestions, patch };
  }

  #outcomeOf(file: TextFile): ConvertedFile | undefined {
    return this.#conversion?.files.find(({ report }) => report.file === nameOf(file));
  }

  get #results(): TextFile[] {
    return this.pane.files.map((file) => ({ ...file, text: this.#outcomeOf(file)?.text ?? file.text }));
  }

  #actions: ReportActions = {
    label: ({ file, line }) => (this.pane.isOneFile ? `line ${line}` : `${file}:${line}`),
    jump: ({ file, line }) => {
      this.#turnTo("input");
      this.pane.goTo(this.pane.files.map(nameOf).indexOf(file), line);
    },
    applySuggestions: () => {
      this.#switches.values = { ...this.#switches.values, applySuggestions: true };
      byId("apply-suggestions").focus();
      this.#edited();
    },
    merge: (file, offer) => void this.#merge(file, offer).catch(complain),
    convertToNewest: () => {
      this.#target.value = "";
      byId("target").focus();
      this.#edited();
    },
  };

  async #merge(file: string, { code, line, column }: Offer): Promise<void> {
    const { doc } = this.pane.view.state;
    const text = await this.#runner.run("merge", { ...this.#input, file, code, line, column });
    if (doc !== this.pane.view.state.doc) throw new Error("The text changed meanwhile, so nothing was merged.");
    if (text === null) throw new Error("This cannot be merged into the YAML as it is written. Add the fields by hand.");
    this.#actions.jump({ file, line });
    replaceText(this.pane.view, text);
    this.#actions.jump({ file, line });
    toast("Merged. A comment marks whatever is left to decide, and undo takes it back.", "good");
  }

  #show(conversion: Conversion): void {
    const picker = this.#target;
    picker.kinds = conversion.kinds;
    const run = {
      files: conversion.files,
      target: picker.name,
      newest: picker.name === picker.newest ? undefined : picker.newest,
      isBlank: this.pane.files.every(({ text }) => !/\S/.test(text)),
    };
    this.#draw(conversion, summary(run), report(run, this.#actions));
  }

  #draw(conversion: Conversion | undefined, head: Child[], body: Child[]): void {
    this.#conversion = conversion;
    this.#showFile();
    fill("convert-summary", head);
    fill("convert-report", body);
  }

  /** As on the command line, a refusal leaves its file as it was and gives nothing to save. */
  #showFile(): void {
    const file = this.pane.files[this.pane.showing];
    const outcome = file && this.#outcomeOf(file);
    const { scrollTop } = this.#diff.dom;
    replaceText(this.#diff.b, outcome?.text ?? textOf(this.#diff.a));
    this.#diff.dom.scrollTop = scrollTop;
    // The sides are lined up by estimates at first. This does it again once the new lines are drawn.
    requestAnimationFrame(() => requestAnimationFrame(() => this.#diff.reconfigure({})));
    mark(this.#diff.a, outcome?.report.diagnostics ?? [], (found) => {
      const offer = outcome && offerFor(outcome, found);
      if (offer?.mechanical) return [{ name: "Apply suggestions", apply: this.#actions.applySuggestions }];
      if (!outcome || !offer?.canMerge) return [];
      return [{ name: "Merge the replacement", apply: () => this.#actions.merge(outcome.report.file, offer) }];
    });

    const status = this.#conversion ? (outcome?.report.status ?? "unchanged") : "refused";
    const hints = { converted: "Comments are kept", incomplete: "Not finished", unchanged: "Unchanged" };
    byId("result-hint").textContent = status === "refused" ? "Not converted" : hints[status];
    this.#panel.classList.toggle("unconverted", status === "refused");
    const enable = (id: string, isUsable: unknown) => byId(id).toggleAttribute("disabled", !isUsable);
    enable("copy-result", status !== "refused");
    enable("download", status !== "refused");
    enable(
      "download-all",
      this.#conversion?.files.every(({ report }) => report.status !== "refused"),
    );
    enable("copy-report", this.#conversion?.files.length);
    byId("download-all").hidden = this.pane.isOneFile;
  }

  /** A phone has room for one side of the diff. */
  #turnTo(side: "input" | "result"): void {
    this.#panel.dataset.side = side;
    byId("other-side").textContent = side === "input" ? "Show result" : "Show input";
  }
}
