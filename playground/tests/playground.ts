// The page as a visitor uses it.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import { type Served, startHost } from "./host.ts";

export { expect };

export const REPOSITORY = join(import.meta.dirname, "../..");

export interface Dropped {
  name: string;
  bytes: Buffer;
}

export function fileAt(path: string, name = basename(path)): Dropped {
  return { name, bytes: readFileSync(path) };
}

export function textFile(name: string, text: string): Dropped {
  return { name, bytes: Buffer.from(text) };
}

/** Writes a folder named `repo`, and gives its path. */
export function folderOf(files: Record<string, string>): string {
  const folder = test.info().outputPath("repo");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export function oldResource(kind: string, spec: string, name = "a"): string {
  return `apiVersion: kafka.strimzi.io/v1beta2\nkind: ${kind}\nmetadata:\n  name: ${name}\nspec:\n${spec}`;
}

export function built(name: string): Dropped {
  return fileAt(join(REPOSITORY, `guest-modules/built/${name}.wasm`));
}

export function resource(kind: string, namespace: string, name: string, spec: object): string {
  const labels = { "strimzi.io/cluster": "my-cluster", "strimzi.io/cluster-namespace": "kafka" };
  const metadata = JSON.stringify({ namespace, name, labels });
  return `apiVersion: kafka.strimzi.io/v1\nkind: ${kind}\nmetadata: ${metadata}\nspec: ${JSON.stringify(spec)}\n---\n`;
}

/** A platform policy with one module for a namespace, and a topic in that namespace. */
export function governed(namespace: string, module: object) {
  const spec = { namespaces: [namespace], modules: [{ name: "own", ...module }] };
  return {
    policies: resource("KafkaTopicPolicy", "kafka", namespace, spec),
    topics: resource("KafkaTopic", namespace, "orders", { partitions: 1 }),
  };
}

export class Playground {
  readonly page: Page;
  readonly served: Served[];

  constructor(page: Page, served: Served[]) {
    this.page = page;
    this.served = served;
  }

  async settled(): Promise<void> {
    await this.page.waitForFunction(
      () => document.querySelector("[role=tabpanel]:not([hidden])")?.ariaBusy === "false",
    );
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  editor(name: string) {
    return this.page.getByRole("textbox", { name, exact: true });
  }

  get status() {
    return this.page.getByRole("status");
  }

  get report() {
    return this.page.locator("#convert-report");
  }

  get verdicts() {
    return this.page.locator("#verdicts");
  }

  get toast() {
    return this.page.locator("#toast");
  }

  async tab(name: string): Promise<void> {
    await this.page.getByRole("tab", { name }).click();
    await this.settled();
  }

  async example(label: string): Promise<void> {
    await this.page.getByLabel("Examples").selectOption({ label });
    await this.settled();
  }

  /** Pastes over everything in an editor. */
  async paste(editor: string, text: string): Promise<void> {
    await this.editor(editor).press("ControlOrMeta+a");
    await this.editor(editor).evaluate((content, text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }, text);
    await this.settled();
  }

  async check({ policies, topics }: { policies: string; topics: string }): Promise<void> {
    await this.tab("Policy");
    await this.paste("Policies", policies);
    await this.paste("Topics", topics);
  }

  /** Drops files while their tool is showing, and waits for the new result or for a complaint. */
  async drop(files: Dropped[], onto = "body"): Promise<void> {
    const encoded = files.map(({ name, bytes }) => ({ name, base64: bytes.toString("base64") }));
    await this.page.evaluate(
      ({ encoded, onto }) =>
        new Promise<void>((resolve) => {
          const dataTransfer = new DataTransfer();
          for (const { name, base64 } of encoded) {
            dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
          }
          const isModule = encoded.some(({ name }) => name.includes(".wasm"));
          const observer = new MutationObserver((changes) => {
            const isResult = ({ target }: MutationRecord) =>
              !isModule && (target as Element).matches("[aria-busy=false]:not([hidden])");
            if (!changes.some(isResult) && !document.querySelector("#toast :is(.error, .good)")) return;
            observer.disconnect();
            resolve();
          });
          document.querySelector("#toast")?.replaceChildren();
          observer.observe(document.querySelector("main") as Node, { attributeFilter: ["aria-busy"], subtree: true });
          observer.observe(document.querySelector("#toast") as Node, { childList: true });
          const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
          document.querySelector(onto)?.dispatchEvent(drop);
        }),
      { encoded, onto },
    );
    await this.settled();
  }

  /** Drags a real folder onto an element, as from a file manager. */
  async dropFolder(path: string, onto: string): Promise<void> {
    const box = await this.page.locator(onto).boundingBox();
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await session.send("Input.dispatchDragEvent", { type, x: (box?.x ?? 0) + 99, y: (box?.y ?? 0) + 99, data });
    }
  }

  async choose(button: string, files: Dropped[] | string): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.button(button).click()]);
    const payload = ({ name, bytes }: Dropped) => ({ name, buffer: bytes, mimeType: "application/octet-stream" });
    await chooser.setFiles(typeof files === "string" ? files : files.map(payload));
  }

  async download(button = "Download"): Promise<Dropped> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.settled();
  }

  /** What a copy button puts on the clipboard, or null when it is disabled. */
  copied(id: string): Promise<string | null> {
    return this.page.evaluate(async (id) => {
      const button = document.getElementById(id) as HTMLButtonElement;
      if (button.disabled) return null;
      const told = new Promise((resolve) =>
        new MutationObserver((_, observer) => resolve(observer.disconnect())).observe(
          document.querySelector("#toast") as Node,
          { childList: true },
        ),
      );
      button.click();
      await told;
      return navigator.clipboard.readText();
    }, id);
  }
}

/** Every test also demands that the page throws nothing, and asks only for the site's own files. */
export const test = base.extend<{ playground: Playground }>({
  playground: async ({ page, context }, use) => {
    const host = await startHost();
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error)));
    context.on("request", (request) => {
      const url = request.url();
      if (!url.startsWith(host.url) && !url.startsWith("blob:")) problems.push(`asked for ${url}`);
    });
    await page.goto(host.url);
    const playground = new Playground(page, host.served);
    await playground.settled();
    await use(playground);
    host.stop();
    const odd = host.served.filter(({ request, body }) => !body || !/^GET [^?]*$/.test(request));
    expect([...problems, ...odd.map(({ request }) => request)]).toEqual([]);
  },
});
