// Large inputs.

import { boundedDiff } from "../src/ui/diff.ts";
import { expect, oldResource, test, textFile } from "./playground.ts";

const topics = (count: number) =>
  Array.from({ length: count }, (_, n) =>
    oldResource("KafkaTopic", "  partitions: 3\n  replicas: 3\n", `topic-${n}`),
  ).join("---\n");

test("2,000 topics that look alike get an exact diff, down to the last", async ({ playground, page }) => {
  await playground.drop([textFile("topics.yaml", topics(2000))]);
  await expect(playground.status).toHaveText("Converted2,000 resources to v1");
  await playground.editor("Your manifests").press("ControlOrMeta+End");
  await page.keyboard.type("# typed");
  await expect(playground.editor("Result")).toContainText("# typed");
  await expect(playground.editor("Result")).toContainText("topic-1999");
  // A diff that gives up marks all of the rest.
  const changed = await page.locator(".cm-merge-b .cm-changedLine").allTextContents();
  expect(new Set(changed)).toEqual(new Set(["apiVersion: kafka.strimzi.io/v1"]));
});

test("the diff of 4 MiB is right, also of texts that have nothing in common", () => {
  const old = topics(32_000);
  const cases: [string, number | undefined][] = [
    [old.replaceAll("v1beta2", "v1"), 32_000],
    [old.replaceAll("  replicas: 3\n", "").replace("topic-9\n", `topic-9\n${"  more: 🙂\n".repeat(500)}`), undefined],
    [old.toUpperCase().replaceAll("---", "==="), 1],
    ["", 1],
  ];
  for (const [text, count] of cases) {
    const changes = boundedDiff(old, text);
    const pieces = changes.map(
      ({ fromA, fromB, toB }, n) => old.slice(changes[n - 1]?.toA ?? 0, fromA) + text.slice(fromB, toB),
    );
    expect(pieces.join("") + old.slice(changes.at(-1)?.toA) === text).toBe(true);
    if (count) expect(changes).toHaveLength(count);
  }
});

test("the page works while 4 MiB are converted, and that can be stopped", async ({ playground, page }) => {
  await playground.choose("Open manifests", [textFile("topics.yaml", topics(32_000))]);
  await expect(page.locator("#progress")).toContainText("Still working");
  await playground.button("Modules").click();
  await playground.button("Close").click();
  await playground.button("Stop").click();
  await expect(playground.report).toContainText("It was stopped");
  await playground.example("A Helm template");
  await expect(playground.status).toContainText("Converted");
});
