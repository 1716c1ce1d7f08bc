import { toBase64 } from "./bytes.ts";
import { messageOf } from "./errors.ts";
import { MAX_TEXT_BYTES, MiB } from "./limits.ts";
import type { SavedFile } from "./protocol.ts";
import type { Runner } from "./runner.ts";

export interface Opened {
  text: string;
  /** Present when the text is that of one file. */
  file?: SavedFile;
}

export async function isWasm(file: File): Promise<boolean> {
  return file.name.endsWith(".wasm") || (await file.slice(0, 4).text()) === "\0asm";
}

/** Reads manifests as the command line does. Several become one YAML stream. */
export async function readManifests(files: File[], runner: Runner): Promise<Opened> {
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_TEXT_BYTES) {
    throw new Error(`That is over the playground's limit of ${MAX_TEXT_BYTES / MiB} MiB. Use the command line.`);
  }
  const read = async (dropped: File): Promise<Opened> => {
    try {
      const file = { name: dropped.name, base64: toBase64(new Uint8Array(await dropped.arrayBuffer())) };
      return { file, text: await runner.run("decode", file) };
    } catch (error) {
      throw new Error(`${dropped.name}: ${messageOf(error)}`);
    }
  };
  const opened = await Promise.all(files.map(read));
  if (opened.length === 1 && opened[0]) return opened[0];
  const asDocument = ({ text }: Opened) =>
    `${text.startsWith("---") ? "" : "---\n"}${text}${text.endsWith("\n") ? "" : "\n"}`;
  return { text: opened.map(asDocument).join("") };
}

export function chooseFiles(accept: string, chosen: (files: File[]) => void): void {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, accept });
  input.addEventListener("change", () => chosen([...(input.files ?? [])]));
  input.click();
}

/** Calls `dropped` for files that are dropped anywhere on the page. */
export function watchDrops(dropped: (files: File[], target: Element | null) => void): void {
  const highlight = (on: boolean) => document.body.classList.toggle("dropping", on);
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropped([...(event.dataTransfer?.files ?? [])], event.target instanceof Element ? event.target : null);
  });
}

export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
