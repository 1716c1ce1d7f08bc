import { messageOf } from "../errors.ts";
import { clearWork, loadWork, saveWork, type Work } from "../work.ts";
import { byId } from "./dom.ts";

/** Saves the work after each change, and says in the footer whether it is safe. */
export class Keeper {
  #current: () => Work;
  #state = byId("kept");
  #saving: Promise<void> | undefined;
  #isBehind = false;

  constructor(current: () => Work) {
    this.#current = current;
    addEventListener("pagehide", () => this.#isBehind && saveWork(current()));
  }

  async load(): Promise<Work | undefined> {
    try {
      const work = await loadWork();
      this.#say(work ? "saved" : "empty");
      return work;
    } catch (error) {
      this.#say("failed", messageOf(error));
      return undefined;
    }
  }

  /** One write is under way at a time, and the next takes whatever has changed meanwhile. */
  save(): void {
    this.#isBehind = true;
    this.#state.dataset.state = "saving";
    this.#saving ??= this.#catchUp().finally(() => {
      this.#saving = undefined;
    });
  }

  async clear(): Promise<void> {
    await this.#saving;
    await clearWork();
    this.#say("empty");
  }

  async #catchUp(): Promise<void> {
    try {
      while (this.#isBehind) {
        this.#isBehind = false;
        await saveWork(this.#current());
      }
      this.#say("saved");
    } catch (error) {
      this.#say("failed", messageOf(error));
    }
  }

  #say(state: "empty" | "saved" | "failed", cause = ""): void {
    const words = {
      empty: "",
      saved: "Your work is kept in this browser.",
      failed: "This browser does not let the page keep your work, so a reload loses it.",
    };
    Object.assign(this.#state, { textContent: words[state], title: cause }).dataset.state = state;
    byId("clear").hidden = state !== "saved";
  }
}
