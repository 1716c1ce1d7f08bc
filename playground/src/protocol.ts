// What the page, its workers and the engine (engine/src) say to one another.

export type Level = "note" | "warning" | "error";

export interface Diagnostic {
  level: Level;
  code: string;
  message: string;
  file?: string;
  line?: number;
  column?: number;
  help?: string;
}

export interface ObjectReport {
  kind: string;
  name: string | null;
  line: number;
  from: string;
  to: string;
  converted: boolean;
  changes: string[];
}

export interface Suggestion {
  yaml: string;
  mechanical: boolean;
}

export interface Conversion {
  /** One entry of `convert-file --report`. */
  report: {
    status: "unchanged" | "converted" | "incomplete" | "refused";
    objects: ObjectReport[];
    diagnostics: Diagnostic[];
  };
  text: string | null;
  kinds: { versions: string[] }[];
  /** By the `help` of their diagnostics. */
  suggestions: Record<string, Suggestion>;
}

export interface QuotaUse {
  dimension: string;
  used: string;
  limit: string;
  percent: number;
}

export interface TopicVerdict {
  namespace: string;
  name: string;
  file: string;
  line: number;
  verdict: "accepted" | "refused" | "invalid" | "ignored" | "paused" | "unmanaged";
  kafkaName: string | null;
  partitions: number | null;
  replicas: number | null;
  config: Record<string, string>;
  defaulted: string[];
  quota: QuotaUse[];
}

/** The output of `check -o json`. */
export interface Verdicts {
  topics: TopicVerdict[];
  policies: number;
  diagnostics: Diagnostic[];
  assumptions: string[];
}

export interface SavedFile {
  name: string;
  base64: string;
}

export interface ConvertInput {
  text: string;
  version: string | null;
  layout: string | null;
  applySuggestions: boolean;
  patch: boolean;
}

export interface CheckInput {
  policies: string;
  topics: string;
  namespace: string | null;
}

export interface Tasks {
  convert: { input: ConvertInput; result: Conversion };
  check: { input: CheckInput; result: Verdicts };
  decode: { input: SavedFile; result: string };
  encode: { input: { text: string; like: SavedFile }; result: string };
}

export type Result<T> = { Ok: T } | { Err: string };

export type Role = "policy" | "converter";

/** A component as jco leaves it: its core modules, and the JavaScript that joins them. */
export interface Transpiled {
  digest: string;
  role: Role;
  /** The name under which it exports its interface. */
  entry: string;
  glue: string;
  cores: Map<string, WebAssembly.Module>;
}

export interface OwnModule extends Transpiled {
  name: string;
  size: number;
}

export interface Job {
  task: keyof Tasks;
  input: object;
  modules: OwnModule[];
  /** Components from ConfigMaps in the text, by their base64. */
  embedded: Map<string, Result<Transpiled>>;
  /** The calls that ran out of time when this job was last tried. */
  overdue: string[];
}

export type Progress =
  | { type: "loaded" }
  | { type: "entered"; call: string }
  | { type: "left" }
  /** The job must be sent again with these components transpiled. */
  | { type: "wants"; embedded: string[] }
  | { type: "done"; result: Result<unknown> };
