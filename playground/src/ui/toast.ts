import { messageOf } from "../errors.ts";
import { byId, h, type Tone } from "./dom.ts";

let timer: number | undefined;

export function toast(text: string, tone: Tone = "note"): void {
  const place = byId("toast");
  // A modal dialog covers all else, also for a screen reader.
  const host = document.querySelector("dialog[open]") ?? document.body;
  if (place.parentNode !== host) host.append(place);
  place.replaceChildren(h("p", { class: tone }, text));
  clearTimeout(timer);
  timer = window.setTimeout(() => place.replaceChildren(), tone === "error" ? 15_000 : 4000);
}

export function complain(error: unknown): void {
  toast(messageOf(error), "error");
}

export async function copy(text: string, done = "Copied."): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    complain("The browser does not let this page use the clipboard. It needs HTTPS, or localhost.");
  }
}
