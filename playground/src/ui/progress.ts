import { byId } from "./dom.ts";

/** Says in the footer that a result is taking long, and offers to stop it. */
export function showProgress(calls: number, stop: () => void): void {
  byId("progress").hidden = false;
  byId("calls").textContent = calls.toLocaleString("en");
  byId("stop").onclick = stop;
}

export function hideProgress(): void {
  byId("progress").hidden = true;
}
