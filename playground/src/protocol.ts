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

/** One edit. Its values are JSON, cut short. */
export interface Change {
  verb: "set" | "remove" | "move" | "copy";
  path: string;
  target: string | null;
  old: string | null;
  new: string | null;
  reason: string | null;
}

/** The suggestion of the diagnostic that has this code and position. */
export interface Offer {
  code: string;
  line: number;
  column: number;
  yaml: string;
  mechanical: boolean;
  /** Present when it is for another resource than the refused one. */
  kind: string | null;
  canMerge: boolean;
}

export interface Seen {
  apiVersion: string;
  kind: string;
  isHandled: boolean;
}

export type Status = "unchanged" | "converted" | "incomplete" | "refused";

export interface ConvertedFile {
  /** One entry of `convert-file --report`. */
  report: { file: string; status: Status; objects: ObjectReport[]; diagnostics: Diagnostic[] };
  text: string | null;
  isPatch: boolean;
  /** For each of the report's objects. */
  changes: Change[][];
  offers: Offer[];
  seen: Seen[];
}

export interface Conversion {
  /** Without those of a folder that have nothing to do with a conversion. */
  files: ConvertedFile[];
  kinds: { versions: string[] }[];
}

export interface QuotaUse {
  dimension: string;
  used: string;
  limit: string;
  percent: number;
}

export interface ResourceVerdict {
  namespace: string;
  name: string;
  cluster: string | null;
  file: string;
  line: number;
  verdict: "accepted" | "refused" | "invalid" | "ignored" | "paused" | "unmanaged";
}

export interface AccessVerdict extends ResourceVerdict {
  kind: "KafkaUser" | "KafkaTopicGrant";
  principal: string | null;
  /** What a user would get in Kafka, even if some of its rules are refused. */
  changes: string[];
}

export interface TopicVerdict extends ResourceVerdict {
  /** False when no policy applies to it. */
  governed: boolean;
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
  access: AccessVerdict[];
  policies: number;
  /** An error hides a policy or a whole document. */
  provisional: boolean;
  diagnostics: Diagnostic[];
  assumptions: string[];
}

export interface Place {
  file: string;
  line: number;
}

export interface Operator {
  cluster: string | null;
  clusterNamespace: string;
  namespace: string;
  home: string;
}

export interface Checked {
  verdicts: Verdicts;
  /** For each diagnostic: the rows that it is about, with the topics counted first, and the place of its rule. */
  links: { rows: number[]; origin: [string, number] | null }[];
  /** As given or assumed. */
  operators: Operator[];
  /** The `file:` modules that the policies ask for. */
  wantedFiles: string[];
}

/** The editor holds one kind of line end and no byte order mark. A download puts them back. */
export interface TextFile {
  /** Its path in a dropped folder. Empty for text that was typed. */
  name: string;
  text: string;
  bom: boolean;
  crlf: boolean;
}

export interface ConvertInput {
  files: TextFile[];
  version: string | null;
  options: [string, string][];
  applySuggestions: boolean;
  patch: boolean;
}

export interface CheckInput {
  files: TextFile[];
  namespace: string | null;
  clusterNamespace: string | null;
  operatorNamespace: string | null;
  watch: string | null;
  allowEmpty: boolean;
  users: boolean;
}

/** What the commands look for in a folder. */
export interface Search {
  endings: { convert: string[]; policy: string[] };
  names: string[];
  skipped: string[];
}

export interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
  enum?: unknown[];
  type?: string;
}

export interface Tasks {
  convert: { input: ConvertInput; result: Conversion };
  merge: { input: ConvertInput & Place & Pick<Offer, "code" | "column">; result: string | null };
  check: { input: CheckInput; result: Checked };
  decode: { input: { files: { name: string; base64: string }[] }; result: Result<TextFile>[] };
  search: { input: object; result: Search };
  /** By kind. */
  vocabulary: { input: object; result: Record<string, Schema> };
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
  /** The name under which a policy asks for it, if that is another. */
  standsFor?: string;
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
  | { type: "loading" }
  | { type: "loaded" }
  /** About once a second, with the number of calls to modules so far. */
  | { type: "working"; calls: number }
  | { type: "entered"; call: string }
  | { type: "left" }
  /** The job must be sent again with these components transpiled. */
  | { type: "wants"; embedded: string[] }
  | { type: "done"; result: Result<unknown> };
