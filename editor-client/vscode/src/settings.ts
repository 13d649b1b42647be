// Reads the extension's settings, and spells them as the server does.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

export const SECTION = "breachpoint";
const CLIENTS_OWN = ["serverPath", "showFunctions"];

/** The keys of `breachpoint.toml` are ours in kebab case. An empty string means "not set". */
export function serverSettings(): Record<string, unknown> {
  const all = vscode.workspace.getConfiguration().get<Record<string, unknown>>(SECTION, {});
  const chosen = Object.entries(all).filter(([key, value]) => !CLIENTS_OWN.includes(key) && value !== "");
  return Object.fromEntries(
    chosen.map(([key, value]) => [key.replace(/[A-Z]/g, "-$&").toLowerCase(), value]),
  );
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Gives an absolute path, so the workspace's own files are never taken for the server. */
export function findServer(context: vscode.ExtensionContext): string {
  if (process.platform !== "linux" || process.arch !== "x64") {
    throw new Error("Breachpoint needs Linux on x86-64. Open the folder over SSH, in WSL or in a container.");
  }
  const named = vscode.workspace.getConfiguration(SECTION).get<string>("serverPath", "");
  const folders = [
    ...(process.env.PATH ?? "").split(path.delimiter),
    path.join(os.homedir(), ".cargo", "bin"),
  ];
  const onPath = (name: string) => folders.map((folder) => path.join(folder, name));
  const candidates = named
    ? [named.replace(/^~(?=\/)/, os.homedir()), ...onPath(named)]
    : [context.asAbsolutePath("dist/breachpoint"), ...onPath("breachpoint")];
  const found = candidates.find((file) => path.isAbsolute(file) && isProgram(file));
  if (found === undefined) {
    throw new Error(
      named
        ? `The setting breachpoint.serverPath names ${named}, which is not an executable.`
        : "There is no breachpoint on PATH. Install it, or set breachpoint.serverPath.",
    );
  }
  return found;
}

export async function chooseMode(): Promise<void> {
  const choice = await vscode.window.showQuickPick([
    { label: "automatic", description: "Check a file when it is opened or saved" },
    { label: "save-only", description: "Check a file when it is saved" },
    { label: "paused", description: "Check only on command" },
  ]);
  if (choice) {
    const settings = vscode.workspace.getConfiguration(SECTION);
    const isGlobal = settings.inspect("mode")?.workspaceValue === undefined;
    await settings.update("mode", choice.label, isGlobal);
  }
}
