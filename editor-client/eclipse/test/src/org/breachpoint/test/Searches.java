package org.breachpoint.test;

import static org.breachpoint.test.Ui.await;

import java.util.List;
import java.util.stream.Stream;
import org.eclipse.core.runtime.jobs.Job;

/** A search that never ends by itself: in the background, and on command. */
final class Searches {
    /** The hash stays odd, and its paths neither end nor merge. */
    private static final String ENDLESS = """
            #include <stdio.h>
            int main(void) {
                unsigned hash = 1;
                for (int c = getchar(); c != EOF; c = getchar()) {
                    if (c == 'a')
                        hash = hash * 31 + 2;
                    else
                        hash = hash * 17 + 4;
                    if (hash == 0)
                        return 1 / hash;
                }
                return 0;
            }
            """;
    private static final String SHORTFALL = "ran out of time";

    private Searches() {}

    static void play() throws Exception {
        Ui.setPreference("for a save", "1");
        Source endless = new Source("endless", "hash.c").write(ENDLESS).trust(true).open();
        endless.awaitMark(SHORTFALL + ", and goes on in the background");
        endless.awaitLabel("hash.c [out of time]");
        Ui.setPreference("background", "0");
        endless.awaitMark(SHORTFALL + ";");

        Ui.choose("Search Longer");
        awaitSearch(endless);
        jobs().forEach(Job::cancel);
        awaitEnd(endless);

        endless.quickFix(1, "Search longer");
        awaitSearch(endless);
        Ui.choose("Cancel");
        awaitEnd(endless);
        endless.discard();
        Ui.setPreference("for a save", "600");
    }

    private static List<Job> jobs() {
        return Stream.of(Job.getJobManager().find(null)).filter(job -> job.getName().equals("Breachpoint search")).toList();
    }

    private static void awaitSearch(Source source) throws Exception {
        await("a job for the search", () -> !jobs().isEmpty() && !source.messages(Source.EXAMINED).contains(SHORTFALL));
    }

    /** The search has an hour, so the mark returns only if the server has stopped it. */
    private static void awaitEnd(Source source) throws Exception {
        source.awaitMark(SHORTFALL);
        await("the job to end", () -> jobs().isEmpty());
    }
}
