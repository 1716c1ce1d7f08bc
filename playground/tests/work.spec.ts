// Nothing that somebody typed is lost, and no old result passes for a new one.

import { built, expect, governed, oldResource, Playground, test, textFile } from "./playground.ts";

const topic = (name: string) => oldResource("KafkaTopic", "  partitions: 1\n", name);
const saved = (playground: Playground) =>
  expect(playground.page.locator("#kept")).toHaveAttribute("data-state", "saved");

test("a reload keeps both tabs, with settings, names and modules, until they are cleared", async ({
  playground,
  page,
}) => {
  await playground.drop([textFile("mine.yaml", topic("mine").replaceAll("\n", "\r\n"))]);
  await page.getByLabel("Convert to").selectOption("v1beta1");
  await page.getByLabel("Treat as a patch").check();
  await playground.check(governed("team-a", { source: "file:policy.wasm", settings: { act: "behave" } }));
  await playground.drop([built("unruly")]);
  await page.getByLabel("Operator namespace").fill("kafka");
  await saved(playground);

  await playground.reload();
  await expect(playground.status).toHaveText("1 of 1 topic acceptedunder 1 policy");
  await expect(page.getByLabel("Operator namespace")).toHaveValue("kafka");
  await playground.tab("Convert");
  await expect(page.getByLabel("Treat as a patch")).toBeChecked();
  const result = topic("mine").replace("v1beta2", "v1beta1").replaceAll("\n", "\r\n");
  expect(await playground.download()).toEqual(textFile("mine.yaml", result));

  await playground.button("Clear it").click();
  await expect(playground.toast).toContainText("cleared");
  await playground.reload();
  await expect(playground.status).toHaveText("Converted2 resources to v1");
  await playground.tab("Policy");
  await expect(playground.status).toContainText("2 of 4");
  await expect(playground.button("Modules")).toBeVisible();
});

// A frozen sample.
test("work that an earlier release kept opens", async ({ playground, page }) => {
  const text = [{ name: "kept.yaml", text: topic("kept"), bom: false, crlf: true }];
  const options = { target: "v1beta1", applySuggestions: false, patch: false, poolsElsewhere: false };
  const scene = { tool: "convert", text, ...options };
  await playground.settled();
  await page.evaluate(
    (entries) =>
      new Promise((resolve) => {
        const opening = indexedDB.open("topickeeper-playground");
        opening.onsuccess = () => {
          const transaction = opening.result.transaction("work", "readwrite");
          for (const [key, value] of Object.entries(entries)) transaction.objectStore("work").put(value, key);
          transaction.oncomplete = () => resolve(undefined);
        };
      }),
    { windows: ["earlier"], "earlier/scenes": [scene], "earlier/modules": [] },
  );
  await playground.reload();
  const result = topic("kept").replace("v1beta2", "v1beta1").replaceAll("\n", "\r\n");
  expect(await playground.download()).toEqual(textFile("kept.yaml", result));
});

test("a reload after Copy link keeps the edits that came later", async ({ playground }) => {
  await playground.paste("Your manifests", topic("older"));
  await playground.copied("share");
  await playground.paste("Your manifests", topic("newer"));
  await saved(playground);
  await playground.reload();
  await expect(playground.editor("Your manifests")).toContainText("newer");
});

test("looking at a link overwrites nothing, and undo leaves it", async ({ playground, page }) => {
  const [site, link] = [page.url(), await playground.copied("share")];
  await playground.paste("Your manifests", topic("mine"));
  await saved(playground);
  for (const way of ["leaving", "undo"]) {
    await page.goto("about:blank");
    await page.goto(link ?? "");
    await expect(playground.toast).toContainText("from the link");
    await expect(playground.editor("Your manifests")).toContainText("orders-connect");
    await (way === "undo" ? playground.editor("Your manifests").press("ControlOrMeta+z") : page.goto(site));
    await expect(playground.editor("Your manifests")).toContainText("mine");
  }
});

test("a new window starts from the newest work, and two do not overwrite each other", async ({
  playground,
  context,
}) => {
  await playground.paste("Your manifests", topic("first"));
  await saved(playground);
  const other = new Playground(await context.newPage(), []);
  await other.page.goto(playground.page.url());
  await expect(other.editor("Your manifests")).toContainText("first");
  await other.paste("Your manifests", topic("second"));
  await saved(other);
  await playground.reload();
  await expect(playground.editor("Your manifests")).toContainText("first");
});

test("a browser that keeps nothing is told so, and works", async ({ playground, page }) => {
  await page.addInitScript(() => {
    IDBFactory.prototype.open = () => {
      throw new DOMException("denied", "SecurityError");
    };
  });
  await playground.reload();
  await playground.paste("Your manifests", topic("a"));
  await expect(playground.status).toContainText("Converted");
  await expect(page.locator("#kept")).toContainText("a reload loses it");
});

test("a text file that is given as a component is refused, and the editors stay", async ({ playground, page }) => {
  await playground.tab("Policy");
  await playground.button("Modules").click();
  const alert = page.getByRole("dialog").getByRole("alert");
  await playground.choose("Choose a component", [textFile("chosen.txt", "notes")]);
  await expect(alert).toContainText("chosen.txt is not a component");
  await playground.drop([textFile("dropped.yaml", "notes")], ".dropzone");
  await expect(alert).toContainText("dropped.yaml is not a component");
  await playground.button("Close").click();
  await expect(playground.status).toContainText("2 of 4 topics acceptedunder 1 policy");
});

test("undo brings back a file with its name", async ({ playground }) => {
  for (const name of ["a", "b"]) await playground.drop([textFile(`${name}.yaml`, topic(`of-${name}`))]);
  for (const [keys, name] of [
    ["ControlOrMeta+z", "a"],
    ["ControlOrMeta+y", "b"],
  ] as const) {
    await playground.editor("Your manifests").press(keys);
    expect(await playground.download()).toEqual(textFile(`${name}.yaml`, topic(`of-${name}`).replace("v1beta2", "v1")));
  }
});

test("an old result cannot be copied or downloaded while a new one is made", async ({ playground }) => {
  const cases = [
    ["Convert", "Your manifests", ["copy-result", "download", "copy-report"]],
    ["Policy", "Topics", ["copy-verdicts"]],
  ] as const;
  for (const [tab, editor, buttons] of cases) {
    await playground.tab(tab);
    // One step of the page, so no result can come in between.
    const usable = await playground.editor(editor).evaluate((content, ids) => {
      const usable = () => ids.filter((id) => !document.getElementById(id)?.hasAttribute("disabled"));
      const [before, clipboardData] = [usable(), new DataTransfer()];
      clipboardData.setData("text/plain", "# new\n");
      content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
      return [before, usable()];
    }, buttons);
    expect(usable).toEqual([buttons, []]);
  }
});
