// The same input goes through the page and through the command line, and must give the same output.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cli, fixtures, KEPT } from "./cli.ts";
import { built, type Dropped, expect, governed, type Playground, REPOSITORY, test } from "./playground.ts";

const STRIMZI = join(REPOSITORY, "../shared/strimzi/conversion");
const OWN_CONVERSIONS = ["playground/examples/convert/*", `${KEPT}/convert/*`];

/** The editor holds text without a byte order mark, and with one kind of line end. */
const asEdited = (text: string) => text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");

async function sameConversion(playground: Playground, input: Dropped, flags: string[] = [], modules: Dropped[] = []) {
  const file = { ...input, name: "manifests.yaml" };
  const [text] = await Promise.all([
    cli(["convert-file", file.name, "--report", "report.json", ...flags], [file, ...modules]),
    playground.drop([file]),
  ]);
  const [report] = JSON.parse(readFileSync(test.info().outputPath("report.json"), "utf8")).files;
  const shown = {
    report: JSON.parse((await playground.copied("copy-report")) ?? "null"),
    text: await playground.copied("copy-result"),
  };
  expect.soft(shown, input.name).toEqual({ report, text: report.status === "refused" ? null : asEdited(text) });
  return report.status as string;
}

async function sameVerdicts(playground: Playground, policies: Buffer, topics: Buffer, modules: Dropped[] = []) {
  const files = [
    { name: "policies.yaml", bytes: policies },
    { name: "topics.yaml", bytes: topics },
  ];
  const printed = cli(
    ["check", "-o", "json", "--module-dir", ".", "policies.yaml", "topics.yaml"],
    [...files, ...modules],
  );
  for (const file of files) await playground.drop([file], `#${file.name.replace(".yaml", "")}`);
  const verdicts = JSON.parse(await printed);
  const shown = JSON.parse((await playground.copied("copy-verdicts")) ?? "null");
  expect.soft(shown, topics.toString().slice(0, 500)).toEqual(verdicts);
  return verdicts;
}

/**
 * There are hundreds of fixtures, so they go through in streams. One refusal would withhold the text of
 * a whole stream, so only fixtures that end alike share one.
 */
async function inStreams(inputs: Dropped[], flags: string[]) {
  const names = inputs.map(({ name }) => name);
  await cli(["convert-file", "--check", "--report", "all.json", ...flags, ...names], inputs);
  const reports: { file: string; status: string }[] = JSON.parse(
    readFileSync(test.info().outputPath("all.json"), "utf8"),
  ).files;
  const statuses = new Map(reports.map(({ file, status }) => [file, status]));
  const alike = Map.groupBy(inputs, ({ name, bytes }) => {
    const canBeJoined = /^[^{[]/.test(`${bytes}`) && bytes.at(-1) === 0x0a;
    return canBeJoined ? `${statuses.get(name)} ${bytes.includes("\r")}` : name;
  });
  const streams = [...alike.values()].flatMap((group) =>
    [...Map.groupBy(group, (_, index) => Math.floor(index / 40)).values()].map((part) => ({
      name: part.map(({ name }) => name).join(),
      bytes: Buffer.from(part.map(({ bytes }) => bytes).join("---\n")),
    })),
  );
  return { streams, refused: inputs.filter(({ name }) => statuses.get(name) === "refused") };
}

test("our conversion fixtures", async ({ playground, page }) => {
  const { streams, refused } = await inStreams(fixtures(...OWN_CONVERSIONS), []);
  for (const stream of streams) await sameConversion(playground, stream);

  expect(refused).not.toEqual([]);
  await page.getByLabel("Apply suggestions").check();
  await playground.settled();
  const flags = ["--apply-suggestions"];
  for (const stream of (await inStreams(refused, flags)).streams) await sameConversion(playground, stream, flags);
});

test("the examples as patches, and on the way back", async ({ playground, page }) => {
  await page.getByLabel("Treat as a patch").check();
  await playground.settled();
  for (const input of fixtures("playground/examples/convert/*")) await sameConversion(playground, input, ["--patch"]);
  await playground.example("Back to Strimzi 0.48");
  for (const input of fixtures("playground/examples/convert/*", "examples/*.yaml")) {
    await sameConversion(playground, input, ["--to", "v1beta2", "--layout", "0.48"]);
  }
});

test("Strimzi's conversion fixtures", async ({ playground }) => {
  test.skip(!existsSync(STRIMZI), "../shared/strimzi is not here");
  for (const input of fixtures(`${STRIMZI}/*.yaml`)) await sameConversion(playground, input);
});

test("the converter that `converter new` makes", async ({ playground }) => {
  const module = built("example-converter");
  await playground.drop([module]);
  for (const input of fixtures(
    "guest-modules/converters/example/sample.yaml",
    "playground/examples/convert/connect.yaml",
  )) {
    expect(await sameConversion(playground, input, ["--module", module.name], [module])).toBe("converted");
  }
});

const joined = (...patterns: string[]) =>
  Buffer.from(
    fixtures(...patterns)
      .map(({ bytes }) => `${bytes}\n---\n`)
      .join(""),
  );
const example = (name: string) =>
  [
    joined(`playground/examples/policy/${name}.policies.yaml`),
    joined(`playground/examples/policy/${name}.topics.yaml`),
  ] as const;

test("our policy fixtures", async ({ playground }) => {
  await playground.tab("Policy");
  for (const name of ["teams", "conventions", "overstep", "owned", "exceptions", "users"])
    await sameVerdicts(playground, ...example(name));
  await sameVerdicts(playground, joined("examples/*policy.yaml"), joined("examples/*team*.yaml", "examples/try/*"));
  for (const { bytes } of fixtures(`${KEPT}/check/*`)) await sameVerdicts(playground, Buffer.alloc(0), bytes);
});

// A debug build of the binary takes minutes to compile the JavaScript and Python ones.
test("the Rust policy that `policy new` makes", async ({ playground }) => {
  const modules = fixtures(`${KEPT}/modules/rust.wasm`).map(({ bytes }) => ({ name: "policy.wasm", bytes }));
  await playground.example("Your own module");
  await playground.drop(modules);
  const { topics } = await sameVerdicts(playground, ...example("own-module"), modules);
  expect(topics).toMatchObject([{ verdict: "accepted" }, { verdict: "refused" }]);
});

test("a module that misbehaves, is pinned wrongly or lies in a ConfigMap", async ({ playground }) => {
  const module = built("unruly");
  const acts = [
    ...["behave", "sleep", "files", "environment", "entropy", "remember"].map((act) => ({ act })),
    ...["say", "fail", "name", "default"].map((act) => ({ act, text: `a\u001b[2J\u202e\n${"b".repeat(1200)}` })),
    { act: "name", text: "team-0.orders" },
    { act: "findings", n: 101 },
    { act: "hog", n: 100 },
    { act: "hog", n: 200 },
    { act: "log", n: 3, text: "hello" },
  ];
  const scenes = [
    ...acts.map((settings) => ({ source: "file:unruly.wasm", settings })),
    { source: "file:unruly.wasm", sha256: "0".repeat(64) },
    { source: "builtin:unruly" },
    { source: "configmap:modules/durability.wasm", settings: { minReplicas: 3 } },
  ].map((entry, n) => governed(`team-${n}`, entry));
  const binaryData = { "durability.wasm": built("durability").bytes.toString("base64") };
  const configMap = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "modules" }, binaryData });

  await playground.tab("Policy");
  await playground.drop([module]);
  const { topics } = await sameVerdicts(
    playground,
    Buffer.from(scenes.map(({ policies }) => policies).join("") + configMap),
    Buffer.from(scenes.map(({ topics }) => topics).join("")),
    [module],
  );
  expect(topics[0]).toMatchObject({ verdict: "accepted" });
  expect(topics.at(-1)).toMatchObject({ findings: [{ rule: "min-replicas" }] });
});
