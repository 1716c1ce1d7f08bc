import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { fixtures, KEPT } from "./cli.ts";
import { built, expect, governed, REPOSITORY, resource, test } from "./playground.ts";

const unruly = (settings: object) => governed("team-a", { source: "file:unruly.wasm", settings });

test("a dropped policy is put to use, and only then is the transpiler fetched", async ({ playground, page }) => {
  const hasTranspiler = () => playground.served.some(({ request }) => request.includes("bindgen"));
  await playground.tab("Policy");
  expect(hasTranspiler()).toBe(false);
  await playground.drop([{ ...built("unruly"), name: "my policy (1).wasm" }]);
  expect(hasTranspiler()).toBe(true);
  await expect(playground.editor("Policies")).toContainText("source: file:my-policy-1-.wasm");
  await expect(page.locator("#verdicts")).toContainText("refuses its settings");

  await playground.button("Modules (1)").click();
  await playground.button("Remove my-policy-1-.wasm").click();
  await expect(page.locator("#verdicts")).toContainText("drop my-policy-1-.wasm onto this page");
});

for (const language of ["rust", "js", "python"]) {
  test(`the ${language} policy that \`policy new\` makes names one topic and refuses the other`, async ({
    playground,
    page,
  }) => {
    await playground.example("Your own module");
    await playground.drop(
      fixtures(`${KEPT}/modules/${language}.wasm`).map(({ bytes }) => ({ name: "policy.wasm", bytes })),
    );
    await expect(playground.status).toContainText("1 of 2 topics accepted");
    await expect(page.getByRole("row", { name: "team-a.payments.orders" })).toContainText("accepted");
    await expect(page.locator("#verdicts .finding")).toContainText("payments or search");
  });
}

test("an endless loop ends in a message, and the page works meanwhile and after", async ({ playground, page }) => {
  await playground.check(unruly({ act: "loop" }));
  const stopped = playground.drop([built("unruly")]);
  await playground.button("Modules (1)").click();
  await playground.button("Close").click();
  await stopped;
  await expect(page.locator("#verdicts")).toContainText("ran for more than 5 s and was stopped");

  await playground.paste("Policies", unruly({ act: "behave" }).policies);
  await expect(playground.status).toContainText("1 of 1 topic accepted");
});

test("a crash is explained, and markup from a module or a manifest stays text", async ({ playground, page }) => {
  const markup = "<img src=x><b>bold</b>";
  await playground.check(unruly({ act: "trap", text: markup }));
  await playground.drop([built("unruly")]);
  await expect(page.locator("#verdicts")).toContainText(`instruction executed; its log ends: ${markup}`);
  await page.locator("#topics .cm-lint-marker").hover();
  await expect(page.locator(".cm-tooltip")).toContainText(markup);

  await playground.paste("Policies", unruly({ act: "recurse", n: 10_000_000 }).policies);
  await expect(page.locator("#verdicts")).toContainText("call stack");

  await playground.tab("Convert");
  await playground.paste(
    "Your manifests",
    `{apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaTopic, metadata: {name: "${markup}"}, spec: {}}`,
  );
  await expect(page.locator("#convert-report")).toContainText(markup);
  await expect(page.locator("main img[src], main b:text('bold')")).toHaveCount(0);
});

test("a dropped file stands in for the registry's module of the same digest", async ({ playground, page }) => {
  const sha256 = createHash("sha256").update(built("unruly").bytes).digest("hex");
  await playground.check(
    governed("team-a", { source: "oci://registry.example/a:1", sha256, settings: { act: "behave" } }),
  );
  await expect(page.locator("#verdicts")).toContainText("is not pulled by the playground");
  await playground.drop([built("unruly")]);
  await expect(playground.status).toHaveText("1 of 1 topic acceptedunder 1 policy");
});

test("what is not a usable component is refused by name", async ({ playground }) => {
  const cases: [Buffer, string][] = [
    [Buffer.from("text"), "is not a component"],
    [Buffer.from("0061736d01000000", "hex"), "is a core WebAssembly module"],
    [Buffer.from("0061736d0d000100", "hex"), "exports neither"],
    [gzipSync("text"), "is not a component"],
    [gzipSync(built("unruly").bytes).subarray(0, 5000), "is a gzip file that is truncated"],
    [gzipSync(Buffer.alloc(65 << 20)), "is larger than the limit of 64 MiB"],
    [built("unruly").bytes.subarray(0, 5000), "is truncated or damaged"],
  ];
  for (const [bytes, message] of cases) {
    await playground.drop([{ name: "bad.wasm", bytes }]);
    await expect(playground.toast).toContainText(`bad.wasm ${message}`);
  }
});

test("the policy that is added for a module leaves the others in force", async ({ playground }) => {
  const manual = readFileSync(`${REPOSITORY}/docs/reference/built-in-policies.md`, "utf8");
  const topics = ["a", "b", "c"].map((name) => resource("KafkaTopic", "team-a", name, { partitions: 1 }));
  await playground.check({ policies: /```yaml\n(.*?)```/s.exec(manual)?.[1] ?? "", topics: topics.join("") });
  await expect(playground.status).toContainText("0 of 3 topics acceptedunder 1 policy");
  await playground.drop([built("standard")]);
  await expect(playground.toast).toContainText("a policy that uses it was added");
  await expect(playground.status).toContainText("0 of 3 topics acceptedunder 2 policies");
  await expect(playground.verdicts).toContainText("name-template");
  await expect(playground.verdicts).not.toContainText(/invalid-policy|operator-namespace/);
});

test("a gzipped module under another name stands in for the one that a policy lacks", async ({ playground }) => {
  await playground.check(governed("team-a", { source: "file:policy.wasm", settings: { act: "behave" } }));
  await playground.drop([{ name: "naming.wasm.gz", bytes: gzipSync(built("unruly").bytes) }]);
  await expect(playground.toast).toContainText("stands in for file:policy.wasm");
  await expect(playground.status).toHaveText("1 of 1 topic acceptedunder 1 policy");

  await playground.drop([{ ...built("durability"), name: "naming.wasm.gz" }]);
  await expect(playground.status).toContainText("0 of 1 topic acceptedunder 1 policy");
  await expect(playground.verdicts).toContainText("refuses its settings");
});

test("a module that loops for one tenant is blamed for that one alone", async ({ playground }) => {
  const [looping, behaving] = [
    unruly({ act: "loop" }),
    governed("team-b", { source: "file:unruly.wasm", settings: { act: "behave" } }),
  ];
  const more = ["p", "q"].map((name) => resource("KafkaTopic", "team-a", name, { partitions: 1 })).join("");
  await playground.check({
    policies: looping.policies + behaving.policies,
    topics: looping.topics + more + behaving.topics,
  });
  await playground.drop([built("unruly")]);
  await expect(playground.verdicts.locator("tbody")).toHaveText([
    /^team-aorders.*refused.*endless loop/,
    /^team-ap.*refused.*as for team-a\/orders above/,
    /^team-aq.*refused.*was not asked/,
    /^team-borders.*accepted–$/,
  ]);
});

test("each built-in says what it is for, and leads to its part of the manual", async ({
  playground,
  page,
  context,
}) => {
  await playground.button("Modules").click();
  const items = page.getByRole("list", { name: "Built-in modules" }).getByRole("listitem");
  const durability = items.filter({ hasText: "Demands enough replicas" });
  await durability.getByText("Settings").click();
  await expect(durability.getByRole("term")).toHaveText(["minReplicas", "minInsyncReplicas", "spareReplicas"]);
  await expect(items.getByRole("link")).toHaveCount(await items.count());
  const [manual] = await Promise.all([context.waitForEvent("page"), durability.getByRole("link").click()]);
  await expect(manual.locator(":target")).toHaveText("durability");
  await manual.getByRole("link", { name: "your own" }).click();
  await expect(manual.getByRole("heading", { level: 1 })).toHaveText("Writing a policy module");
});
