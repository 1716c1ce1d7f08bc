import { expect, oldResource, test } from "./playground.ts";

const topic = (version: string) =>
  `# größe 🙂\napiVersion: kafka.strimzi.io/${version} # kept\nkind: KafkaTopic\nmetadata: {name: a}\nspec: {}\n`;

test("the result follows the typing, and each change is listed", async ({ playground, page }) => {
  await expect(playground.status).toHaveText("Converted2 resources to v1");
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
  await page.locator(".suggestion").getByRole("button", { name: "Apply suggestions" }).click();
  await expect(playground.status).toContainText("Converted");
  await expect(playground.editor("Result")).toContainText("sasl.mechanism: OAUTHBEARER");
});

test("a download has the name, byte order mark and line ends of the dropped file", async ({ playground }) => {
  const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const forms = [
    [(text: string) => text, "utf8"],
    [windows, "utf8"],
    [windows, "utf16le"],
  ] as const;
  for (const [saved, encoding] of forms) {
    await playground.drop([{ name: "topic.yaml", bytes: Buffer.from(saved(topic("v1beta2")), encoding) }]);
    expect(await playground.download()).toEqual({ name: "topic.yaml", bytes: Buffer.from(saved(topic("v1"))) });
  }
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

test("each change has its value and its reason", async ({ playground }) => {
  const change = (words: string) => playground.report.getByRole("listitem").filter({ hasText: words });
  await expect(change("move spec.config.group.id")).toContainText('"orders-connect"');
  await expect(change("set spec.state")).toContainText('to "paused"v1 has state in place of pause');
  await expect(change("remove spec.tracing")).toContainText('which was {"type":"jaeger"}v1 has no Jaeger');
  await playground.paste("Your manifests", oldResource("KafkaBridge", "  bootstrapServers: b\n"));
  await expect(change("set spec.replicas")).toContainText("to 1v1 requires it");
});

test("a replacement is merged into the editor, and is not done while a decision is open", async ({
  playground,
  page,
}) => {
  const listeners = "    listeners: [{name: plain, port: 9092}] # kept\n";
  const opa = "    authorization:\n      type: opa\n      url: http://opa\n";
  await playground.paste("Your manifests", oldResource("Kafka", `  kafka:\n${listeners}${opa}`));
  await expect(page.getByRole("button", { name: /^Copy (replacement|these)/ })).toHaveCount(0);
  await playground.button("Merge into the editor").click();
  await expect(playground.status).toContainText("Finish by hand");
  await expect(playground.editor("Your manifests")).toContainText("# TO DECIDE: Strimzi 1.0's images do not hold");

  // The cursor is on that comment.
  await page.keyboard.press("ControlOrMeta+Shift+k");
  await expect(playground.status).toHaveText("Converted1 resource to v1");
  const result = await playground.copied("copy-result");
  for (const part of [listeners, "      type: custom\n", "opa.authorizer.url: "]) expect(result).toContain(part);
  expect(result?.match(/^ *(spec|kafka|authorization|url|type: opa):?$/gm)).toEqual([
    "spec:",
    "  kafka:",
    "    authorization:",
  ]);
});

test("a replacement for another resource is not offered in place of the field", async ({ playground }) => {
  await playground.paste("Your manifests", oldResource("Kafka", "  kafka:\n    replicas: 3\n"));
  await expect(playground.report).toContainText("This belongs in a KafkaNodePool");
  await expect(playground.button("Merge into the editor")).toHaveCount(0);
  await expect(playground.report).not.toContainText("--option");
  await playground.button("Node pools are elsewhere").click();
  await playground.page.keyboard.press("Space");
  await expect(playground.status).toContainText("Converted");
});

test("only a finished manifest gets an all-clear, and the others say what was found", async ({ playground, page }) => {
  const cases: [string, string, string][] = [
    [" ", "No input", "to convert them to v1"],
    ["hello world", "No resource found", "needs an apiVersion and a kind"],
    ["apiVersion: apps/v1\nkind: Deployment", "No resource that can be converted", "1 Deployment apps/v1"],
    [topic("v1beta2").replace("strimzi.io", "strimzi.oi"), "Finish by hand", "did you mean kafka.strimzi.io?"],
  ];
  const allClear = playground.status.locator(".good");
  for (const [text, status, found] of cases) {
    await playground.paste("Your manifests", text);
    await expect(playground.status).toContainText(status);
    await expect(playground.report).toContainText(found);
    await expect(allClear).toHaveCount(0);
  }
  await playground.paste("Your manifests", topic("v1"));
  await expect(allClear).toHaveText("Already v1");

  await playground.example("Back to Strimzi 0.48");
  await playground.paste("Your manifests", topic("v1beta2"));
  await expect(playground.status.locator(".warning")).toHaveText("Already v1beta2, as in Strimzi 0.48");
  await playground.button("Convert to v1 instead").click();
  await expect(playground.status).toHaveText("Converted1 resource to v1");
  await expect(page.getByLabel("Convert to")).toHaveValue("");
});

test("a template that is left lists no changes, and its steps keep the pause", async ({ playground }) => {
  await playground.paste("Your manifests", oldResource("KafkaConnector", "  pause: {{ .Values.paused }}\n"));
  await expect(playground.status).toContainText("Finish by hand");
  await expect(playground.report.getByRole("heading", { level: 3 })).toHaveText([
    "Needs your decision",
    "Left as it was",
    "Found",
  ]);
  await expect(playground.report.locator(".verb")).toHaveCount(0);
  await expect(playground.report).toContainText('set spec.state to "paused where {{ .Values.paused }} is true');
  await expect(playground.report).not.toContainText("remove spec.pause");
});

test("a finding that comes again is shown once, with each of its lines", async ({ playground }) => {
  const bridge = oldResource("KafkaBridge", "  bootstrapServers: b\n  tracing: {type: jaeger}\n");
  await playground.paste("Your manifests", [bridge, bridge, bridge].join("---\n"));
  await expect(playground.report.locator(".finding").getByRole("button")).toHaveText(["line 7", "line 15", "line 23"]);
  await expect(playground.report.locator(".finding")).toHaveCount(1);
});
