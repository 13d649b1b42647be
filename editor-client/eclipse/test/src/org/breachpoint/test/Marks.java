package org.breachpoint.test;

import static org.breachpoint.test.Ui.await;
import static org.breachpoint.test.Ui.check;

import java.util.stream.Stream;
import org.eclipse.core.resources.IMarker;

/** The marks of what was examined, and the commands on one file. */
final class Marks {
    private static final String LIBRARY = """
            int clamp(int n) {
                if (n > 9)
                    return 9;
                return n;
            }
            int sign(int n) {
                return n < 0;
            }
            """;

    private Marks() {}

    static void play() throws Exception {
        Source library = new Source("library", "clamp.c").write(LIBRARY).trust(true).open();
        library.awaitAnnotated("complete", "int clamp(int n) {", "int sign(int n) {");
        library.type("    return n;", "    if (n > 20)\n        return 20;\n    return n;");
        library.awaitMark("clamp: edited");
        library.awaitMark("sign: searched before the last edit");
        library.typeAndSave("", "");
        library.awaitAnnotated("unreached", "return 20;");
        library.quickFix(5, "Find an input that reaches this line");
        Ui.awaitNotice("clamp.c:5 is unreachable");

        Ui.choose("Show Coverage");
        library.awaitAnnotated("uncovered", "return 20;");
        await("shading on a line that ran", () -> library.annotated("covered").contains("return 9;"));
        library.type("", "/* \uD83D\uDE00 */\n\n");
        await("the marks to follow the typing", () -> Stream.of(library.markers("org.breachpoint.eclipse.unreached"))
                .anyMatch(marker -> marker.getAttribute(IMarker.LINE_NUMBER, 0) == 7));
        library.awaitAnnotated("unreached", "return 20;");
        library.awaitAnnotated("uncovered", "return 20;");
        check(library.problems().length == 0, "the marks to stay out of Problems");
        Ui.screenshot("eclipse-marks");
        library.typeAndSave("", "");
        library.awaitAnnotated("covered");

        library.goTo("return 9;");
        Ui.choose("Find an Input That Reaches This Line");
        Ui.awaitNotice("clamp.c:5 is reach");
        library.open();
        Ui.choose("Write Tests");
        await("the tests", () -> Ui.page().getActiveEditor().getTitle().endsWith("_test.c"));

        library.open().quickFix(3, "Check only clamp on save");
        library.awaitMark("only clamp is checked");
        library.awaitAnnotated("unsearched", "int sign(int n) {");
        library.awaitLabel("clamp.c [search incomplete]");
        library.close();
        await("the marks to go with the editor", () -> library.markers(Source.EXAMINED).length == 0);
        library.discard();
    }
}
