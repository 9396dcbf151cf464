import type { Locator, Page } from "@playwright/test";

type Scope = Page | Locator;

export const button = (scope: Scope, name: string | RegExp) => scope.getByRole("button", { name, exact: true });
export const field = (scope: Scope, label: string) => scope.getByLabel(label, { exact: true });
export const dialog = (page: Page, name: string | RegExp) => page.getByRole("dialog", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

/** Types into a field that suggests, and takes the suggestion. */
export async function pick(scope: Scope, label: string, text: string) {
  await field(scope, label).fill(text);
  await scope.getByRole("listbox").getByRole("option", { name: text }).click();
}
