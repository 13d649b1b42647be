// A real VS Code (code-server) with the packaged extension, shown in Chromium, in a home folder of its own.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { type Browser, type Page, chromium } from "playwright-core";

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export interface Options {
  /** By path in the home folder. */
  files: Record<string, string>;
  settings?: Record<string, unknown>;
  asksForTrust?: boolean;
  /** The archives of further extensions. */
  others?: string[];
  isBare?: boolean;
}

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(`${name} is not set: run scripts/test-editors`);
  }
  return value;
}

export class Workbench {
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "breachpoint-vscode-")));
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private address: string | undefined;

  path(name: string): string {
    return path.join(this.home, name);
  }

  write(name: string, text: string): void {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text);
  }

  async start({ files, settings, asksForTrust, others = [], isBare }: Options): Promise<void> {
    const all = { ...files, "data/User/settings.json": JSON.stringify({ ...SETTINGS, ...settings }) };
    for (const [name, text] of Object.entries(all)) {
      this.write(name, text);
    }
    const folders = ["CONFIG", "CACHE", "STATE", "DATA"].map(
      (kind) => [`XDG_${kind}_HOME`, this.path(kind)] as const,
    );
    const env = { ...process.env, ...Object.fromEntries(folders), EXTENSIONS_GALLERY: "{}" };
    const own = ["--user-data-dir", this.path("data"), "--extensions-dir", this.path("extensions")];
    for (const archive of [...(isBare ? [] : [variable("VSIX")]), ...others]) {
      execFileSync("code-server", [...own, "--install-extension", archive], { env });
    }
    const local = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--ignore-last-opened"];
    const offline = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    const trust = asksForTrust ? [] : ["--disable-workspace-trust"];
    const server = spawn("code-server", [...own, ...local, ...offline, ...trust], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    this.browser = await chromium.launch({
      executablePath: variable("CHROMIUM"),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    for await (const line of createInterface(server.stdout)) {
      this.address = /listening on (http:\S+)/.exec(line)?.[1];
      if (this.address) break;
    }
    server.stdout.resume();
  }

  /** A new window. `query` names its folder or workspace. */
  async open(query: Record<string, string>): Promise<Page> {
    if (!this.address || !this.browser) {
      throw new Error("code-server did not start");
    }
    const page = await this.browser.newPage({ viewport: { width: 1100, height: 700 } });
    page.setDefaultTimeout(120_000);
    await page.goto(`${this.address}?${new URLSearchParams(query).toString()}`);
    return page;
  }

  /** The `payload` of a query that opens this file. */
  opening(file: string): string {
    return JSON.stringify([["openFile", `vscode-remote://${new URL(this.address ?? "").host}${file}`]]);
  }

  /** The command lines of the living processes that have this home, and hold `word`. */
  processes(word: string): string[] {
    const read = (pid: string, name: string) => {
      try {
        return fs.readFileSync(`/proc/${pid}/${name}`, "latin1");
      } catch {
        return "";
      }
    };
    const own = fs.readdirSync("/proc").filter((pid) => read(pid, "environ").includes(this.home));
    return own.map((pid) => read(pid, "cmdline").replaceAll("\0", " ")).filter((line) => line.includes(word));
  }

  async quit(): Promise<void> {
    const { server } = this;
    if (server?.pid !== undefined && server.exitCode === null && server.signalCode === null) {
      process.kill(-server.pid);
      await once(server, "exit");
    }
    await this.browser?.close();
  }

  log(): string {
    const names = fs.readdirSync(this.path("data"), { recursive: true, encoding: "utf8" });
    const logs = names.filter((name) => name.endsWith("Breachpoint.log"));
    return logs.map((name) => fs.readFileSync(this.path(`data/${name}`), "utf8")).join("");
  }

  remove(): void {
    fs.rmSync(this.home, { recursive: true, maxRetries: 10 });
  }
}
