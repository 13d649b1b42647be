package org.breachpoint.test;

import java.util.List;
import java.util.stream.Stream;

/** What the workbench has started. */
final class Processes {
    private Processes() {}

    /** The children that run a subcommand of Breachpoint, and all that they have started. */
    static List<ProcessHandle> running(String subcommand) {
        return ProcessHandle.current().children()
                .filter(child -> List.of(child.info().arguments().orElse(new String[0])).contains(subcommand))
                .flatMap(child -> Stream.concat(Stream.of(child), child.descendants())).toList();
    }

    /** A container may have nothing that reaps an orphan, which then lingers with no command. */
    static boolean hasEnded(ProcessHandle process) {
        return !process.isAlive() || process.info().command().isEmpty();
    }
}
