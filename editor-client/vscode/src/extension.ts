// The extension's entry: connects VS Code's commands and events to the server.

import * as vscode from "vscode";
import { Shading } from "./coverage";
import { Server } from "./server";
import { SECTION, chooseMode } from "./settings";
import { StatusBar } from "./status";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("Breachpoint", { log: true });
  const statusBar = new StatusBar();
  const shading = new Shading();
  const server = new Server(context, output, statusBar, shading);
  running = server;
  context.subscriptions.push(
    output,
    statusBar,
    shading,
    vscode.commands.registerCommand("breachpoint.showCoverage", () => server.command("breachpoint.coverage")),
    vscode.commands.registerCommand("breachpoint.writeFileTests", () =>
      server.command("breachpoint.writeTests"),
    ),
    vscode.commands.registerCommand("breachpoint.checkFile", () => server.command("breachpoint.check")),
    vscode.commands.registerCommand("breachpoint.searchFileLonger", () =>
      server.command("breachpoint.searchLonger"),
    ),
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
