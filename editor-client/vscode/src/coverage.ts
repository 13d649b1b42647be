// Shades each line of a file by whether the search covered it, from when that is asked for until the next save.

import * as vscode from "vscode";
import type { FileStatus } from "./status";

const LOOKS = {
  covered: { colour: "diffEditor.insertedLineBackground", hover: undefined },
  "not-reached": { colour: "diffEditor.removedLineBackground", hover: "Not reached" },
  unreachable: { colour: "editor.inactiveSelectionBackground", hover: "Proved unreachable" },
};

export class Shading implements vscode.Disposable {
  private readonly lines = new Map<string, FileStatus["coverage"]>();
  private readonly shades = Object.entries(LOOKS).map(([reach, { colour, hover }]) => ({
    reach,
    hover,
    decoration: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor(colour),
    }),
  }));
  private readonly watcher = vscode.window.onDidChangeVisibleTextEditors(() => {
    this.draw();
  });

  update(status: FileStatus): void {
    this.lines.set(vscode.Uri.parse(status.uri).toString(), status.coverage);
    this.draw();
  }

  dispose(): void {
    this.watcher.dispose();
    for (const { decoration } of this.shades) {
      decoration.dispose();
    }
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const document = editor.document;
      const lines = this.lines.get(document.uri.toString()) ?? [];
      for (const { reach, hover, decoration } of this.shades) {
        const own = lines.filter((line) => line.reach === reach && line.line <= document.lineCount);
        const shade = (line: number): vscode.DecorationOptions => ({
          range: document.lineAt(line - 1).range,
          ...(hover && { hoverMessage: hover }),
        });
        editor.setDecorations(
          decoration,
          own.map(({ line }) => shade(line)),
        );
      }
    }
  }
}
