// The project's manual: as pages of the site, and as the descriptions of the built-ins.

import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { Marked, marked, type Token, type Tokens } from "marked";
import type { Plugin } from "vite";

const DOCS = new URL("../../docs/", import.meta.url);

const read = (name: string) => readFileSync(new URL(name, DOCS), "utf8");

/** The first paragraph and the table under a built-in's heading. */
export function described(builtin: string, role: string) {
  if (role !== "policy") {
    return { about: "Moves Strimzi's kinds to `v1`, and back.", settings: [], page: "manual/conversion-rules.html" };
  }
  const page = "built-in-policies";
  const tokens = marked.lexer(read(`reference/${page}.md`));
  const isHeading = (token: Token) => token.type === "heading";
  const start = tokens.findIndex((token) => isHeading(token) && token.raw.includes(`\`${builtin}\``));
  const end = tokens.findIndex((token, index) => index > start && isHeading(token));
  const section = tokens.slice(start, end < 0 ? undefined : end);
  const about = section.find((token) => token.type === "paragraph")?.raw.replace(/\s+/g, " ");
  if (start < 0 || !about) throw new Error(`${page}.md does not describe ${builtin}.`);
  const rows = section.find((token): token is Tokens.Table => token.type === "table")?.rows ?? [];
  const settings = rows.map(([name, meaning]) => ({ name: name?.text.replaceAll("`", ""), meaning: meaning?.text }));
  return { about, settings, page: `manual/${page}.html#${builtin}` };
}

const html = new Marked({
  renderer: {
    heading({ tokens, text, depth }) {
      const id = text
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-");
      return `<h${depth} id="${id}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
    link({ href, tokens }) {
      const words = this.parser.parseInline(tokens);
      // The site has none of the repository's other files.
      if (href.startsWith("../../")) return words;
      return `<a href="${href.replace(/^(?:\.\.\/[\w-]+\/)?([\w-]+)\.md/, "$1.html")}">${words}</a>`;
    },
  },
});

function asPage(markdown: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'self'; img-src 'self'">
<title>${/^# (.*)/.exec(markdown)?.[1]} · topickeeper</title>
<link rel="icon" href="../icon.svg">
<link rel="stylesheet" href="../manual.css">
<nav><a href="../">topickeeper playground</a></nav>
<main>${html.parse(markdown)}</main>
</html>
`;
}

/** Adds docs/ to the site as one folder, manual/, so that links to it work wherever the site is hosted. */
export function manual(): Plugin {
  return {
    name: "manual",
    generateBundle() {
      const names = readdirSync(DOCS, { recursive: true, encoding: "utf8" });
      for (const name of names.filter((name) => /\.(md|png)$/.test(name))) {
        const source = name.endsWith(".md") ? asPage(read(name)) : readFileSync(new URL(name, DOCS));
        this.emitFile({ type: "asset", fileName: `manual/${basename(name).replace(/\.md$/, ".html")}`, source });
      }
    },
  };
}
