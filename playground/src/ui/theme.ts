import { byId } from "./dom.ts";

/** The page follows the system until the button is pressed. */
export function startTheme(): void {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const show = () => toggle.setAttribute("aria-pressed", String(isDark()));

  style.colorScheme = withStorage((storage) => storage.getItem("topickeeper-theme")) ?? "";
  show();
  system.addEventListener("change", show);
  toggle.addEventListener("click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem("topickeeper-theme", style.colorScheme));
    show();
  });
}

/** A browser that blocks storage throws, and the choice then lasts for this visit. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
