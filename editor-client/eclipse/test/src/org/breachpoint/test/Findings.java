package org.breachpoint.test;

import static org.breachpoint.test.Ui.act;
import static org.breachpoint.test.Ui.await;
import static org.breachpoint.test.Ui.check;
import static org.breachpoint.test.Ui.page;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.eclipse.core.resources.IMarker;
import org.eclipse.swt.widgets.Table;
import org.eclipse.ui.IPageLayout;

/** One finding, from the project's switch to its fix. */
final class Findings {
    private Findings() {}

    static void play() throws Exception {
        String sample = Files.readString(Path.of(System.getProperty("sample")));
        Source scores = new Source("my game [1]", "scores.c").write(sample).open();
        // These searches end by themselves, however slow the machine is.
        Ui.setPreference("for a save", "600");
        Ui.setPreference("longer", "3600");
        Ui.choose("Check This File");
        Ui.awaitNotice("Properties > Breachpoint");
        check(scores.problems().length == 0 && Processes.running("lsp").isEmpty(), "nothing to run unasked");
        Ui.setPreference("Executable", "/nonexistent/breachpoint");
        scores.trust(true).awaitProblem("not checked: Cannot run program");
        Ui.setPreference("Executable", "breachpoint");

        scores.awaitProblem("CWE-121");
        scores.awaitProblem("standard input: \"10");
        scores.awaitAnnotated("error", "scores[player]");
        act(() -> page().showView(IPageLayout.ID_PROBLEM_VIEW));
        await("its row in Problems", () -> Ui.rows().anyMatch(row -> row.getText().startsWith("Errors (1")));

        scores.awaitMark("main: search complete");
        scores.quickFix(11, "Show the path");
        await("the path and the values", () -> Ui.widgets(Ui.shell(), Table.class).anyMatch(table ->
                Stream.of(table.getItems()).anyMatch(row -> row.getText(0).equals("scores.c:7"))
                && Stream.of(table.getItems()).anyMatch(row -> row.getText(1).equals("player = 10"))));
        Ui.screenshot("eclipse");
        scores.quickFix(11, "Open the witness");
        await("the witness", () -> page().getActiveEditor().getTitle().equals("stdin"));

        scores.quickFix(11, "Suppress with a comment");
        await("the marker to follow the edit", () ->
                Stream.of(scores.problems()).anyMatch(marker -> marker.getAttribute(IMarker.LINE_NUMBER, 0) == 12));
        scores.awaitAnnotated("error", "scores[player]");
        scores.typeAndSave("", "");
        awaitClean(scores);
        scores.typeAndSave("/* breachpoint: ignore out-of-bounds */", "");
        scores.awaitProblem("CWE-121");
        scores.typeAndSave("<= 10", "< 10");
        awaitClean(scores);
        scores.awaitAnnotated("error");
        scores.typeAndSave("< 10", "< @");
        scores.awaitProblem("not checked");
        scores.awaitLabel("scores.c [not checked]");

        scores.trust(false);
        await("the markers to go with the switch", () -> scores.markers(IMarker.MARKER).length == 0);
        await("the server to end", () -> Processes.running("lsp").isEmpty());
        act(() -> page().closeAllEditors(false));
    }

    /** This quick fix edits another file than the finding's. */
    static void stateContract() throws Exception {
        Source settings = new Source("contract", "breachpoint.toml").write("");
        Source last = new Source("contract", "last.c").write("int last(const int *p, int n) {\n    return p[n];\n}\n");
        last.trust(true).open().quickFix(2, "Assume no size: add the contract `last: p[]`");
        await("the settings to be edited", () -> Stream.of(page().getDirtyEditors())
                .anyMatch(editor -> editor.getTitle().equals("breachpoint.toml")));
        act(() -> page().saveAllEditors(false));
        check(Files.readString(settings.file.getLocation().toFile().toPath()).contains("last: p[]"), "the contract");
        await("the warning to go with its assumption", () -> last.problems().length == 0);
        last.discard();
    }

    private static void awaitClean(Source source) throws Exception {
        await("the finding to clear", () -> source.problems().length == 0);
        source.awaitMark("main: search complete");
    }
}
