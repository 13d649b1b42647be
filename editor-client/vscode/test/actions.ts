// What a person does in a window. A repaint may close a menu or a hover, so such steps are made again until they hold.

import { setTimeout as sleep } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";

const PATIENCE = 120_000;
const BRIEFLY = { timeout: 5000 };

export async function again(step: () => Promise<void> | void): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      await step();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}

/** Types into the quick input, where `>` starts a command and `:` a position, and takes the row with `label`. */
async function quickInput(page: Page, text: string, label: string): Promise<void> {
  await again(async () => {
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(text, BRIEFLY);
    await pick(page, label);
  });
}

export async function pick(page: Page, label: string): Promise<void> {
  await page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click(BRIEFLY);
}

export async function command(page: Page, name: string): Promise<void> {
  await quickInput(page, `>${name}`, name);
}

export async function goTo(page: Page, line: number, column: number): Promise<void> {
  await again(async () => {
    await quickInput(page, `:${String(line)}:${String(column)}`, `line ${String(line)}`);
    await page.getByText(`Ln ${String(line)}, Col ${String(column)}`).waitFor(BRIEFLY);
  });
}

/** In a preview tab. */
export async function show(page: Page, name: string): Promise<void> {
  await command(page, "View: Show Explorer");
  await again(async () => {
    await page.locator(".explorer-item .label-name", { hasText: name }).first().click(BRIEFLY);
    await tab(page, name).waitFor(BRIEFLY);
  });
  await command(page, "View: Focus Active Editor Group");
}

export function tab(page: Page, name: string): Locator {
  return page.locator(".tab.active", { hasText: name });
}

export async function status(page: Page, text: string): Promise<void> {
  await page.locator(".statusbar-item", { hasText: `Breachpoint: ${text}` }).waitFor();
}

export function problem(page: Page, text: string | RegExp): Locator {
  return page.locator(".markers-panel .monaco-list-row", { hasText: text });
}

export async function findProblem(page: Page, text: string | RegExp): Promise<void> {
  await again(async () => {
    await command(page, "Problems: Focus on Problems View");
    await problem(page, text).waitFor(BRIEFLY);
  });
}

export function toast(page: Page, text: string): Locator {
  return page.locator(".notification-toast", { hasText: text });
}

export async function hover(page: Page, line: number, column: number, text: RegExp): Promise<void> {
  await again(async () => {
    await page.keyboard.press("Escape");
    await goTo(page, line, column);
    await command(page, "Show or Focus Hover");
    await page.locator(".monaco-hover", { hasText: text }).waitFor(BRIEFLY);
  });
}

export async function quickFix(page: Page, line: number, column: number, title: string): Promise<void> {
  await again(async () => {
    await page.keyboard.press("Escape");
    await goTo(page, line, column);
    await page.keyboard.press("Control+.");
    // An invisible layer shields the menu until the mouse has moved.
    const row = page.locator(".action-widget .monaco-list-row", { hasText: title });
    await row.hover({ force: true, ...BRIEFLY });
    await row.click(BRIEFLY);
  });
}

/** Each visible line that has a label after it, as its code and the label. */
export async function labels(page: Page): Promise<string[]> {
  const lines = await page.locator(".editor-instance .view-line").evaluateAll((all) =>
    all.map((line) => {
      const after = [...line.querySelectorAll("span")].map(
        (span) => getComputedStyle(span, "::after").content,
      );
      return `${line.textContent.trim()} ${after.find((content) => /\w/.test(content) && content !== "none") ?? ""}`;
    }),
  );
  return lines.filter((line) => line.endsWith('"')).map((line) => line.replace(/\s+/g, " "));
}
