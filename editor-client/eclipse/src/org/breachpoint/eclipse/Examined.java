package org.breachpoint.eclipse;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.breachpoint.eclipse.Markers.Mark;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.DiagnosticSeverity;
import org.eclipse.lsp4j.Position;
import org.eclipse.lsp4j.Range;
import org.eclipse.ui.PlatformUI;

/** Shows how far each open file has been searched: marks in its editor, and a word after its name. */
final class Examined {
    private static final Map<String, String> SHORTFALLS =
            Map.of("out-of-time", "out of time", "incomplete", "search incomplete", "failed", "not checked");

    record Function(String name, int line, String state, String message) {}

    record Line(int line, String reach) {}

    /** The notification {@code breachpoint/status}. Lines count from 1, and an empty list comes as null. */
    record FileStatus(String uri, String state, String message, List<String> details, boolean continues,
            List<Function> functions, List<Integer> unreached, List<Line> coverage) {}

    /** By URI, for each file that has marks. */
    private final Map<String, String> states = new ConcurrentHashMap<>();

    Optional<String> shortfall(String uri) {
        return Optional.ofNullable(states.get(uri)).map(SHORTFALLS::get);
    }

    void show(FileStatus status) {
        if (Plugin.get().documents.isOpen(status.uri())) {
            Plugin.get().markers.replaceExamined(status.uri(), marks(status));
            if (!status.state().equals(states.put(status.uri(), status.state()))) {
                redecorate();
            }
        }
    }

    /** The server says nothing more of a closed file, so its marks would go stale. */
    void forget(String uri) {
        if (states.remove(uri) != null) {
            Plugin.get().markers.replaceExamined(uri, List.of());
            redecorate();
        }
    }

    void clear() {
        states.keySet().forEach(this::forget);
    }

    private static void redecorate() {
        PlatformUI.getWorkbench().getDecoratorManager().update(Decorator.ID);
    }

    private static List<Mark> marks(FileStatus status) {
        List<Mark> marks = new ArrayList<>();
        // A failure comes as a diagnostic.
        if (status.state().equals("out-of-time") || status.state().equals("incomplete")) {
            String summary = status.message() + (status.continues() ? ", and goes on in the background" : "");
            marks.add(mark("unfinished", 1, summary + "\n" + String.join("\n", all(status.details()))));
        }
        for (Function function : all(status.functions())) {
            String type = function.state().equals("edited") ? "unsearched" : function.state();
            marks.add(mark(type, function.line(), function.name() + ": " + function.message()));
        }
        all(status.unreached()).forEach(line -> marks.add(mark("unreached", line, "No input has reached this changed line")));
        all(status.coverage()).forEach(line -> marks.add(switch (line.reach()) {
            case "covered" -> mark("covered", line.line(), "An input ran this line");
            case "unreachable" -> mark("uncovered", line.line(), "No input within the bounds can reach this line");
            default -> mark("uncovered", line.line(), "No input has reached this line yet");
        }));
        return marks;
    }

    private static Mark mark(String type, int line, String message) {
        var range = new Range(new Position(line - 1, 0), new Position(line - 1, Integer.MAX_VALUE));
        return new Mark(Plugin.ID + "." + type, new Diagnostic(range, message, DiagnosticSeverity.Information, null));
    }

    private static <T> List<T> all(List<T> list) {
        return Objects.requireNonNullElse(list, List.of());
    }
}
