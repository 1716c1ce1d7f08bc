// Several files, and folders.

import { readFileSync } from "node:fs";
import { strFromU8, unzipSync } from "fflate";
import { cli } from "./cli.ts";
import { expect, folderOf, oldResource, resource, test, textFile } from "./playground.ts";

const BASE = oldResource("KafkaConnect", "  bootstrapServers: b\n  replicas: 5\n  config:\n    group.id: base\n");
const PATCH = oldResource("KafkaConnect", "  bootstrapServers: live\n");
const REPOSITORY = {
  "base/connect.yaml": BASE,
  "base/kustomization.yaml": "resources: [connect.yaml]\n",
  "live/kustomization.yaml": "resources: [../base]\npatches:\n  - path: patches/servers.yaml\n",
  "live/patches/servers.yaml": PATCH,
  "node_modules/other/broken.yaml": "kafka.strimzi.io: [",
  "values.yaml": "a: [\n",
};
const converted = (text: string) => text.replace("v1beta2", "v1");

test("a patch that is opened with its kustomization gets no defaults", async ({ playground, page }) => {
  const kustomization = textFile("kustomization.yaml", REPOSITORY["live/kustomization.yaml"]);
  await playground.choose("Open manifests", [kustomization, textFile("servers.yaml", PATCH)]);
  const files = page.getByRole("list", { name: "Files" }).getByRole("listitem");
  await expect(files).toHaveText(["servers.yamlpatchConverted", "kustomization.yamlUnchanged"]);
  await page.getByLabel("File of the manifests").selectOption("servers.yaml");
  expect(await playground.download()).toEqual(textFile("servers.yaml", converted(PATCH)));
});

for (const way of ["dropped", "chosen"]) {
  test(`a ${way} folder is converted as the command converts it`, async ({ playground }) => {
    const folder = folderOf(REPOSITORY);
    await (way === "dropped"
      ? playground.dropFolder(folder, "#diff")
      : playground.choose("Open a folder of manifests", folder));
    await expect(playground.report).toContainText("repo/live/patches/servers.yaml");
    const { files } = JSON.parse(await cli(["convert-file", "--in-place", "--report", "-", "repo"], []));
    expect(JSON.parse((await playground.copied("copy-report")) ?? "")).toEqual(files);

    const zipped = Object.entries(unzipSync((await playground.download("Download all files")).bytes));
    expect(zipped).toHaveLength(5);
    for (const [name, bytes] of zipped)
      expect(strFromU8(bytes)).toBe(readFileSync(test.info().outputPath(name), "utf8"));
    expect(readFileSync(`${folder}/live/patches/servers.yaml`, "utf8")).toBe(converted(PATCH));
  });
}

test("each file keeps its edits, and a finding leads to its own file", async ({ playground, page }) => {
  await playground.drop([textFile("a.yaml", BASE), textFile("a.yaml", "a: 1\nb: [\n")]);
  await playground.editor("Your manifests").press("ControlOrMeta+End");
  await page.keyboard.insertText("# edited");
  await playground.settled();
  await playground.report.getByRole("button", { name: /^a \(2\).yaml:/ }).click();
  await expect(playground.editor("Your manifests")).toHaveText("a: 1b: [");
  await expect(playground.button("Download")).toBeDisabled();
  await expect(playground.button("Download all files")).toBeDisabled();
  await playground.button("Close this file").click();
  await expect(playground.status).toContainText("Converted");
  expect(await playground.copied("copy-result")).toContain("# edited");
});

test("a folder of topics is checked with its kustomizations, as the command checks it", async ({ playground }) => {
  const folder = folderOf({
    "base/kustomization.yaml": "resources: [orders.yaml]\n",
    "base/orders.yaml": resource("KafkaTopic", "", "orders", { partitions: 6 }),
    "a/kustomization.yaml": "namespace: team-a\nresources: [../base]\n",
    "b/kustomization.yaml": "namespace: team-b\nresources: [../base]\n",
    "policy.yaml": resource("KafkaTopicPolicy", "kafka", "a", { namespaces: ["team-a"], maxPartitions: 3 }),
  });
  await playground.check({ policies: " ", topics: " " });
  await playground.dropFolder(folder, "#topics");
  const rows = playground.verdicts.locator("tbody");
  await expect(rows).toHaveText([/^team-a.*refused.*over the limit of 3/, /^team-b(?!.*over the limit).*no policy/]);
  const printed = JSON.parse(await cli(["check", "-o", "json", "repo"], []));
  expect(JSON.parse((await playground.copied("copy-verdicts")) ?? "")).toEqual(printed);
});

test("a refusal that two environments share is shown for both", async ({ playground }) => {
  const overlay = "resources: [../base]\n";
  const folder = folderOf({
    "base/kustomization.yaml": "resources: [orders.yaml]\n",
    "base/orders.yaml": resource("KafkaTopic", "team-a", "orders", { partitions: 64 }),
    "live/kustomization.yaml": overlay,
    "staging/kustomization.yaml": overlay,
  });
  await playground.tab("Policy");
  await playground.choose("Open a folder of topics", folder);
  await expect(playground.verdicts.locator("tbody")).toHaveText([/refused.*over the limit/, /refused.*max-partitions/]);
});
