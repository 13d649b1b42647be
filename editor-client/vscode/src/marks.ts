// Draws what was examined: each function's state, the changed lines that no input reached, and coverage.

import * as vscode from "vscode";
import type { FileStatus, Statuses } from "./statuses";

interface Mark {
  line: number;
  hover?: string;
  /** Stands after the line. */
  label?: string;
}

interface Layer {
  look: vscode.DecorationRenderOptions;
  marks: (status: FileStatus) => Mark[];
}

function shade(reach: string, colour: string, hover?: string): Layer {
  return {
    look: { isWholeLine: true, backgroundColor: new vscode.ThemeColor(colour) },
    marks: ({ coverage = [] }) =>
      coverage.filter((own) => own.reach === reach).map(({ line }) => ({ line, ...(hover && { hover }) })),
  };
}

function labels(colour: string): vscode.DecorationRenderOptions {
  return { after: { color: new vscode.ThemeColor(colour), fontStyle: "italic", margin: "0 0 0 2em" } };
}

const LAYERS: Layer[] = [
  shade("covered", "diffEditor.insertedLineBackground"),
  shade("not-reached", "diffEditor.removedLineBackground", "Not reached"),
  shade("unreachable", "editor.inactiveSelectionBackground", "Proved unreachable"),
  {
    look: labels("editorCodeLens.foreground"),
    marks: ({ functions = [] }) =>
      vscode.workspace.getConfiguration("breachpoint").get<boolean>("showFunctions", true)
        ? functions.map(({ line, message }) => ({ line, label: message }))
        : [],
  },
  {
    look: labels("editorWarning.foreground"),
    marks: ({ unreached = [] }) => unreached.map((line) => ({ line, label: "changed, not reached" })),
  },
];

export class Marks implements vscode.Disposable {
  private readonly layers = LAYERS.map(({ look, marks }) => ({
    marks,
    decoration: vscode.window.createTextEditorDecorationType(look),
  }));
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly statuses: Statuses) {
    const draw = () => {
      vscode.window.visibleTextEditors.forEach((editor) => {
        this.draw(editor);
      });
    };
    this.listeners = [
      statuses.onDidChange(draw),
      vscode.window.onDidChangeVisibleTextEditors(draw),
      vscode.workspace.onDidChangeConfiguration(draw),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, ...this.layers.map((layer) => layer.decoration)).dispose();
  }

  private draw(editor: vscode.TextEditor): void {
    const { document } = editor;
    const status = this.statuses.of(document.uri);
    const place = ({ line, hover, label }: Mark): vscode.DecorationOptions => {
      const { range } = document.lineAt(line - 1);
      return {
        range: label ? new vscode.Range(range.end, range.end) : range,
        ...(hover && { hoverMessage: hover }),
        ...(label && { renderOptions: { after: { contentText: label } } }),
      };
    };
    for (const { marks, decoration } of this.layers) {
      const own = status ? marks(status).filter(({ line }) => line <= document.lineCount) : [];
      editor.setDecorations(decoration, own.map(place));
    }
  }
}
