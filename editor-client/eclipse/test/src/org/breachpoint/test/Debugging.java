package org.breachpoint.test;

import static org.breachpoint.test.Ui.await;
import static org.breachpoint.test.Ui.check;
import static org.breachpoint.test.Ui.page;

import java.util.List;
import java.util.Map;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.preferences.InstanceScope;
import org.eclipse.debug.core.DebugPlugin;
import org.eclipse.debug.core.ILaunch;
import org.eclipse.debug.core.model.IStackFrame;
import org.eclipse.debug.core.model.IVariable;
import org.eclipse.debug.core.model.LineBreakpoint;
import org.eclipse.debug.ui.DebugUITools;
import org.eclipse.debug.ui.IDebugUIConstants;
import org.eclipse.jface.viewers.IStructuredSelection;

/** Two findings of one program, in Eclipse's debugger. */
final class Debugging {
    private static final String PROGRAM = """
            #include <stdio.h>
            struct pair { int left, right; };
            static int table[4];
            static void put(int at, struct pair *pair) {
                table[at] = pair->right;
            }
            int main(void) {
                struct pair pair = {1, 2};
                int c = getchar();
                if (c == 'x')
                    put(4, &pair);
                if (c == 'y')
                    return 7 / (c - 'y');
                return 0;
            }
            """;

    /** Like those that CDT's editor sets. */
    private static final class Breakpoint extends LineBreakpoint {
        Breakpoint(Source source, int line) throws CoreException {
            setMarker(source.file.createMarker(LINE_BREAKPOINT_MARKER,
                    Map.of(ID, getModelIdentifier(), ENABLED, true, PERSISTED, false, IMarker.LINE_NUMBER, line)));
        }

        @Override
        public String getModelIdentifier() {
            return "org.breachpoint.test";
        }
    }

    private Debugging() {}

    static void play() throws Exception {
        // Otherwise Eclipse asks.
        InstanceScope.INSTANCE.getNode("org.eclipse.debug.ui")
                .put("org.eclipse.debug.ui.switch_perspective_on_suspend", "always");
        Source program = new Source("two bugs", "pair.c").write(PROGRAM).trust(true).open();
        program.awaitMark("main: search complete");
        program.close();

        program.quickFix(5, "Debug this finding");
        await("the Debug perspective", () -> page().getPerspective().getId().equals(IDebugUIConstants.ID_DEBUG_PERSPECTIVE));
        IStackFrame frame = awaitFrame("put() at pair.c:5");
        await("the editor to open", () -> page().getActiveEditor() != null
                && page().getActiveEditor().getTitle().equals("pair.c"));
        program.open().awaitAnnotated("currentIP", "table[at] = pair->right;");
        check(frame.getThread().getStackFrames()[1].getName().equals("main() at pair.c:11"), "the caller");
        IVariable[] fields = named(frame.getVariables(), "pair").getValue().getVariables();
        check(named(fields, "right").getValue().getValueString().equals("2"), "a field behind a pointer");
        Ui.act(() -> page().showView(IDebugUIConstants.ID_VARIABLE_VIEW));
        await("a row in Variables", () -> Ui.rows().anyMatch(row -> row.getText(0).equals("at") && row.getText(1).equals("4")));
        Ui.screenshot("eclipse-debugger");
        List<ProcessHandle> first = processes();

        Breakpoint breakpoint = new Breakpoint(program, 10);
        DebugPlugin.getDefault().getBreakpointManager().addBreakpoint(breakpoint);
        program.quickFix(13, "Debug this finding");
        awaitFrame("main() at pair.c:10").stepOver();
        awaitFrame("main() at pair.c:12").resume();
        frame = awaitFrame("main() at pair.c:13");
        program.awaitAnnotated("currentIP", "return 7 / (c - 'y');");
        await("the first run to end", () -> first.stream().allMatch(Processes::hasEnded));

        List<ProcessHandle> second = processes();
        ILaunch launch = frame.getLaunch();
        launch.terminate();
        await("no process to be left", () -> launch.isTerminated() && second.stream().allMatch(Processes::hasEnded));
        breakpoint.delete();
        program.discard();
    }

    /** Waits until the Debug view has selected it. */
    private static IStackFrame awaitFrame(String name) throws Exception {
        IStackFrame[] selected = {null};
        await("the frame " + name, () -> {
            Object context = DebugUITools.getDebugContextManager()
                    .getContextService(page().getWorkbenchWindow()).getActiveContext();
            selected[0] = context instanceof IStructuredSelection rows
                    && rows.getFirstElement() instanceof IStackFrame frame ? frame : null;
            return selected[0] != null && selected[0].getName().equals(name);
        });
        return selected[0];
    }

    private static IVariable named(IVariable[] variables, String name) throws CoreException {
        for (IVariable variable : variables) {
            if (variable.getName().equals(name)) {
                return variable;
            }
        }
        throw new AssertionError("expected the variable " + name);
    }

    private static List<ProcessHandle> processes() {
        List<ProcessHandle> all = Processes.running("dap");
        check(all.size() >= 3, "the adapter, GDB and the program to run");
        return all;
    }
}
