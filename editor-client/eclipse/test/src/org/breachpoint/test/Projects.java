package org.breachpoint.test;

import static org.breachpoint.test.Ui.await;
import static org.breachpoint.test.Ui.check;

import java.nio.file.Files;
import java.nio.file.Path;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.resources.IResource;

/** Findings in files that are not open, in several projects, and across a restart. */
final class Projects {
    private static final String PROGRAM = """
            #include <stdio.h>
            #include "size.inc"
            int table[SIZE];
            int main(void) {
                if (getchar() == 'x')
                    table[4] = 1;
                return 0;
            }
            """;
    private static final String FINDING = "[out-of-bounds]";
    private static final Path PIDS = Path.of(System.getProperty("user.home"), "pids");

    private Projects() {}

    private static Source create(String project) throws Exception {
        new Source(project, "size.inc").write("#define SIZE 4\n");
        return new Source(project, "main.c").write(PROGRAM);
    }

    static void play() throws Exception {
        Source stranger = create("stranger").open();
        Source first = create("first [1]").trust(true).open();
        first.awaitProblem(FINDING);
        first.awaitMark("main: search complete");
        first.close();
        await("the editor's marks to go", () -> first.markers(Source.EXAMINED).length == 0);
        first.awaitProblem(FINDING);

        Source size = new Source("first [1]", "size.inc").write("#define SIZE 40\n");
        await("the finding to go with its cause", () -> first.problems().length == 0);
        size.write("#define SIZE 3\n");

        Source second = create("second").trust(true);
        Ui.choose("Check the Workspace");
        Ui.awaitNotice("second: 1 finding");
        Ui.awaitNotice("first [1]: 1 finding");
        first.awaitProblem(FINDING);
        second.awaitProblem(FINDING);
        check(stranger.markers(IMarker.MARKER).length == 0, "nothing on a project that is not trusted");

        Path outside = Files.createDirectory(Path.of(System.getProperty("user.home"), "outside"));
        Files.writeString(outside.resolve("far.c"), PROGRAM.replace("#include \"size.inc\"", "#define SIZE 2"));
        second.file.getProject().getFolder("linked").createLink(outside.toUri(), IResource.NONE, null);
        Source linked = new Source("second", "linked/far.c").open();
        linked.awaitProblem(FINDING);

        linked.discard();
        await("one project's findings to go with its switch", () -> second.problems().length + linked.problems().length == 0);
        // With no search after the restart, what shows then has been kept.
        Ui.setPreference("Check a file", "Never (paused)");
        first.awaitProblem(FINDING);
        Files.write(PIDS, Processes.running("lsp").stream().map(process -> Long.toString(process.pid())).toList());
    }

    static void afterRestart() throws Exception {
        await("the last start's processes to have ended", () -> Files.readAllLines(PIDS).stream()
                .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream()).allMatch(Processes::hasEnded));
        Source first = new Source("first [1]", "main.c");
        first.awaitProblem(FINDING);
        check(Ui.onUi(() -> Ui.page().getEditorReferences().length) == 0, "no editor to be open");
        check(new Source("second", "main.c").problems().length == 0, "nothing on a project that is no longer trusted");

        new Source("first [1]", "size.inc").write("#define SIZE 40\n");
        first.quickFix(6, "Debug this finding");
        Ui.awaitNotice("the fault is gone");
        await("the adapter to end", () -> Processes.running("dap").isEmpty());
        first.open();
        Ui.choose("Check This File");
        await("the command to clear the finding", () -> first.problems().length == 0);
        first.file.getProject().close(null);
        await("the server to end with the last project", () -> Processes.running("lsp").isEmpty());
    }
}
