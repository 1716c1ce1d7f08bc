import { EXAMPLES, FIRST_CONVERT, FIRST_POLICY } from "./examples.ts";
import { type Brought, chooseFiles, isLooseFile, readManifests, watchDrops } from "./files.ts";
import { Runner } from "./runner.ts";
import { fromFragment, type Scene, type Tool, toFragment } from "./scene.ts";
import { withStorage } from "./storage.ts";
import { isMeantAsModule } from "./transpile/component.ts";
import { adopt } from "./ui/adoption.ts";
import { ConvertPanel } from "./ui/convert.ts";
import { byId, h, onClick } from "./ui/dom.ts";
import { Keeper } from "./ui/keeper.ts";
import { ModuleShelf } from "./ui/modules.ts";
import { type Pane, PolicyPanel } from "./ui/policy.ts";
import { startTheme } from "./ui/theme.ts";
import { complain, copy, toast } from "./ui/toast.ts";

const TOOLS: Tool[] = ["convert", "policy"];
const FIRST = { convert: FIRST_CONVERT, policy: FIRST_POLICY };

startTheme();
const runner = new Runner();
const panels = { convert: new ConvertPanel(runner, edited), policy: new PolicyPanel(runner, edited) };
const shelf = new ModuleShelf(runner, () => {
  select(current);
  edited();
});
/** A tool gets its scene when it is first seen, so that only then are its modules fetched. */
const unseen = new Map<Tool, Scene>(TOOLS.map((tool) => [tool, FIRST[tool]]));
const keeper = new Keeper(() => ({
  scenes: TOOLS.map((tool) => unseen.get(tool) ?? panels[tool].scene),
  modules: shelf.kept,
}));
let current: Tool = withStorage(() => localStorage.getItem("topickeeper-tool")) === "policy" ? "policy" : "convert";
let isQuiet = false;

function edited(): void {
  if (isQuiet) return;
  dropLink();
  keeper.save();
}

/** A reload would bring the link's text back, in place of the newer one. */
function dropLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

/** For changes that are not the visitor's work, and must not overwrite it. */
function quietly(change: () => void): void {
  const wasQuiet = isQuiet;
  isQuiet = true;
  change();
  isQuiet = wasQuiet;
}

function select(tool: Tool): void {
  current = tool;
  withStorage(() => localStorage.setItem("topickeeper-tool", tool));
  for (const each of TOOLS) {
    byId(each).hidden = each !== tool;
    Object.assign(byId(`${each}-tab`), { ariaSelected: String(each === tool), tabIndex: each === tool ? 0 : -1 });
  }
  const waiting = unseen.get(tool);
  unseen.delete(tool);
  if (waiting) quietly(() => show(waiting));
  shelf.showDigests(tool === "convert" ? "converter" : "policy");
  panels[tool].refresh();
}

/** What the tool had before goes in first, for undo to bring back. */
function show(scene: Scene): void {
  select(scene.tool);
  if (scene.tool === "convert") panels.convert.scene = scene;
  else panels.policy.scene = scene;
}

/** All are loaded before any is put to use, so that none stands in for another of them. */
async function openModules(files: File[]): Promise<void> {
  const modules = [];
  for (const file of files) {
    toast(`Loading ${file.name}…`);
    modules.push(await shelf.add(file));
  }
  for (const module of modules) {
    shelf.close();
    select(module.role === "policy" ? "policy" : "convert");
    const use = module.role === "policy" ? await adopt(module, panels.policy, shelf) : "";
    toast(`${module.name} is loaded${use}.`, "good");
  }
}

async function open(brought: Brought[], pane: Pane): Promise<void> {
  const [tool, files] = [current, brought.filter(isLooseFile)];
  if (shelf.isOpen) {
    if (files.length < brought.length) throw new Error("A folder is not a component.");
    return openModules(files);
  }
  const areModules = await Promise.all(files.map(isMeantAsModule));
  const modules: Brought[] = files.filter((_, index) => areModules[index]);
  const manifests = brought.filter((one) => !modules.includes(one));
  if (manifests.length > 0) {
    const target = tool === "convert" ? panels.convert.pane : panels.policy.panes[pane];
    target.open(await readManifests(manifests, tool, runner));
  }
  await openModules(modules.filter(isLooseFile));
}

async function share(): Promise<void> {
  const { scene } = panels[current];
  const link = new URL(await toFragment(scene), location.href).href;
  // The address has it too, for a browser that keeps the clipboard shut.
  if (JSON.stringify(scene) === JSON.stringify(panels[current].scene)) history.replaceState(null, "", link);
  const modules = runner.modules.length > 0 ? ", but not your modules" : "";
  await copy(link, `Link copied. It holds your text${modules}.`);
}

async function followLink(): Promise<void> {
  const scene = await fromFragment(location.hash).catch(complain);
  if (!scene) return select(current);
  const before = JSON.stringify(unseen.get(scene.tool) ?? panels[scene.tool].scene);
  quietly(() => show(scene));
  if (![FIRST[scene.tool], panels[scene.tool].scene].some((other) => JSON.stringify(other) === before)) {
    toast("This text is from the link. Undo, in each editor, brings back your own.");
  }
}

async function clear(): Promise<void> {
  await keeper.clear();
  dropLink();
  quietly(() => {
    for (const tool of TOOLS.filter((tool) => tool !== current)) unseen.set(tool, FIRST[tool]);
    shelf.clear();
    show(FIRST[current]);
  });
  toast("Your work is cleared from this browser.");
}

const work = await keeper.load();
for (const scene of work?.scenes ?? []) unseen.set(scene.tool, scene);
await shelf.restore(work?.modules ?? []).catch(complain);
byId("starting").remove();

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

for (const id of ["manifests", "policies", "topics"]) {
  const chosen = (files: File[]) => open(files, id === "policies" ? id : "topics").catch(complain);
  onClick(`open-${id}`, () => chooseFiles({}, chosen));
  onClick(`open-${id}-folder`, () => chooseFiles({ webkitdirectory: true }, chosen));
}
onClick("open-module", () => chooseFiles({ accept: ".wasm,.gz" }, (files) => openModules(files).catch(complain)));
watchDrops((brought, target) => open(brought, target?.closest("#policies") ? "policies" : "topics").catch(complain));
onClick("share", () => share().catch(complain));
onClick("clear", () => clear().catch(complain));
addEventListener("hashchange", followLink);
await followLink();
