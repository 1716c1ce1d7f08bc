import { withStorage } from "../storage.ts";
import { byId } from "./dom.ts";

/** The page follows the system until the button is pressed. */
export function startTheme(): void {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const show = () => toggle.setAttribute("aria-pressed", String(isDark()));

  style.colorScheme = withStorage(() => localStorage.getItem("topickeeper-theme")) ?? "";
  show();
  system.addEventListener("change", show);
  toggle.addEventListener("click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    withStorage(() => localStorage.setItem("topickeeper-theme", style.colorScheme));
    show();
  });
}
