// The site's own files do not arrive.

import type { Route } from "@playwright/test";
import { built, expect, governed, test, textFile } from "./playground.ts";

const ENGINE = /engine.*\.wasm$/;
const TRANSPILER = /bindgen.*\.wasm$/;
const WAYS = {
  fails: { answer: (route: Route) => route.abort(), words: "failed" },
  hangs: { answer: () => {}, words: "did not finish in 90 s" },
};

for (const [way, { answer, words }] of Object.entries(WAYS)) {
  test(`a download of the engine that ${way} says so, and can be tried again`, async ({
    playground,
    page,
    context,
  }) => {
    await page.clock.install();
    await context.route(ENGINE, answer);
    await Promise.all([context.waitForEvent("request", (request) => ENGINE.test(request.url())), page.reload()]);
    if (way === "hangs") await page.clock.fastForward("02:00");
    await expect(playground.report).toContainText(`The download of the playground's engine ${words}`);
    if (way === "fails") {
      await playground.drop([textFile("mine.yaml", "a: 1")]);
      await expect(playground.toast).toHaveText(/^The download of the playground's engine failed/);
    }
    await context.unroute(ENGINE);
    await playground.button("Try again").click();
    await expect(playground.status).toContainText("Converted");
  });

  test(`a download of the transpiler that ${way} is not blamed on the module`, async ({
    playground,
    page,
    context,
  }) => {
    await playground.check(governed("team-a", { source: "file:unruly.wasm", settings: { act: "behave" } }));
    await page.clock.install();
    await context.route(TRANSPILER, answer);
    const asked = context.waitForEvent("request", (request) => TRANSPILER.test(request.url()));
    const dropped = playground.drop([built("unruly")]);
    await asked;
    if (way === "hangs") await page.clock.fastForward("02:00");
    await dropped;
    await expect(playground.toast).toHaveText(new RegExp(`^The download of the playground's transpiler ${words}`));
    await context.unroute(TRANSPILER);
    await playground.drop([built("unruly")]);
    await expect(playground.status).toContainText("1 of 1 topic accepted");
  });
}

test("a page whose script does not arrive says so", async ({ playground, page }) => {
  await playground.page.route(/index.*\.js$/, (route) => route.abort());
  await page.reload();
  await expect(page.getByRole("main")).toContainText("has failed or hangs");
});
