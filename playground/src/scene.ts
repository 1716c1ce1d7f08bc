// A scene is the input of one tool. An example is a scene, and a link carries one.

import { fromBase64, toBase64 } from "./bytes.ts";
import { MAX_TEXT_BYTES, MiB } from "./limits.ts";

export const EMPTY_CONVERT = { tool: "convert" as const, text: "", target: "", applySuggestions: false, patch: false };
export const EMPTY_POLICY = { tool: "policy" as const, policies: "", topics: "", namespace: "" };

export type ConvertScene = typeof EMPTY_CONVERT;
export type PolicyScene = typeof EMPTY_POLICY;
export type Scene = ConvertScene | PolicyScene;

/** Links outlive releases. A new field needs a default above, and any other change a new prefix. */
const PREFIX = "#v1=";

/** Browsers refuse addresses of about twice this length. */
const MAX_FRAGMENT = MiB;

class TooLarge extends Error {}

export async function toFragment(scene: Scene): Promise<string> {
  const json = new Blob([JSON.stringify(scene)]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = toBase64(new Uint8Array(packed));
  if (json.size > MAX_TEXT_BYTES || base64.length > MAX_FRAGMENT) throw new Error("This is too much text for a link.");
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function fromFragment(fragment: string): Promise<Scene | undefined> {
  if (!fragment.startsWith(PREFIX)) return undefined;
  try {
    const packed = fromBase64(fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
    return asScene(JSON.parse(await unpack(packed)));
  } catch (error) {
    throw new Error(
      error instanceof TooLarge
        ? `This link unpacks to more than the limit of ${MAX_TEXT_BYTES / MiB} MiB.`
        : "This link is damaged. It may have been cut short.",
    );
  }
}

async function unpack(packed: Uint8Array<ArrayBuffer>): Promise<string> {
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const chunks: BlobPart[] = [];
  let size = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    size += chunk.value.length;
    if (size > MAX_TEXT_BYTES) throw new TooLarge();
    chunks.push(chunk.value);
  }
  return new Blob(chunks).text();
}

function asScene(given: Record<string, unknown>): Scene {
  const empty = [EMPTY_CONVERT, EMPTY_POLICY].find(({ tool }) => tool === given.tool);
  if (!empty) throw new TypeError("unknown tool");
  const fields = Object.entries(empty).map(([key, fallback]) => {
    const value = given[key] ?? fallback;
    if (typeof value !== typeof fallback) throw new TypeError(`wrong type of ${key}`);
    return [key, value];
  });
  return Object.fromEntries(fields);
}
