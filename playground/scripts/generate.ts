// Fills generated/ with the engine and with the components that the binary embeds, transpiled.
// Usage: node scripts/generate.ts ENGINE.wasm

import { copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { transpile } from "../src/transpile/transpile.ts";
import { described } from "./manual.ts";

const guests = new URL("../../guest-modules/", import.meta.url);
const generated = new URL("../generated/", import.meta.url);

const engine = process.argv[2];
if (!engine) throw new Error("Give the path of the engine's .wasm, or run ./dev playground.");

await rm(generated, { recursive: true, force: true });
await mkdir(generated);
await copyFile(engine, new URL("engine.wasm", generated));

const builtins = [];
for (const name of ["strimzi-converter", ...(await readdir(new URL("policies", guests))).sort()]) {
  const component = await readFile(new URL(`built/${name}.wasm`, guests));
  const { glue, cores, ...facts } = await transpile(component);
  await mkdir(new URL(name, generated));
  for (const [file, content] of [["guest.js", glue] as const, ...cores]) {
    await writeFile(new URL(`${name}/${file}`, generated), content);
  }
  builtins.push({
    name,
    ...facts,
    ...described(name, facts.role),
    size: component.length,
    cores: cores.map(([file]) => file),
  });
}
await writeFile(new URL("builtins.json", generated), JSON.stringify(builtins));
