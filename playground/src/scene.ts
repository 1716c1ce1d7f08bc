// A scene is the input of one tool. An example is a scene, a link carries one, and the browser keeps them.

import { fromBase64, inflate, TooLarge, toBase64 } from "./bytes.ts";
import { MAX_FILES, MAX_TEXT_BYTES, MiB } from "./limits.ts";
import type { TextFile } from "./protocol.ts";

const EMPTY_FILE: TextFile = { name: "", text: "", bom: false, crlf: false };

/** The files of an editor that holds only this text. */
export function typed(text: string): TextFile[] {
  return [{ ...EMPTY_FILE, text }];
}

export const EMPTY_CONVERT = {
  tool: "convert" as const,
  text: typed(""),
  target: "",
  applySuggestions: false,
  patch: false,
  poolsElsewhere: false,
};
export const EMPTY_POLICY = {
  tool: "policy" as const,
  policies: typed(""),
  topics: typed(""),
  namespace: "",
  clusterNamespace: "",
  operatorNamespace: "",
  watch: "",
  allowEmpty: false,
  users: false,
};

export type ConvertScene = typeof EMPTY_CONVERT;
export type PolicyScene = typeof EMPTY_POLICY;
export type Scene = ConvertScene | PolicyScene;
export type Tool = Scene["tool"];

/** Links outlive releases. A new field needs a default above, and any other change a new prefix. */
const PREFIX = "#v1=";

/** Browsers refuse addresses of about twice this length. */
const MAX_FRAGMENT = MiB;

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
    const json = await inflate(new Blob([packed]), "deflate", MAX_TEXT_BYTES);
    return asScene(JSON.parse(await json.text()));
  } catch (error) {
    throw new Error(
      error instanceof TooLarge
        ? `This link unpacks to more than the limit of ${MAX_TEXT_BYTES / MiB} MiB.`
        : "This link is damaged. It may have been cut short.",
    );
  }
}

type Fields = Record<string, unknown>;

export function asScene(given: Fields): Scene {
  const empty = [EMPTY_CONVERT, EMPTY_POLICY].find(({ tool }) => tool === given.tool);
  if (!empty) throw new TypeError("unknown tool");
  return shapedLike(empty, given);
}

function shapedLike<Shape extends object>(empty: Shape, given: Fields): Shape {
  const fields = Object.entries(empty).map(([key, fallback]) => {
    const value = given[key] ?? fallback;
    if (Array.isArray(fallback)) return [key, asFiles(value)];
    if (typeof value !== typeof fallback) throw new TypeError(`wrong type of ${key}`);
    return [key, value];
  });
  return Object.fromEntries(fields);
}

/** The first links held one text for each editor. */
function asFiles(given: unknown): TextFile[] {
  if (typeof given === "string") return typed(given);
  if (!Array.isArray(given) || given.length === 0 || given.length > MAX_FILES) throw new TypeError("no list of files");
  return given.map((file) => shapedLike(EMPTY_FILE, file));
}
