// Starts and stops the language server, and carries out the command that needs a terminal.

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, State } from "vscode-languageclient/node";
import type { Shading } from "./coverage";
import { SECTION, findServer, serverSettings } from "./settings";
import { type FileStatus, type Obstacle, type StatusBar, describe } from "./status";

const UNTRUSTED: Obstacle = {
  label: "workspace not trusted",
  reason:
    "Breachpoint compiles and runs this workspace's code, so it checks nothing until you trust the workspace.",
  command: "workbench.trust.manage",
};

const STOPPED: Obstacle = {
  label: "server stopped",
  reason: "Nothing is being checked. Click to start the server again.",
  command: "breachpoint.restart",
};

/** A task, unlike a bare terminal, stays open when the replay fails, so that its message can be read. */
async function debug(program: string, witness: string): Promise<void> {
  const execution = new vscode.ProcessExecution(program, ["replay", witness, "--debug"]);
  const task = new vscode.Task(
    { type: "breachpoint" },
    vscode.TaskScope.Workspace,
    "debug",
    "Breachpoint",
    execution,
  );
  task.presentationOptions = { focus: true, clear: true };
  await vscode.tasks.executeTask(task);
}

export class Server {
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly output: vscode.LogOutputChannel,
    private readonly statusBar: StatusBar,
    private readonly shading: Shading,
  ) {}

  /** Restarts take turns, since two clients cannot register the same commands. */
  restart(): Promise<void> {
    this.lastRestart = this.lastRestart
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => {
        const reason = error instanceof Error ? error.message : String(error);
        this.block({ label: "no server", reason, command: "breachpoint.showOutput" });
        void vscode.window.showErrorMessage(reason);
      });
    return this.lastRestart;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) {
      await client.dispose();
    }
  }

  async sendSettings(): Promise<void> {
    const settings = { [SECTION]: serverSettings() };
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  /** Runs one of the server's commands on the active file. */
  async command(name: string): Promise<void> {
    const uri = vscode.window.activeTextEditor?.document.uri;
    if (!this.client?.isRunning()) {
      void vscode.window.showWarningMessage((vscode.workspace.isTrusted ? STOPPED : UNTRUSTED).reason);
    } else if (uri) {
      await vscode.commands.executeCommand(name, uri.toString());
    }
  }

  private block(obstacle: Obstacle): void {
    this.output.warn(obstacle.reason);
    this.statusBar.reset(obstacle);
  }

  private async start(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      this.block(UNTRUSTED);
      return;
    }
    const program = findServer(this.context);
    this.output.info(`Starting ${program}`);
    const client = new LanguageClient(
      SECTION,
      "Breachpoint",
      { command: program, args: ["lsp"] },
      {
        // VS Code takes a header for C++.
        documentSelector: [{ scheme: "file", pattern: "**/*.{c,h}" }],
        diagnosticCollectionName: SECTION,
        outputChannel: this.output,
        initializationOptions: serverSettings,
        middleware: {
          executeCommand: (name, parameters, next): unknown =>
            name === "breachpoint.debug" ? debug(program, String(parameters[0])) : next(name, parameters),
        },
      },
    );
    client.registerFeature({
      fillClientCapabilities: (capabilities) => (capabilities.experimental = { breachpointStatus: true }),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
    client.onNotification("breachpoint/status", (status: FileStatus) => {
      this.statusBar.update(status);
      this.shading.update(status);
      if (status.state !== "running") {
        this.output.info(
          `${vscode.workspace.asRelativePath(vscode.Uri.parse(status.uri))}: ${describe(status)}`,
        );
      }
    });
    client.onDidChangeState(({ newState }) => {
      this.statusBar.reset(newState === State.Stopped ? STOPPED : undefined);
    });
    this.client = client;
    await client.start();
  }
}
