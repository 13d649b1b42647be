// Starts and stops the language server.

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, State } from "vscode-languageclient/node";
import { debug } from "./debug";
import { SECTION, findServer, serverSettings } from "./settings";
import { type FileStatus, type Obstacle, type Statuses, describe } from "./statuses";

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

export class Server {
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly output: vscode.LogOutputChannel,
    private readonly statuses: Statuses,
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

  /** Runs one of the server's commands, once that has started. */
  async command(name: string, uri?: vscode.Uri): Promise<void> {
    await this.lastRestart;
    if (this.client?.isRunning()) {
      await vscode.commands.executeCommand(`${SECTION}.${name}`, ...(uri ? [uri.toString()] : []));
    } else {
      void vscode.window.showWarningMessage((this.statuses.obstacle ?? STOPPED).reason);
    }
  }

  private block(obstacle: Obstacle): void {
    this.output.warn(obstacle.reason);
    this.statuses.reset(obstacle);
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
        // VS Code takes a header for C++, and other included files for whatever their names suggest.
        documentSelector: [{ scheme: "file", pattern: "**/*.{c,h,inc,inl,def}" }],
        diagnosticCollectionName: SECTION,
        outputChannel: this.output,
        initializationOptions: serverSettings,
        middleware: {
          executeCommand: (name, parameters, next): unknown =>
            name === "breachpoint.debug" ? debug(String(parameters[0])) : next(name, parameters),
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
      const uri = vscode.Uri.parse(status.uri);
      const earlier = this.statuses.of(uri);
      this.statuses.update(status);
      if (status.state !== "running" && (!earlier || describe(earlier) !== describe(status))) {
        this.output.info(`${vscode.workspace.asRelativePath(uri)}: ${describe(status)}`);
      }
    });
    client.onDidChangeState(({ newState }) => {
      this.statuses.reset(newState === State.Stopped ? STOPPED : undefined);
    });
    this.client = client;
    await client.start();
  }
}
