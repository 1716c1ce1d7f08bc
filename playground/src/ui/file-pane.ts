import { invertedEffects, isolateHistory } from "@codemirror/commands";
import { Annotation, type Extension, StateEffect, StateField, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { TextFile } from "../protocol.ts";
import { typed } from "../scene.ts";
import { button, byId, h } from "./dom.ts";
import { goTo, textOf } from "./editor.ts";

/** The editor has the text of the file that shows. */
interface Open {
  files: TextFile[];
  showing: number;
}

const setOpen = StateEffect.define<Open>();
const onlyTurns = Annotation.define<true>();

/** It is part of the editor's state, so that undo brings back a text together with its name. */
const open = StateField.define<Open>({
  create: () => ({ files: typed(""), showing: 0 }),
  update: (value, { effects }) => effects.findLast((effect) => effect.is(setOpen))?.value ?? value,
  provide: (field) =>
    invertedEffects.of(({ effects, startState }) =>
      effects.some((effect) => effect.is(setOpen)) ? [setOpen.of(startState.field(field))] : [],
    ),
});

export interface PaneEvents {
  edited(): void;
  /** Another file shows, and none has changed. */
  turned(): void;
}

/** An editor of one or more files, of which one shows. */
export class FilePane {
  readonly view: EditorView;
  #title: HTMLElement;
  #hint: string;
  #picker: HTMLSelectElement;
  #closer = button("Close", { class: "quiet", "aria-label": "Close this file" }, () => this.#close());
  #isFresh = true;

  /** `#{id}-files` takes the name of the file, or the list of them. */
  constructor(id: string, create: (extension: Extension) => EditorView, events: PaneEvents) {
    this.#title = byId(`${id}-files`);
    this.#hint = this.#title.textContent;
    this.#picker = h("select", { "aria-label": `File of the ${id}` });
    this.#picker.addEventListener("change", () => this.#turnTo(this.#picker.selectedIndex));
    const listener = EditorView.updateListener.of(({ state, startState, docChanged, transactions }) => {
      const isOther = state.field(open) !== startState.field(open);
      if (isOther) this.#drawTitle();
      if (transactions.some((one) => one.annotation(onlyTurns))) events.turned();
      else if (isOther || docChanged) events.edited();
    });
    this.view = create([open, listener]);
  }

  get showing(): number {
    return this.view.state.field(open).showing;
  }

  get isOneFile(): boolean {
    return this.view.state.field(open).files.length === 1;
  }

  get files(): TextFile[] {
    const { files, showing } = this.view.state.field(open);
    return files.map((file, index) => (index === showing ? { ...file, text: textOf(this.view) } : file));
  }

  /** Replaces everything in one step, which undo takes back. */
  open(files: TextFile[], showing = 0): void {
    this.#set({ files, showing }, Transaction.addToHistory.of(!this.#isFresh));
    this.#isFresh = false;
  }

  goTo(index: number, line: number): void {
    this.#turnTo(index);
    goTo(this.view, line);
  }

  #turnTo(showing: number): void {
    const { files } = this;
    if (showing !== this.showing && files[showing]) this.#set({ files, showing }, onlyTurns.of(true));
  }

  #close(): void {
    this.open(this.files.toSpliced(this.showing, 1), Math.max(0, this.showing - 1));
  }

  #set(value: Open, annotation: Annotation<unknown>): void {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: value.files[value.showing]?.text ?? "" },
      effects: [setOpen.of(value), EditorView.scrollIntoView(0)],
      annotations: [isolateHistory.of("full"), annotation],
    });
  }

  #drawTitle(): void {
    const { files, showing } = this.view.state.field(open);
    if (files.length === 1) {
      this.#title.replaceChildren(h("span", {}, files[0]?.name || this.#hint));
      return;
    }
    this.#picker.replaceChildren(...files.map(({ name }) => h("option", {}, name)));
    this.#picker.selectedIndex = showing;
    // Putting it back would take the focus from it.
    if (!this.#picker.isConnected) this.#title.replaceChildren(this.#picker, this.#closer);
  }
}
