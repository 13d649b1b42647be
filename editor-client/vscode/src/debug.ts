// Shows a witness in VS Code's debugger, through the server's debug adapter.

import * as path from "node:path";
import * as vscode from "vscode";
import { SECTION, findServer } from "./settings";

export function offerDebugger(context: vscode.ExtensionContext): vscode.Disposable {
  return vscode.debug.registerDebugAdapterDescriptorFactory(SECTION, {
    createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(findServer(context), ["dap"]),
  });
}

/** It takes the place of the finding that is being debugged, if one is. */
export async function debug(witness: string): Promise<void> {
  const earlier = vscode.debug.activeDebugSession;
  if (earlier?.type === SECTION) {
    await vscode.debug.stopDebugging(earlier);
  }
  const name = path.basename(witness);
  const configuration = { type: SECTION, request: "launch", name, witness };
  if (await vscode.debug.startDebugging(undefined, configuration, { suppressSaveBeforeStart: true })) {
    // VS Code shows the variables by itself only for a window's first session.
    await vscode.commands.executeCommand("workbench.debug.action.focusVariablesView");
  }
}
