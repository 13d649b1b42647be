// The status bar item: the state of the active file's check, or why nothing is being checked.

import * as vscode from "vscode";

/** The parameters of the server's `breachpoint/status`. */
export interface FileStatus {
  uri: string;
  state: keyof typeof LOOKS;
  message: string;
  details: string[];
  findings: number;
  coverage?: { line: number; reach: "covered" | "not-reached" | "unreachable" }[];
}

export interface Obstacle {
  label: string;
  reason: string;
  command: string;
}

const LOOKS = {
  unchecked: { icon: "circle-large-outline", label: "not checked", command: "breachpoint.checkFile" },
  paused: { icon: "debug-pause", label: "paused", command: "breachpoint.chooseMode" },
  running: { icon: "sync~spin", label: "running", command: "breachpoint.chooseMode" },
  complete: { icon: "check", label: "complete", command: "workbench.actions.view.problems" },
  "out-of-time": { icon: "watch", label: "out of time", command: "breachpoint.searchFileLonger" },
  incomplete: { icon: "warning", label: "incomplete", command: "breachpoint.showOutput" },
  failed: { icon: "error", label: "failed", command: "breachpoint.showOutput" },
};

export function describe(status: FileStatus): string {
  return [status.message, ...status.details].join("\n");
}

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  private readonly files = new Map<string, FileStatus>();
  private obstacle: Obstacle | undefined;
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => {
      this.draw();
    }),
    vscode.workspace.onDidCloseTextDocument((document) => this.files.delete(document.uri.toString())),
  ];

  constructor() {
    this.item.name = "Breachpoint";
  }

  update(status: FileStatus): void {
    this.files.set(vscode.Uri.parse(status.uri).toString(), status);
    this.draw();
  }

  /** Forgets all that the last server said. */
  reset(obstacle?: Obstacle): void {
    this.files.clear();
    this.obstacle = obstacle;
    this.draw();
  }

  private draw(): void {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && this.files.get(document.uri.toString());
    if (this.obstacle) {
      this.show("circle-slash", this.obstacle.label, this.obstacle.reason, this.obstacle.command, true);
    } else if (status) {
      const { icon, label, command } = LOOKS[status.state];
      const { findings, state } = status;
      const found = findings > 0 ? `${String(findings)} finding${findings === 1 ? "" : "s"}, ` : "";
      const shownIcon = found && state === "complete" ? "bug" : icon;
      this.show(shownIcon, found + label, describe(status), command, state === "failed");
    } else {
      this.item.hide();
    }
  }

  private show(icon: string, label: string, tooltip: string, command: string, isAlarming: boolean): void {
    this.item.text = `$(${icon}) Breachpoint: ${label}`;
    this.item.tooltip = tooltip;
    this.item.command = command;
    this.item.backgroundColor = isAlarming
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    this.item.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }
}
