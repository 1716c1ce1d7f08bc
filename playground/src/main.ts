import { EXAMPLES, FIRST_CONVERT, FIRST_POLICY } from "./examples.ts";
import { chooseFiles, isWasm, readManifests, watchDrops } from "./files.ts";
import { Runner } from "./runner.ts";
import { fromFragment, type Scene, toFragment } from "./scene.ts";
import { ConvertPanel } from "./ui/convert.ts";
import { byId, h, onClick } from "./ui/dom.ts";
import { ModuleShelf } from "./ui/modules.ts";
import { type Pane, PolicyPanel } from "./ui/policy.ts";
import { startTheme } from "./ui/theme.ts";
import { complain, copy, toast } from "./ui/toast.ts";

type Tool = Scene["tool"];

const TOOLS: Tool[] = ["convert", "policy"];

startTheme();
const runner = new Runner();
const panels = { convert: new ConvertPanel(runner), policy: new PolicyPanel(runner) };
const shelf = new ModuleShelf(runner, () => select(current));
/** A tool gets its first example when it is first seen, so that only then are its modules fetched. */
const unseen = new Set(TOOLS);
let current: Tool = "convert";

function select(tool: Tool): void {
  if (unseen.has(tool)) {
    show(tool === "convert" ? FIRST_CONVERT : FIRST_POLICY);
    return;
  }
  current = tool;
  for (const each of TOOLS) {
    byId(each).hidden = each !== tool;
    Object.assign(byId(`${each}-tab`), { ariaSelected: String(each === tool), tabIndex: each === tool ? 0 : -1 });
  }
  shelf.showDigests(tool === "convert" ? "converter" : "policy");
  panels[tool].refresh();
}

function show(scene: Scene): void {
  unseen.delete(scene.tool);
  select(scene.tool);
  if (scene.tool === "convert") panels.convert.scene = scene;
  else panels.policy.scene = scene;
}

async function openModule(file: File): Promise<void> {
  toast(`Loading ${file.name}…`);
  const { name, role, digest } = await shelf.add(file);
  select(role === "policy" ? "policy" : "convert");
  const isNew = role === "policy" && panels.policy.adopt(name, digest);
  toast(isNew ? `${name} is loaded, and a policy that uses it was added.` : `${name} is loaded.`, "good");
}

async function open(files: File[], pane: Pane): Promise<void> {
  shelf.close();
  const kinds = await Promise.all(files.map(isWasm));
  const manifests = files.filter((_, index) => !kinds[index]);
  if (manifests.length > 0) {
    const opened = await readManifests(manifests, runner);
    if (current === "convert") panels.convert.open(opened);
    else panels.policy.open(pane, opened.text);
  }
  for (const file of files.filter((_, index) => kinds[index])) await openModule(file);
}

async function share(): Promise<void> {
  history.replaceState(null, "", await toFragment(panels[current].scene));
  const modules = runner.modules.length > 0 ? ", but not your modules" : "";
  await copy(location.href, `Link copied. It holds your text${modules}.`);
}

async function followLink(): Promise<void> {
  const scene = await fromFragment(location.hash).catch(complain);
  if (scene) show(scene);
  else select(current);
}

const examples = byId<HTMLSelectElement>("examples");
for (const tool of TOOLS) {
  const tab = byId(`${tool}-tab`);
  tab.addEventListener("click", () => select(tool));
  tab.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    select(tool === "convert" ? "policy" : "convert");
    byId(`${current}-tab`).focus();
  });
  const titles = [...EXAMPLES].filter(([, scene]) => scene.tool === tool).map(([title]) => h("option", {}, title));
  examples.append(h("optgroup", { label: tab.textContent }, ...titles));
}
examples.addEventListener("change", () => {
  const scene = EXAMPLES.get(examples.value);
  if (scene) show(scene);
});

// Otherwise an example that has been edited could not be chosen again.
examples.addEventListener("blur", () => {
  examples.value = "";
});

const chooser = (accept: string, pane: Pane) => () => chooseFiles(accept, (files) => open(files, pane).catch(complain));
onClick("open-manifests", chooser("", "topics"));
onClick("open-policies", chooser("", "policies"));
onClick("open-topics", chooser("", "topics"));
onClick("open-module", chooser(".wasm", "policies"));
watchDrops((files, target) => open(files, target?.closest("#policies") ? "policies" : "topics").catch(complain));
onClick("share", () => share().catch(complain));
addEventListener("hashchange", followLink);
await followLink();
