// Uses the extension as a person would. SCREENSHOTS names the folder for pictures of it.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import {
  again,
  command,
  findProblem,
  goTo,
  hover,
  labels,
  pick,
  problem,
  quickFix,
  show,
  status,
  tab,
  toast,
} from "./actions";
import { type Options, Workbench, variable } from "./workbench";

const SCORES = fs.readFileSync("../../examples/scores.c", "utf8");

function project(folder: string, ...names: string[]): Record<string, string> {
  return Object.fromEntries(
    names.map((name) => [`${folder}/${name}`, fs.readFileSync(`test/project/${name}`, "utf8")]),
  );
}

async function screenshot(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: path.join(variable("SCREENSHOTS"), `${name}.png`) });
}

type Open = (query: Record<string, string>) => Promise<Page>;

/** However it ends, it keeps a picture of the last window. No process may outlive the editor. */
function scenario(
  name: string,
  options: Options,
  steps: (bench: Workbench, open: Open) => Promise<void>,
): void {
  void test(name, async (context) => {
    const bench = new Workbench();
    let last: Page | undefined;
    try {
      // A busy machine must not turn a complete search into one that is out of time.
      await bench.start({ ...options, settings: { "breachpoint.timeout": 120, ...options.settings } });
      await steps(bench, async (query) => (last = await bench.open(query)));
    } catch (error) {
      context.diagnostic(bench.log());
      throw error;
    } finally {
      if (last) await screenshot(last, `vscode-${name.split(" ").slice(0, 3).join("-")}`);
      await bench.quit();
    }
    await again(() => {
      assert.deepEqual(bench.processes("dist/breachpoint"), []);
    });
    bench.remove();
  });
}

async function debugAt(page: Page, [line, column]: [number, number], value: RegExp): Promise<void> {
  await quickFix(page, line, column, "Debug this finding");
  await page.locator(".debug-variables .monaco-list-row", { hasText: value }).waitFor();
  await page.locator(".debug-call-stack .monaco-list-row", { hasText: `${String(line)}:1` }).waitFor();
  await page.locator(".debug-top-stack-frame-line").waitFor({ state: "attached" });
}

async function hasLabel(page: Page, label: string): Promise<void> {
  await again(async () => {
    const all = await labels(page);
    assert.ok(all.includes(label), all.join("\n"));
  });
}

async function hasBadge(page: Page, badge: string): Promise<void> {
  const label = page.locator(".tab.active .monaco-icon-label");
  await again(async () => {
    assert.ok((await label.evaluate((own) => getComputedStyle(own, "::after").content)).includes(badge));
  });
}

const beside = { others: [variable("CLANGD_VSIX")], settings: { "clangd-client.path": variable("CLANGD") } };

scenario(
  "a finding is shown beside clangd, debugged, and cleared by its fix",
  { files: { "game/scores.c": SCORES, ...project("game", "ratio.c") }, ...beside },
  async (bench, open) => {
    const page = await open({ folder: bench.path("game") });
    const squiggle = page.locator(".squiggly-error");
    await show(page, "scores.c");
    await status(page, "1 finding, complete");
    await findProblem(page, /standard input: "10/);
    await hover(page, 11, 20, /(?=.*player\s=\s10)(?=.*Type:\sint)/s);
    await screenshot(page, "vscode");

    await quickFix(page, 11, 12, "Open the witness");
    await tab(page, "stdin").waitFor();
    await page.locator(".view-line", { hasText: /^10/ }).waitFor();

    await show(page, "scores.c");
    await debugAt(page, [11, 12], /player\s=\s?10/);
    await screenshot(page, "vscode-debug");
    await show(page, "ratio.c");
    await hover(page, 7, 32, /parts\s=\s0/);
    await debugAt(page, [7, 32], /parts\s=\s?0/);
    await command(page, "Debug: Stop");
    await again(() => {
      assert.deepEqual(bench.processes("breachpoint dap"), []);
    });

    await quickFix(page, 7, 32, "Suppress with a comment");
    await page.keyboard.press("Control+s");
    await squiggle.waitFor({ state: "detached" });
    await status(page, "complete");

    await show(page, "scores.c");
    await squiggle.waitFor();
    await goTo(page, 10, 32);
    await page.keyboard.press("Delete");
    await page.keyboard.press("Control+s");
    await squiggle.waitFor({ state: "detached" });
    await status(page, "complete");
    await command(page, "Breachpoint: Write Tests for This File");
    await toast(page, "The inputs for tests are in").waitFor();

    await goTo(page, 10, 32);
    await page.keyboard.type("@");
    await page.keyboard.press("Control+s");
    await status(page, "failed");
    await findProblem(page, /does not compile.*Ln 10,/s);

    await command(page, "Breachpoint: Pause or Resume Checking");
    await pick(page, "paused");
    await status(page, "paused");
  },
);

const folders = JSON.stringify({ folders: [{ path: "one" }, { path: "two" }] });

scenario(
  "findings of two folders outlast preview tabs and a restart, and follow automatic saves",
  {
    files: {
      "both.code-workspace": folders,
      "two/scores.c": SCORES,
      ...project("one", "slots.c", "slots.h", "size.inc", "digits.c"),
    },
    settings: {
      "files.autoSave": "afterDelay",
      "files.autoSaveDelay": 200,
      "breachpoint.longerTimeout": 120,
    },
  },
  async (bench, open) => {
    const workspace = bench.path("both.code-workspace");
    let page = await open({ workspace });
    await show(page, "slots.c");
    await status(page, "1 finding, complete");
    await show(page, "slots.h");
    await page.locator(".tab", { hasText: "slots.c" }).waitFor({ state: "detached" });
    await page.locator(".squiggly-error").waitFor();
    await command(page, "Breachpoint: Check the Workspace");
    await toast(page, "two: 1 finding").waitFor();

    await page.close();
    page = await open({ workspace });
    await findProblem(page, "scores has 10 elements");
    await problem(page, "slots has 7 elements").waitFor();
    await show(page, "size.inc");
    await goTo(page, 1, 14);
    await page.keyboard.type("1");
    await problem(page, "slots has 7 elements").waitFor({ state: "detached" });

    await show(page, "digits.c");
    await hasLabel(page, 'int value(int c) { "search complete"');
    await goTo(page, 4, 1);
    await page.keyboard.insertText("    if (c > 5 && c < 5)\n        return 7;\n");
    await hasLabel(page, 'return 7; "changed, not reached"');
    await quickFix(page, 5, 9, "Find an input that reaches this line");
    await toast(page, "digits.c:5 is unreachable").waitFor();
    await goTo(page, 7, 9);
    await command(page, "Breachpoint: Find an Input That Reaches This Line");
    await toast(page, "c = 10").waitFor();

    await quickFix(page, 1, 5, "Check only twice on save");
    await status(page, "incomplete");
    await hasLabel(page, 'int value(int c) { "not searched"');
    await hasBadge(page, "?");
  },
);

scenario(
  "with no folder a header starts the extension, coverage follows typing, and a finding is debugged",
  { files: { "scores.c": SCORES, ...project(".", "slots.h") } },
  async (bench, open) => {
    const header = await open({ ew: "true", payload: bench.opening(bench.path("slots.h")) });
    await status(header, "not checked");
    await header.close();

    const page = await open({ ew: "true", payload: bench.opening(bench.path("scores.c")) });
    await status(page, "1 finding, complete");
    await debugAt(page, [11, 12], /player\s=\s?10/);
    await command(page, "Debug: Stop");

    const shades = page.locator('.view-overlays [class*="TextEditorDecorationType"]');
    await command(page, "Breachpoint: Show Coverage of This File");
    await shades.first().waitFor({ state: "attached" });
    await goTo(page, 1, 1);
    const tops = () =>
      shades.evaluateAll((all) => Math.min(...all.map((own) => own.getBoundingClientRect().y)));
    const before = await tops();
    await page.keyboard.insertText("\n\n");
    await command(page, "File: New Untitled Text File");
    await page.locator(".tab", { hasText: "scores.c" }).click();
    await again(async () => {
      const after = await tops();
      assert.ok(Number.isFinite(after) && after > before);
    });
  },
);

scenario(
  "a deeper bug arrives by itself, and a longer search can be cancelled",
  {
    files: project("deep", "deep.c"),
    settings: { "breachpoint.timeout": 0.001, "breachpoint.longerTimeout": 3600 },
  },
  async (bench, open) => {
    const page = await open({ folder: bench.path("deep") });
    await show(page, "deep.c");
    await status(page, "1 finding, still searching");
    await hasBadge(page, "…");
    await command(page, "Breachpoint: Search This File Longer");
    await page.locator(".statusbar-item", { hasText: "s left" }).waitFor();
    await command(page, "Breachpoint: Cancel Long Searches");
    await status(page, "1 finding, still searching");
  },
);

scenario(
  "an untrusted workspace runs nothing, and says why",
  { files: { "game/scores.c": SCORES }, asksForTrust: true },
  async (bench, open) => {
    const page = await open({ folder: bench.path("game") });
    const cache = bench.path("CACHE/breachpoint");
    await show(page, "scores.c");
    await status(page, "workspace not trusted");
    await command(page, "Breachpoint: Check This File");
    await toast(page, "compiles and runs this workspace's code").waitFor();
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
  },
);
