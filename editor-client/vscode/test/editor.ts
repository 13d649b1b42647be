// Uses the extension as a person would. SCREENSHOTS names the folder for pictures of it.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { command, launch, pick, quickInput, variable } from "./workbench";

async function status(page: Page, text: string): Promise<void> {
  await page.locator(".statusbar-item", { hasText: `Breachpoint: ${text}` }).waitFor();
}

async function goTo(page: Page, line: number, column: number): Promise<void> {
  await quickInput(page, `:${String(line)}:${String(column)}`, `line ${String(line)}`);
}

async function quickFix(page: Page, title: string): Promise<void> {
  await goTo(page, 11, 12);
  await page.keyboard.press("Control+.");
  // An invisible layer shields the menu until the mouse has moved.
  const row = page.locator(".action-widget .monaco-list-row", { hasText: title });
  await row.hover({ force: true });
  await row.click();
}

async function screenshot(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: path.join(variable("SCREENSHOTS"), `${name}.png`) });
}

async function keepingLastScreen(page: Page, name: string, steps: () => Promise<void>): Promise<void> {
  await steps().finally(() => screenshot(page, name));
}

void test("a finding is shown, debugged, and cleared by its fix", async (context) => {
  const { page } = await launch(context, ["--disable-workspace-trust"]);
  const squiggle = page.locator(".squiggly-error");
  await keepingLastScreen(page, "vscode-end", async () => {
    await squiggle.waitFor();
    await status(page, "1 finding, complete");
    await command(page, "View: Toggle Primary Side Bar Visibility");
    await command(page, "View: Toggle Problems");
    const problems = page.locator(".markers-panel .monaco-list-row");
    await problems.filter({ hasText: /standard input: "10/ }).waitFor();
    // A panel that is still opening closes the hover again.
    const hover = page.locator(".monaco-hover", { hasText: /player\s=\s10/ });
    for (let tries = 0; tries < 5 && !(await hover.isVisible()); tries++) {
      await goTo(page, 11, 12);
      await command(page, "Show or Focus Hover");
      await hover.waitFor({ timeout: 5000 }).catch(() => undefined);
    }
    await hover.waitFor();
    await screenshot(page, "vscode");
    await page.keyboard.press("Escape");

    await quickFix(page, "Open the witness");
    await page.locator(".tab.active", { hasText: "stdin" }).waitFor();
    await page.locator(".view-line", { hasText: /^10/ }).waitFor();
    await command(page, "View: Close Editor");

    await quickFix(page, "Debug this finding");
    const terminal = page.locator(".xterm-rows");
    await terminal.filter({ hasText: /11\s+scores\[player\]\s=\s1;.*\(gdb\)/ }).waitFor();
    await page.keyboard.type("print player\n");
    await terminal.filter({ hasText: /\$1\s=\s10/ }).waitFor();
    await screenshot(page, "vscode-debug");
    await command(page, "Terminal: Kill All Terminals");

    await goTo(page, 10, 32);
    await page.keyboard.press("Delete");
    await page.keyboard.press("Control+s");
    await squiggle.waitFor({ state: "detached" });
    await status(page, "complete");

    await page.keyboard.type("@");
    await page.keyboard.press("Control+s");
    await status(page, "failed");
    await page.locator(".squiggly-warning").waitFor();

    await command(page, "Breachpoint: Pause or Resume Checking");
    await pick(page, "paused");
    await status(page, "paused");
  });
});

void test("an untrusted workspace runs nothing, and says why", async (context) => {
  const { page, cache } = await launch(context, []);
  await keepingLastScreen(page, "vscode-untrusted", async () => {
    await status(page, "workspace not trusted");
    await command(page, "Breachpoint: Check This File");
    await page
      .locator(".notification-toast", { hasText: "compiles and runs this workspace's code" })
      .waitFor();
    assert.equal(await page.locator(".squiggly-error").count(), 0);
    assert.equal(fs.existsSync(cache), false);

    await page.locator(".statusbar-item", { hasText: "workspace not trusted" }).click();
    await page
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await page.locator(".statusbar-item", { hasText: "workspace not trusted" }).waitFor({ state: "hidden" });
    await page.locator(".squiggly-error").waitFor();
    assert.equal(fs.existsSync(cache), true);
  });
});
