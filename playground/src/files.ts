import { toBase64 } from "./bytes.ts";
import { downloaded } from "./downloading.ts";
import { MAX_ENTRIES, MAX_FILES, MAX_TEXT_BYTES, MiB } from "./limits.ts";
import type { Search, TextFile } from "./protocol.ts";
import type { Runner } from "./runner.ts";
import type { Tool } from "./scene.ts";

/** What was dropped or chosen. A file of a chosen folder has a `webkitRelativePath`. */
export type Brought = File | FileSystemDirectoryEntry;

interface Named {
  name: string;
  file: File;
}

export function isLooseFile(brought: Brought): brought is File {
  return brought instanceof File && !brought.webkitRelativePath;
}

/** Searches folders and reads manifests as the tool's command does. */
export async function readManifests(brought: Brought[], tool: Tool, runner: Runner): Promise<TextFile[]> {
  const named = withOwnNames(brought.filter(isLooseFile));
  const inFolders = brought.filter((one) => !isLooseFile(one));
  if (inFolders.length > 0) named.push(...(await searched(inFolders, tool, await runner.run("search", {}))));
  if (named.length === 0) throw new Error("That folder holds no YAML or JSON file.");
  if (named.length > MAX_FILES) throw overLimit(`${MAX_FILES.toLocaleString("en")} files`);
  if (named.reduce((sum, { file }) => sum + file.size, 0) > MAX_TEXT_BYTES)
    throw overLimit(`${MAX_TEXT_BYTES / MiB} MiB`);
  const read = async ({ name, file }: Named) => ({ name, base64: toBase64(new Uint8Array(await file.arrayBuffer())) });
  const decoded = await runner.run("decode", { files: await Promise.all(named.map(read)) });
  return decoded.map((result) => {
    if ("Err" in result) throw new Error(result.Err);
    return result.Ok;
  });
}

function overLimit(limit: string): Error {
  return new Error(`That is over the playground's limit of ${limit}. Use the command line.`);
}

/** Files from two folders may have one name. */
function withOwnNames(files: File[]): Named[] {
  const taken = new Set<string>();
  return files.map((file) => {
    let name = file.name;
    for (let number = 2; taken.has(name); number++) name = file.name.replace(/(\.[^.]*)?$/, ` (${number})$1`);
    taken.add(name);
    return { name, file };
  });
}

async function searched(brought: Brought[], tool: Tool, search: Search): Promise<Named[]> {
  const isWanted = (name: string) =>
    search.names.includes(name) || search.endings[tool].some((ending) => name.toLowerCase().endsWith(`.${ending}`));
  const isSkipped = (folder: string) => search.skipped.includes(folder);
  const found: Named[] = [];
  let passed = 0;
  async function walk(folder: FileSystemDirectoryEntry): Promise<void> {
    const reader = folder.createReader();
    const next = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    for (let entries = await next(); entries.length > 0; entries = await next()) {
      passed += entries.length;
      if (passed > MAX_ENTRIES) throw overLimit(`${MAX_ENTRIES.toLocaleString("en")} entries in a folder`);
      for (const entry of entries) {
        if (entry.isDirectory && !isSkipped(entry.name)) await walk(entry as FileSystemDirectoryEntry);
        if (!entry.isFile || !isWanted(entry.name)) continue;
        const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
        found.push({ name: entry.fullPath.slice(1), file });
      }
    }
  }
  for (const one of brought) {
    if (!(one instanceof File)) await walk(one);
    else if (isWanted(one.name) && !one.webkitRelativePath.split("/").slice(1).some(isSkipped)) {
      found.push({ name: one.webkitRelativePath, file: one });
    }
  }
  return found.sort((one, other) => (one.name < other.name ? -1 : 1));
}

export function chooseFiles(
  settings: { accept?: string; webkitdirectory?: true },
  chosen: (files: File[]) => void,
): void {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, ...settings });
  input.addEventListener("change", () => chosen([...(input.files ?? [])]));
  input.click();
}

/** Calls `dropped` for files and folders that are dropped anywhere on the page. */
export function watchDrops(dropped: (brought: Brought[], target: Element | null) => void): void {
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
    const brought = [...(event.dataTransfer?.items ?? [])].flatMap((item): Brought | [] => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? (entry as FileSystemDirectoryEntry) : (item.getAsFile() ?? []);
    });
    dropped(brought, event.target instanceof Element ? event.target : null);
  });
}

function asSaved({ text, bom, crlf }: TextFile): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode((bom ? "\ufeff" : "") + (crlf ? text.replaceAll("\n", "\r\n") : text));
}

export function downloadFile(file: TextFile): void {
  download(file.name.slice(file.name.lastIndexOf("/") + 1) || "converted.yaml", asSaved(file));
}

export async function downloadZip(files: TextFile[]): Promise<void> {
  const { zipSync } = await downloaded("the playground's zip writer", import("fflate"));
  // The names may come from a link, and must not lead out of the folder that this is unpacked in.
  const path = (name: string) =>
    name
      .split(/[/\\]/)
      .filter((step) => step && step !== "..")
      .join("/");
  const entries = files.map((file) => [path(file.name), asSaved(file)]);
  download("converted.zip", new Uint8Array(zipSync(Object.fromEntries(entries))));
}

function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
