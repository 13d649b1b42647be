// The least extension that puts clangd beside Breachpoint.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

export async function activate(): Promise<void> {
  const command = vscode.workspace.getConfiguration("clangd-client").get("path", "clangd");
  await new LanguageClient("clangd", { command }, { documentSelector: [{ language: "c" }] }).start();
}
