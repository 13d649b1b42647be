package org.breachpoint.test;

import static org.breachpoint.test.Ui.check;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.eclipse.core.runtime.Platform;
import org.eclipse.core.runtime.jobs.Job;
import org.eclipse.swt.widgets.Display;
import org.eclipse.ui.IStartup;
import org.eclipse.ui.PlatformUI;

/** Uses the plug-in in a real workbench, through its menu, pages, editors, views and markers alone. */
public final class Scenario implements IStartup {
    private interface Part {
        void play() throws Exception;
    }

    private final List<Throwable> crashes = new CopyOnWriteArrayList<>();

    @Override
    public void earlyStartup() {
        Platform.addLogListener((status, plugin) -> {
            if (status.getException() instanceof RuntimeException crash && Stream.of(crash.getStackTrace())
                    .anyMatch(frame -> frame.getClassName().startsWith("org.breachpoint.eclipse"))) {
                crashes.add(crash);
            }
        });
        new Thread(() -> {
            try {
                Job.getJobManager().join("earlyStartup", null);
                Ui.prepare();
                playAll();
                Files.createFile(Path.of(System.getProperty("user.home"), "passed"));
                Display.getDefault().asyncExec(PlatformUI.getWorkbench()::close);
            } catch (Exception | AssertionError | LinkageError failure) {
                failure.printStackTrace();
                try {
                    Ui.screenshot("eclipse-failure");
                } finally {
                    Runtime.getRuntime().halt(1);
                }
            }
        }).start();
    }

    private void playAll() throws Exception {
        if (System.getProperty("start").equals("second")) {
            play("findings return after a restart", Projects::afterRestart);
            return;
        }
        play("the archive installs", Installation::play);
        play("a finding comes and goes", Findings::play);
        play("a quick fix states a contract", Findings::stateContract);
        play("marks show what was examined", Marks::play);
        play("long searches show and can be cancelled", Searches::play);
        play("findings open in the debugger", Debugging::play);
        play("findings belong to the workspace", Projects::play);
    }

    private void play(String name, Part part) throws Exception {
        long start = System.currentTimeMillis();
        part.play();
        check(crashes.isEmpty(), "no crash in the plug-in, but got " + crashes);
        System.out.println("eclipse: ok: " + name + " (" + (System.currentTimeMillis() - start) / 1000 + " s)");
    }
}
