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
  await playground.button("Default namespace").click();
  await page.keyboard.type("team-c");
  await expect(page.getByRole("row", { name: "team-c.orders" })).toContainText("accepted");
});

test("hundreds of topics each get fresh instances, and a refusal among them comes first", async ({
  playground,
  page,
}) => {
  await playground.tab("Policy");
  const topics = Array.from({ length: 400 }, (_, n) =>
    resource("KafkaTopic", `team-${n % 100}`, `t${n}`, { partitions: 1 }),
  );
  await playground.paste("Topics", topics.join("") + resource("KafkaTopic", "team-z", "last", { partitions: 99 }));
  await expect(playground.status).toContainText("400 of 401 topics accepted");
  const rows = page.locator("#verdicts tbody");
  await expect(rows.first()).toContainText("99 partitions are over the limit");
  await expect(page.locator("#verdicts")).toContainText("And 101 more");
  await playground.button("Show more").click();
  await expect(rows).toHaveCount(401);
});

const teams = (spec: object) => resource("KafkaTopicPolicy", "kafka", "teams", { namespaces: ["team-*"], ...spec });

test("a topic that no policy has judged is not called accepted", async ({ playground }) => {
  const limit = teams({ maxPartitions: 12 });
  const cases: [string, string, string][] = [
    [limit, "other", "no policy"],
    [limit.replace('"team-*"]', '"team-*"'), "team-a", "not certain"],
    [`${teams({}).replace('"teams"', '"all"')}${limit.replace("spec: {", "spec: {{")}`, "team-a", "not certain"],
  ];
  for (const [policies, namespace, standing] of cases) {
    await playground.check({ policies, topics: resource("KafkaTopic", namespace, "big", { partitions: 500 }) });
    await expect(playground.status).toContainText("0 of 1 topic accepted");
    await expect(playground.verdicts.locator(".badge")).toHaveText(standing);
  }
});

test("of two clusters' topics of one name, the refusal is under the refused one", async ({ playground }) => {
  const ofOther = (text: string) => text.replace("my-cluster", "other");
  const orders = resource("KafkaTopic", "team-a", "orders", { partitions: 6 });
  await playground.check({
    policies: teams({ maxPartitions: 3 }) + ofOther(teams({})),
    topics: orders + ofOther(orders),
  });
  await expect(playground.verdicts.locator("tbody")).toHaveText([
    /my-cluster.*refused.*over the limit of 3/,
    /other.*accepted–$/,
  ]);
});

test("advice points to the page's controls, and a repeated finding is shown once", async ({ playground, page }) => {
  const homeless = ["a", "b", "c"].map((name) => resource("KafkaTopic", "", name, { partitions: 1 }));
  await playground.check({ policies: teams({}), topics: homeless.join("") });
  await expect(page.getByText("has no namespace")).toHaveCount(1);

  const unlabelled = resource("KafkaTopic", "team-a", "a", {}).replace(',"strimzi.io/cluster-namespace":"kafka"', "");
  const cases: [string, string, string][] = [
    [teams({}), "# none", "Allow no topics"],
    [teams({}), unlabelled, "Cluster namespace"],
    [teams({}) + teams({}).replace('"namespace":"kafka"', '"namespace":"ops"'), unlabelled, "Operator namespace"],
  ];
  for (const [policies, topics, control] of cases) {
    await playground.check({ policies, topics });
    await expect(playground.verdicts).not.toContainText(/--[a-z]|[ (]-n\b/);
    await page.locator(".finding").getByRole("button", { name: control }).first().click();
    await expect(page.getByLabel(control)).toBeFocused();
  }
  await page.keyboard.type("ops");
  await expect(playground.verdicts).not.toContainText("say where the operator runs");
  await page.getByLabel("Watched namespaces").fill("team-b");
  await expect(playground.verdicts).toContainText("its namespace is not watched");
  await page.getByLabel("Cluster namespace").fill("No!");
  await expect(playground.verdicts).toContainText('Cluster namespace: "No!" is not a namespace name');

  await playground.example("Two teams, one cluster");
  await playground.paste("Topics", "# none");
  await page.getByLabel("Allow no topics").check();
  await expect(playground.status.locator(".badge")).toHaveText("1 warning");
});

test("a quota's refusal says what would fit and who came first, and leads to its rule", async ({
  playground,
  page,
}) => {
  await playground.tab("Policy");
  const topics = (partitions: number) =>
    resource("KafkaTopic", "team-a", "b", { partitions }) + resource("KafkaTopic", "team-a", "a", { partitions: 12 });
  await playground.paste("Topics", topics(5));
  await expect(playground.verdicts).toContainText("partitions: 4 would fit");
  await expect(playground.verdicts).toContainText("this one comes after team-a/a");
  await playground.button("policies, line 14").click();
  await page.keyboard.press("Shift+End");
  expect(await page.evaluate(() => String(getSelection()))).toBe("quota: {topics: 5, partitions: 16}");
  await playground.paste("Topics", topics(4));
  await expect(playground.status).toContainText("2 of 2 topics accepted");
});

test("the editors complete fields, config keys and a built-in's settings", async ({ playground, page }) => {
  const cases: [string, string, string, string][] = [
    ["Policies", "kind: KafkaTopicPolicy\nspec:\n  ", "maxPa", "maxPartitions: "],
    ["Policies", "kind: KafkaTopicPolicy\nspec:\n  allowedConfigs: [retention.ms, ", "clea", "cleanup.policy"],
    [
      "Policies",
      "kind: KafkaTopicPolicy\nspec:\n  modules:\n  - name: a\n    source: ",
      "builtin:du",
      "builtin:durability",
    ],
    [
      "Policies",
      "kind: KafkaTopicPolicy\nspec:\n  modules:\n  - source: builtin:durability\n    settings: {",
      "spa",
      "spareReplicas: ",
    ],
    ["Topics", "kind: KafkaTopic\nspec:\n  partitions: 1\n  config:\n    ", "min.ins", "min.insync.replicas: "],
    ["Your manifests", "kind: KafkaTopic\nspec: {replicas: 1, ", "topicN", "topicName: "],
  ];
  for (const [editor, before, start, whole] of cases) {
    await playground.tab(editor === "Your manifests" ? "Convert" : "Policy");
    await playground.paste(editor, before + start);
    const option = page.getByRole("option", { name: whole.replace(": ", ""), exact: true });
    // The words are fetched when an editor first has the focus.
    await expect(async () => {
      await page.keyboard.press("Control+Space");
      await option.click({ timeout: 2000 });
    }).toPass();
    expect(await playground.editor(editor).locator(".cm-line").last().textContent()).toBe(
      (before + whole).split("\n").at(-1),
    );
  }
});

test("users and grants get verdicts, and a grant lets a rule in", async ({ playground, page }) => {
  await playground.example("Users, and a topic that is shared");
  await expect(playground.verdicts).not.toContainText("--users");
  const indexer = playground.verdicts.locator("tbody").filter({ hasText: "indexer" });
  const acls = indexer.locator('[data-column="Effective config"]');
  await expect(playground.verdicts.locator("tbody").first()).toContainText("search.indexer");
  await expect(indexer).toContainText(/refused.*payments.refunds/);
  await expect(acls).toContainText("payments.orders");
  await expect(acls).not.toContainText("payments.refunds");

  await playground.editor("Topics").getByText("# add payments.refunds").click();
  for (const key of ["End", "Shift+Home"]) await page.keyboard.press(key);
  await page.keyboard.insertText("topics: [payments.orders, payments.refunds]");
  await expect(playground.status).toContainText("1 of 1 topic and 3 of 3 users and grants accepted");
  await expect(acls).toContainText("payments.refunds");
});
