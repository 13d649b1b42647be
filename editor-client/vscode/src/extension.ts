// The extension's entry: connects VS Code's commands and events to the server.

import * as vscode from "vscode";
import { showBadges } from "./badges";
import { offerDebugger } from "./debug";
import { Marks } from "./marks";
import { Server } from "./server";
import { SECTION, chooseMode } from "./settings";
import { StatusBar } from "./status";
import { Statuses } from "./statuses";

/** The server's commands, by the names that they have in the palette. */
const ON_FILE = {
  checkFile: "check",
  searchFileLonger: "searchLonger",
  showCoverage: "coverage",
  writeFileTests: "writeTests",
};
const ON_WORKSPACE = { checkFolders: "checkWorkspace", cancelSearches: "cancel" };

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("Breachpoint", { log: true });
  const statuses = new Statuses();
  const server = new Server(context, output, statuses);
  running = server;
  context.subscriptions.push(
    output,
    statuses,
    new StatusBar(statuses),
    new Marks(statuses),
    showBadges(statuses),
    offerDebugger(context),
    ...Object.entries(ON_FILE).map(([ours, theirs]) =>
      vscode.commands.registerCommand(`${SECTION}.${ours}`, () =>
        server.command(theirs, vscode.window.activeTextEditor?.document.uri),
      ),
    ),
    ...Object.entries(ON_WORKSPACE).map(([ours, theirs]) =>
      vscode.commands.registerCommand(`${SECTION}.${ours}`, () => server.command(theirs)),
    ),
    vscode.commands.registerCommand("breachpoint.reachLine", () => {
      const editor = vscode.window.activeTextEditor;
      const fragment = String((editor?.selection.active.line ?? 0) + 1);
      return server.command("reach", editor?.document.uri.with({ fragment }));
    }),
    vscode.commands.registerCommand("breachpoint.chooseMode", chooseMode),
    vscode.commands.registerCommand("breachpoint.restart", () => server.restart()),
    vscode.commands.registerCommand("breachpoint.showOutput", () => {
      output.show();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration(`${SECTION}.serverPath`)) {
        await server.restart();
      } else if (change.affectsConfiguration(SECTION)) {
        await server.sendSettings();
      }
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
