// Marks a file whose search was not complete, on its tab and in the explorer.

import * as vscode from "vscode";
import type { State, Statuses } from "./statuses";

const BADGES: Partial<Record<State, string>> = { "out-of-time": "…", incomplete: "?", failed: "!" };

export function showBadges(statuses: Statuses): vscode.Disposable {
  return vscode.window.registerFileDecorationProvider({
    onDidChangeFileDecorations: statuses.onDidChange,
    provideFileDecoration: (uri) => {
      const status = statuses.of(uri);
      const badge = status && BADGES[status.state];
      return badge ? new vscode.FileDecoration(badge, `Breachpoint: ${status.message}`) : undefined;
    },
  });
}
