package org.breachpoint.eclipse;

import java.util.stream.Collectors;
import org.eclipse.jface.action.LegacyActionTools;
import org.eclipse.jface.layout.GridDataFactory;
import org.eclipse.jface.notifications.AbstractNotificationPopup;
import org.eclipse.swt.SWT;
import org.eclipse.swt.widgets.Composite;
import org.eclipse.swt.widgets.Display;
import org.eclipse.swt.widgets.Label;
import org.eclipse.ui.console.ConsolePlugin;
import org.eclipse.ui.console.IConsole;
import org.eclipse.ui.console.MessageConsole;
import org.eclipse.ui.console.MessageConsoleStream;

/** A message in the corner of the window, which takes no focus and fades. The Console view keeps all of its text. */
final class Notice extends AbstractNotificationPopup {
    private static final int MOST_LINES = 8;
    private static MessageConsoleStream console;
    private static Notice last;

    private final String text;

    private Notice(String text) {
        super(Display.getCurrent());
        this.text = text.lines().limit(MOST_LINES).collect(Collectors.joining("\n"));
    }

    static void show(String message) {
        print(message + "\n");
        Plugin.onUiThread(monitor -> {
            // Two would cover each other, so the new one takes over the text of the old.
            boolean isShowing = last != null && last.getShell() != null && !last.getShell().isDisposed();
            Notice next = new Notice(isShowing ? message + "\n" + last.text : message);
            if (isShowing) {
                last.close();
            }
            last = next;
            next.open();
        });
    }

    static void print(String text) {
        Plugin.onUiThread(monitor -> {
            if (console == null) {
                console = new MessageConsole("Breachpoint", null).newMessageStream();
                ConsolePlugin.getDefault().getConsoleManager().addConsoles(new IConsole[] {console.getConsole()});
            }
            console.print(text);
        });
    }

    @Override
    protected String getPopupShellTitle() {
        return "Breachpoint";
    }

    @Override
    protected void createContentArea(Composite parent) {
        Label label = new Label(parent, SWT.WRAP);
        label.setText(LegacyActionTools.escapeMnemonics(text));
        GridDataFactory.fillDefaults().grab(true, true).hint(360, SWT.DEFAULT).applyTo(label);
    }
}
