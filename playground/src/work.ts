// Keeps what somebody has typed and brought in their browser. Each window has a copy of its own, so
// that two do not overwrite each other, and a new window starts from the newest.

import { clear, createStore, delMany, get, getMany, setMany, update } from "idb-keyval";
import { asScene, type Scene } from "./scene.ts";
import { withStorage } from "./storage.ts";

export interface KeptModule {
  name: string;
  standsFor?: string;
  content: Blob;
}

export interface Work {
  scenes: Scene[];
  modules: KeptModule[];
}

const MOST_WINDOWS = 10;
/** The key of their ids, newest first. */
const WINDOWS = "windows";

const store = createStore("topickeeper-playground", "work");
const keysOf = (id: string) => [`${id}/scenes`, `${id}/modules`] as const;

const ownId = withStorage(() => sessionStorage.getItem("topickeeper-window")) ?? `${Date.now()}-${Math.random()}`;
withStorage(() => sessionStorage.setItem("topickeeper-window", ownId));

/** Modules are large, so they are written only when they change. */
let savedModules: KeptModule[] | undefined;

export async function loadWork(): Promise<Work | undefined> {
  const windows = (await get<string[]>(WINDOWS, store)) ?? [];
  const id = windows.includes(ownId) ? ownId : windows[0];
  if (id === undefined) return undefined;
  const [scenes = [], modules = []] = await getMany([...keysOf(id)], store);
  return { scenes: scenes.map(asScene), modules };
}

/** Every write is begun at once, since the page may be about to go. */
export async function saveWork({ scenes, modules }: Work): Promise<void> {
  const [scenesKey, modulesKey] = keysOf(ownId);
  const entries: [string, unknown][] = [[scenesKey, scenes]];
  if (modules !== savedModules) entries.push([modulesKey, modules]);
  let dropped: string[] = [];
  const putFirst = (windows: string[] = []) => {
    const all = [ownId, ...windows.filter((id) => id !== ownId)];
    dropped = all.splice(MOST_WINDOWS);
    // Another window has cleared it, or pushed it out.
    if (!windows.includes(ownId) && modules === savedModules) void setMany([[modulesKey, modules]], store);
    return all;
  };
  await Promise.all([setMany(entries, store), update(WINDOWS, putFirst, store)]);
  savedModules = modules;
  if (dropped.length > 0) await delMany(dropped.flatMap(keysOf), store);
}

/** That of every window. */
export function clearWork(): Promise<void> {
  savedModules = undefined;
  return clear(store);
}
