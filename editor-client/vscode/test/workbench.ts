// A real VS Code (code-server) with the packaged extension, shown in Chromium, on a project of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { type Page, chromium } from "playwright-core";

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(`${name} is not set: run scripts/test-editors`);
  }
  return value;
}

/** Gives the page, with scores.c open, and the folder where Breachpoint keeps its files. */
export async function launch(test: TestContext, flags: string[]): Promise<{ page: Page; cache: string }> {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "breachpoint-vscode-"));
  const project = path.join(home, "game");
  fs.cpSync("../../examples/scores.c", path.join(project, "scores.c"));
  // VS Code takes PATH from a login shell, and a machine's settings only from their own file.
  const machine = { "breachpoint.serverPath": variable("BREACHPOINT") };
  for (const [scope, settings] of Object.entries({ User: SETTINGS, Machine: machine })) {
    fs.mkdirSync(path.join(home, "data", scope), { recursive: true });
    fs.writeFileSync(path.join(home, "data", scope, "settings.json"), JSON.stringify(settings));
  }

  const folders = ["CONFIG", "CACHE", "STATE", "DATA"].map(
    (kind) => [`XDG_${kind}_HOME`, path.join(home, kind)] as const,
  );
  const env = { ...process.env, ...Object.fromEntries(folders), EXTENSIONS_GALLERY: "{}" };
  const own = ["--user-data-dir", path.join(home, "data"), "--extensions-dir", path.join(home, "extensions")];
  execFileSync("code-server", [...own, "--install-extension", variable("VSIX")], { env });
  const local = ["--bind-addr", "127.0.0.1:0", "--auth", "none"];
  const offline = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  const server = spawn("code-server", [...own, ...local, ...offline, ...flags], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const browser = chromium.launch({
    executablePath: variable("CHROMIUM"),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  test.after(async () => {
    if (server.pid !== undefined && server.exitCode === null) {
      process.kill(-server.pid);
      await once(server, "exit");
    }
    await (await browser).close();
    const logs = path.join(home, "data", "logs");
    for (const name of fs.readdirSync(logs, { recursive: true, encoding: "utf8" })) {
      if (name.endsWith("Breachpoint.log")) {
        test.diagnostic(fs.readFileSync(path.join(logs, name), "utf8"));
      }
    }
    fs.rmSync(home, { recursive: true, maxRetries: 10 });
  });

  let address: string | undefined;
  for await (const line of createInterface(server.stdout)) {
    address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) break;
  }
  if (!address) {
    throw new Error("code-server did not start");
  }
  server.stdout.resume();
  const page = await (
    await browser
  ).newPage({ viewport: { width: 1000, height: 640 }, deviceScaleFactor: 1.5 });
  page.setDefaultTimeout(60_000);
  await page.goto(`${address}?folder=${encodeURIComponent(project)}`);
  await page.getByRole("treeitem", { name: "scores.c" }).dblclick();
  return { page, cache: path.join(home, "CACHE", "breachpoint") };
}

/** Types into the quick input, where `>` starts a command and `:` a position, and takes the row with `label`. */
export async function quickInput(page: Page, text: string, label: string): Promise<void> {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(text);
  await pick(page, label);
}

export async function pick(page: Page, label: string): Promise<void> {
  await page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
}

export async function command(page: Page, name: string): Promise<void> {
  await quickInput(page, `>${name}`, name);
}
