import { createHash } from "node:crypto";
import { deflateSync, gzipSync } from "node:zlib";
import { startHost } from "./host.ts";
import { built, type Dropped, expect, oldResource, test } from "./playground.ts";

const fragmentOf = (json: string) => `#v1=${deflateSync(json).toString("base64url")}`;

test("the first result needs under 1.5 MB of compressed download", async ({ playground }) => {
  const downloaded = () => playground.served.reduce((sum, { body }) => sum + gzipSync(body ?? "").length, 0);
  await expect(playground.status).toContainText("Converted");
  const first = downloaded();
  await playground.tab("Policy");
  console.log(`gzipped: ${first} bytes for the first result, ${downloaded()} with the Policy tab`);
  expect(first).toBeLessThan(1_500_000);
  expect(downloaded()).toBeLessThan(1_700_000);

  const hasFetched = ({ bytes }: Dropped) =>
    playground.served.some(({ body }) => body && body.length > 9999 && bytes.includes(body));
  expect(hasFetched(built("durability"))).toBe(false);
  await playground.example("Naming and durability rules");
  expect(hasFetched(built("durability"))).toBe(true);
});

test("the digests are those of the committed components", async ({ playground, page }) => {
  await playground.button("Modules").click();
  const items = await page.getByRole("list", { name: "Built-in modules" }).getByRole("listitem").all();
  expect(items.length).toBeGreaterThanOrEqual(6);
  for (const item of items) {
    const { bytes } = built(await item.locator("strong").innerText());
    await expect(item.locator(".digest")).toHaveText(createHash("sha256").update(bytes).digest("hex"));
  }
});

test("neither the page nor its worker can reach another origin", async ({ playground, page }) => {
  const other = await startHost();
  const reach = (url: string) => fetch(url, { mode: "no-cors" }).then(Boolean, () => false);
  const places = [page, ...page.workers()];
  expect(places).toHaveLength(2);
  for (const place of places) {
    const evaluate = place.evaluate.bind(place) as (run: typeof reach, url: string) => Promise<boolean>;
    expect(await evaluate(reach, playground.page.url())).toBe(true);
    expect(await evaluate(reach, other.url)).toBe(false);
  }
  other.stop();
  expect(other.served).toEqual([]);
});

test("every example gives the result that its title promises", async ({ playground, page }) => {
  const expected = {
    "Kafka Connect to v1": "Converted",
    "OAuth, refused with a replacement": "Refused",
    "MirrorMaker 2, restructured": "Converted",
    "A Helm template": "Converted",
    "Back to Strimzi 0.48": "Converted",
    "Two teams, one cluster": "2 of 4",
    "Naming and durability rules": "2 of 3",
    "A tenant oversteps": "1 of 4",
    "Topics that exist already": "3 of 4",
    "An exception to a rule": "1 of 2",
    "Users, and a topic that is shared": "2 of 3 users and grants",
    "Your own module": "0 of 2",
  };
  await expect(page.locator("#examples optgroup option")).toHaveText(Object.keys(expected));
  for (const [title, status] of Object.entries(expected)) {
    await playground.example(title);
    await expect(playground.status).toContainText(status);
  }
});

test("a link brings back the text and the settings", async ({ playground, page }) => {
  await playground.example("Back to Strimzi 0.48");
  await playground.editor("Your manifests").press("ControlOrMeta+End");
  await page.keyboard.insertText("# größe 🙂");
  const link = await playground.copied("share");
  await page.goto("about:blank");
  await page.goto(link ?? "");
  await expect(playground.editor("Result")).toContainText("group.id: orders-connect");
  await expect(playground.editor("Result")).toContainText("# größe 🙂");
});

test("a link of the first release opens, and a bad one says what is wrong", async ({ playground, page }) => {
  const site = page.url();
  const good = fragmentOf('{"tool": "policy", "topics": "# from a link"}');
  await page.goto(site + good);
  await expect(playground.editor("Topics")).toHaveText("# from a link");
  await page.goto(
    site + fragmentOf('{"tool": "convert", "text": [{"name": "a.yaml", "text": "# a"}, {"name": "b.yaml"}]}'),
  );
  await expect(page.getByLabel("File of the manifests").getByRole("option")).toHaveText(["a.yaml", "b.yaml"]);
  await playground.tab("Policy");
  const bad: [string, string][] = [
    [good.slice(0, -9), "damaged"],
    [fragmentOf(" ".repeat(5 << 20)), "limit of 4 MiB"],
    [fragmentOf('{"tool": "convert", "text": 5}'), "damaged"],
  ];
  for (const [fragment, message] of bad) {
    await page.goto(site + fragment);
    await expect(playground.toast).toContainText(message);
  }
  await expect(playground.editor("Topics")).toHaveText("# from a link");
});

test("the theme follows the system until it is chosen", async ({ playground, page }) => {
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await playground.button("Dark theme").click();
  await page.reload();
  await playground.settled();
  expect(await background()).toBe(light);
});

test("the keyboard reaches both tools, and no editor traps it", async ({ playground, page }) => {
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("tab", { name: "Policy", selected: true })).toBeFocused();
  await playground.settled();
  await playground.editor("Topics").press("F8");
  await expect(page.locator(".cm-tooltip")).toContainText("64 partitions are over the limit");
  await page.keyboard.press("Tab");
  await expect(playground.button("Copy JSON verdicts")).toBeFocused();
});

test("a phone shows everything without scrolling sideways", async ({ playground, page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  const width = () => page.evaluate(() => document.documentElement.scrollWidth);
  await playground.button("Show result").click();
  await expect(playground.button("Download")).toBeInViewport({ ratio: 1 });
  expect(await width()).toBe(360);
  await playground.tab("Policy");
  const quota = page.locator(".meter").last();
  await quota.scrollIntoViewIfNeeded();
  await expect(quota).toBeInViewport({ ratio: 0.9 });
  expect(await width()).toBe(360);
});

test("a tablet shows every column of every example", async ({ playground, page }) => {
  for (const width of [760, 820, 1000]) {
    await page.setViewportSize({ width, height: 1100 });
    for (const title of await page.locator("#examples optgroup[label=Policy] option").allTextContents()) {
      await playground.example(title);
      const hidden = await playground.verdicts.evaluate((list) => list.scrollWidth - list.clientWidth);
      expect(hidden, `${title} at ${width}`).toBe(0);
    }
  }
});

test("all text on changed lines has a contrast of 4.5 to 1, in both themes", async ({ playground, page }) => {
  await playground.paste(
    "Your manifests",
    oldResource("KafkaConnect", '  config: {group.id: "a"} # why\n  tracing: {type: jaeger} # gone\n'),
  );
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const ratios = await page.locator(".cm-changedLine span").evaluateAll((spans) => {
      const canvas = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
      const luminance = (layers: string[]) => {
        for (const fillStyle of layers) Object.assign(canvas, { fillStyle }).fillRect(0, 0, 1, 1);
        const linear = (byte: number) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
        const [red = 0, green = 0, blue = 0] = Array.from(canvas.getImageData(0, 0, 1, 1).data, linear);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
      };
      const behind = (element: Element | null): string[] =>
        element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
      return spans.map((span) => {
        const [back, text] = [luminance(behind(span)), luminance([getComputedStyle(span).color])];
        return { text: span.textContent, ratio: Math.max(back / text, text / back) };
      });
    });
    expect(ratios.map(({ text }) => text)).toContain("# gone");
    expect(ratios.filter(({ ratio }) => ratio < 4.5)).toEqual([]);
  }
});
