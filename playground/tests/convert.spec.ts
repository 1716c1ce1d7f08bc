import { readFile } from "node:fs/promises";
import { expect, test } from "./playground.ts";

const topic = (version: string) =>
  `# größe 🙂\napiVersion: kafka.strimzi.io/${version} # kept\nkind: KafkaTopic\nmetadata: {name: a}\nspec: {}\n`;

test("the result follows the typing, and each change is listed", async ({ playground, page }) => {
  await expect(playground.status).toHaveText("Converted2 resources");
  await expect(page.getByLabel("Report", { exact: true })).toContainText("move spec.config.group.id to spec.groupId");
  await playground.paste("Your manifests", topic("v1beta2"));
  await page.keyboard.type("# typed");
  await playground.settled();
  expect(await playground.copied("copy-result")).toBe(`${topic("v1")}# typed`);
  await expect(page.locator(".cm-merge-b .cm-changedLine")).toHaveText(["apiVersion: kafka.strimzi.io/v1 # kept"]);

  await page.getByLabel("Convert to").selectOption("v1beta1");
  await expect(playground.editor("Result")).toContainText("kafka.strimzi.io/v1beta1 # kept");
});

test("a refusal is marked on its line, and one click applies its replacement", async ({ playground, page }) => {
  await playground.example("OAuth, refused with a replacement");
  await expect(playground.status).toContainText("Refused");
  await expect(page.locator(".cm-lintRange-error").first()).toContainText("authentication");
  await expect(playground.button("Download")).toBeDisabled();
  await playground.button("Apply suggestions").click();
  await expect(playground.status).toContainText("Converted");
  await expect(playground.editor("Result")).toContainText("sasl.mechanism: OAUTHBEARER");
});

test("a download has the name, byte order mark and line ends of the dropped file", async ({ playground, page }) => {
  const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const forms = [
    [(text: string) => text, "utf8"],
    [windows, "utf8"],
    [windows, "utf16le"],
  ] as const;
  for (const [saved, encoding] of forms) {
    await playground.drop([{ name: "topic.yaml", bytes: Buffer.from(saved(topic("v1beta2")), encoding) }]);
    const [download] = await Promise.all([page.waitForEvent("download"), playground.button("Download").click()]);
    expect(download.suggestedFilename()).toBe("topic.yaml");
    expect(await readFile(await download.path())).toEqual(Buffer.from(saved(topic("v1"))));
  }
});

test("several files become one stream, and undo brings back what they replaced", async ({ playground }) => {
  const bytes = Buffer.from(topic("v1beta2").trimEnd());
  await playground.drop(["a.yaml", "b.yaml"].map((name) => ({ name, bytes })));
  expect(await playground.copied("copy-result")).toBe(`---\n${topic("v1")}---\n${topic("v1")}`);
  await playground.editor("Your manifests").press("ControlOrMeta+z");
  await expect(playground.editor("Result")).toContainText("groupId: orders-connect");
});

test("bad input is named, and the text stays", async ({ playground, page }) => {
  await playground.drop([{ name: "latin.yaml", bytes: Buffer.from("a: 1\nb: \xe4\n", "latin1") }]);
  await expect(playground.toast).toContainText("latin.yaml: line 2 is not UTF-8");
  await playground.drop([{ name: "huge.yaml", bytes: Buffer.alloc((4 << 20) + 1, "#") }]);
  await expect(playground.toast).toContainText("limit of 4 MiB");
  await expect(playground.editor("Your manifests")).toContainText("orders-connect");

  await playground.paste("Your manifests", "a: 1\n b: [\n");
  await expect(page.locator("#convert-report .finding")).toContainText("syntax");
});

test("text that is nested too deeply is refused, and is not highlighted", async ({ playground }) => {
  const coloured = playground.editor("Your manifests").locator("span[class^=ͼ]");
  for (const level of ["[", "{a:\n", "- "]) {
    await playground.paste("Your manifests", `a:\n  ${level.repeat(5000)}`);
    await expect(playground.status).toContainText("Refused");
    await expect(coloured).toHaveCount(0);
  }
  await playground.paste("Your manifests", "a: 1");
  await expect(coloured.first()).toHaveText("a");
});
