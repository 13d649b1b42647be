// What the server has last said of each open file, or why it says nothing.

import * as vscode from "vscode";

export type State = "unchecked" | "paused" | "running" | "complete" | "out-of-time" | "incomplete" | "failed";

/** The parameters of the server's `breachpoint/status`. */
export interface FileStatus {
  uri: string;
  state: State;
  message: string;
  details: string[];
  findings: number;
  continues?: boolean;
  functions?: { line: number; message: string }[];
  unreached?: number[];
  coverage?: { line: number; reach: "covered" | "not-reached" | "unreachable" }[];
}

export interface Obstacle {
  label: string;
  reason: string;
  command: string;
}

export function describe(status: FileStatus): string {
  return [status.message, ...status.details].join("\n");
}

export class Statuses implements vscode.Disposable {
  obstacle: Obstacle | undefined;
  private readonly files = new Map<string, FileStatus>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri | undefined>();
  /** Gives the file, unless all have changed. */
  readonly onDidChange = this.changes.event;
  private readonly listener = vscode.workspace.onDidCloseTextDocument(({ uri }) => {
    if (this.files.delete(uri.toString())) {
      this.changes.fire(uri);
    }
  });

  of(uri: vscode.Uri): FileStatus | undefined {
    return this.files.get(uri.toString());
  }

  update(status: FileStatus): void {
    const uri = vscode.Uri.parse(status.uri);
    this.files.set(uri.toString(), status);
    this.changes.fire(uri);
  }

  /** Forgets all that the last server said. */
  reset(obstacle?: Obstacle): void {
    this.files.clear();
    this.obstacle = obstacle;
    this.changes.fire(undefined);
  }

  dispose(): void {
    vscode.Disposable.from(this.changes, this.listener).dispose();
  }
}
