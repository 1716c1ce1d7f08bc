// Completes from the schemas and config keys that `check` itself goes by.

import { autocompletion, type Completion, type CompletionContext } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { BUILTINS } from "../builtins.ts";
import type { Schema } from "../protocol.ts";
import { type Cursor, cursorAt } from "./cursor.ts";

type Vocabulary = Record<string, Schema>;

export function completion(vocabulary: Vocabulary): Extension {
  const source = (context: CompletionContext) => {
    const word = context.matchBefore(/\w[\w./:-]*/);
    const cursor = word || context.explicit ? cursorAt(context.state.doc, word?.from ?? context.pos) : undefined;
    if (!cursor) return null;
    const schema = schemaAt(cursor, vocabulary);
    const offered = values(schema, cursor);
    // The list would take the Enter that ends a finished line.
    if (offered.some(({ label }) => label === word?.text)) return null;
    const hasColon = /^[\w./-]*:/.test(context.state.sliceDoc(context.pos, context.pos + 80));
    return { from: word?.from ?? context.pos, options: [...offered, ...keys(schema, cursor, hasColon)] };
  };
  return autocompletion({ override: [source], icons: false });
}

function schemaAt({ kind, path, builtin }: Cursor, vocabulary: Vocabulary): Schema | undefined {
  const policies = BUILTINS.filter(({ role }) => role === "policy");
  switch (path.join(".")) {
    case "kind":
      return { enum: Object.keys(vocabulary) };
    case "spec.modules.source":
      return { enum: policies.filter(({ settings }) => settings.length > 0).map(({ name }) => `builtin:${name}`) };
    case "spec.modules.settings": {
      const settings = policies.find(({ name }) => name === builtin)?.settings ?? [];
      const outermost = settings.filter(({ name }) => !name.includes("."));
      return { properties: Object.fromEntries(outermost.map(({ name, meaning }) => [name, { description: meaning }])) };
    }
  }
  // Every kind has the same fields outside its spec.
  const [any] = path[0] === "spec" ? [] : Object.values(vocabulary);
  const root = new Map(Object.entries(vocabulary)).get(kind ?? "") ?? any;
  const reached = path.reduce((schema, key) => (schema?.items ?? schema)?.properties?.[key], root);
  return reached?.items ?? reached;
}

function values(schema: Schema | undefined, { expects }: Cursor): Completion[] {
  const listed = schema?.type === "boolean" ? [true, false] : (schema?.enum ?? []);
  return expects === "key" ? [] : listed.filter((value) => value !== null).map((value) => ({ label: String(value) }));
}

function keys(schema: Schema | undefined, { expects }: Cursor, hasColon: boolean): Completion[] {
  return Object.entries(expects === "value" ? {} : (schema?.properties ?? {})).map(([label, { description }]) => ({
    label,
    info: description,
    apply: hasColon ? label : `${label}: `,
  }));
}
