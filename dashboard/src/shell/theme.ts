const KEY = "patchbay.theme";
const root = document.documentElement;

const chosen = localStorage.getItem(KEY);
if (chosen) root.dataset.theme = chosen;

/** Switches between light and dark. Until the first switch, the theme follows the system. */
export function switchTheme() {
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
  localStorage.setItem(KEY, root.dataset.theme);
}
