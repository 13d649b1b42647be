// The status bar item: the state of the active file's check, or why nothing is being checked.

import * as vscode from "vscode";
import { type State, type Statuses, describe } from "./statuses";

const LOOKS: Record<State, { icon: string; label: string; command: string }> = {
  unchecked: { icon: "circle-large-outline", label: "not checked", command: "breachpoint.checkFile" },
  paused: { icon: "debug-pause", label: "paused", command: "breachpoint.chooseMode" },
  running: { icon: "sync~spin", label: "running", command: "breachpoint.chooseMode" },
  complete: { icon: "check", label: "complete", command: "workbench.actions.view.problems" },
  "out-of-time": { icon: "watch", label: "out of time", command: "breachpoint.searchFileLonger" },
  incomplete: { icon: "warning", label: "incomplete", command: "breachpoint.showOutput" },
  failed: { icon: "error", label: "failed", command: "breachpoint.showOutput" },
};

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly statuses: Statuses) {
    this.item.name = "Breachpoint";
    const draw = () => {
      this.draw();
    };
    this.listeners = [statuses.onDidChange(draw), vscode.window.onDidChangeActiveTextEditor(draw)];
  }

  private draw(): void {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && this.statuses.of(document.uri);
    const { obstacle } = this.statuses;
    if (obstacle) {
      this.show("circle-slash", obstacle.label, obstacle.reason, obstacle.command, true);
    } else if (status) {
      const { findings, state, continues } = status;
      const { icon, label, command } = LOOKS[state];
      const found = findings > 0 ? `${String(findings)} finding${findings === 1 ? "" : "s"}, ` : "";
      const shownIcon = found && state === "complete" ? "bug" : icon;
      const words = found + (continues && state === "out-of-time" ? "still searching" : label);
      this.show(shownIcon, words, describe(status), command, state === "failed");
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
