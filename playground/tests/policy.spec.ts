import { expect, resource, test } from "./playground.ts";

test("the table gives names, config, verdicts and quota, and follows an edit", async ({ playground, page }) => {
  await playground.tab("Policy");
  const clicks = page.getByRole("row", { name: "team-a clicks" });
  await expect(clicks.getByRole("cell")).toHaveText([
    "team-a",
    "clicks",
    "team-a.clicks",
    "64 partitionsretention.ms=259200000 default",
    "refused",
    "1/5 topics6/16 partitions",
  ]);
  await expect(page.locator("#topics .cm-lintRange-error").first()).toContainText("partitions");

  await playground.button("topics, line 11").click();
  await page.keyboard.press("End");
  await page.keyboard.press("Backspace");
  await expect(clicks).toContainText("accepted2/5 topics12/16 partitions");
});

test("a policy's own fault is marked among the policies", async ({ playground, page }) => {
  await playground.example("A tenant oversteps");
  await playground.button("policies, line 34").click();
  await expect(playground.editor("Policies")).toBeFocused();
  await expect(page.locator("#policies .cm-lintRange-error").first()).toContainText("topicNamePrefix");
});

test("topics that name no namespace take the one that is typed", async ({ playground, page }) => {
  await playground.tab("Policy");
  await playground.paste("Topics", resource("KafkaTopic", "", "orders", {}));
  await expect(page.locator("#verdicts")).toContainText("no-namespace");
  await page.getByPlaceholder("Default namespace").fill("team-c");
  await expect(page.getByRole("row", { name: "team-c.orders" })).toContainText("accepted");
});

test("hundreds of topics each get fresh instances, and the table says what it leaves out", async ({
  playground,
  page,
}) => {
  await playground.tab("Policy");
  const topics = Array.from({ length: 400 }, (_, n) =>
    resource("KafkaTopic", `team-${n % 100}`, `t${n}`, { partitions: 1 }),
  );
  await playground.paste("Topics", topics.join(""));
  await expect(playground.status).toContainText("400 of 400 topics accepted");
  await expect(page.locator("#verdicts")).toContainText("And 100 more");
});
