package org.breachpoint.test;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.eclipse.core.resources.IProject;
import org.eclipse.jface.preference.IPreferencePage;
import org.eclipse.jface.preference.PreferenceDialog;
import org.eclipse.swt.SWT;
import org.eclipse.swt.graphics.GC;
import org.eclipse.swt.graphics.Image;
import org.eclipse.swt.graphics.ImageData;
import org.eclipse.swt.graphics.ImageLoader;
import org.eclipse.swt.widgets.Button;
import org.eclipse.swt.widgets.Combo;
import org.eclipse.swt.widgets.Composite;
import org.eclipse.swt.widgets.Control;
import org.eclipse.swt.widgets.Display;
import org.eclipse.swt.widgets.Event;
import org.eclipse.swt.widgets.Label;
import org.eclipse.swt.widgets.Menu;
import org.eclipse.swt.widgets.MenuItem;
import org.eclipse.swt.widgets.Shell;
import org.eclipse.swt.widgets.Text;
import org.eclipse.swt.widgets.Tree;
import org.eclipse.swt.widgets.TreeItem;
import org.eclipse.ui.IWorkbenchPage;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.dialogs.PreferencesUtil;

/** The user's hands and eyes. */
final class Ui {
    private static final long PATIENCE_MILLISECONDS = 180_000;
    /** The labels of the windows that have shown and did not block the others. They fade, so they are noted at once. */
    private static final List<String> NOTICES = new ArrayList<>();

    interface Action {
        void run() throws Exception;
    }

    private Ui() {}

    static void prepare() throws Exception {
        act(() -> {
            shell().setBounds(Display.getCurrent().getBounds());
            Display.getCurrent().addFilter(SWT.Show, event -> {
                int modal = SWT.APPLICATION_MODAL | SWT.PRIMARY_MODAL | SWT.SYSTEM_MODAL;
                if (event.widget instanceof Shell shown && (shown.getStyle() & modal) == 0) {
                    widgets(shown, Label.class).forEach(label -> NOTICES.add(label.getText()));
                }
            });
        });
    }

    static void awaitNotice(String words) throws Exception {
        await("a notice with: " + words, () -> NOTICES.stream().anyMatch(notice -> notice.contains(words)));
    }

    static void switchProject(IProject project, boolean on) throws Exception {
        fill(() -> PreferencesUtil.createPropertyDialogOn(shell(), project, "org.breachpoint.eclipse.project", null, null),
                page -> widgets(page, Button.class).findFirst().orElseThrow().setSelection(on));
    }

    static void setPreference(String label, String value) throws Exception {
        fill(() -> PreferencesUtil.createPreferenceDialogOn(shell(), "org.breachpoint.eclipse.preferences", null, null), page -> {
            List<Control> all = widgets(page, Control.class).toList();
            Control name = widgets(page, Label.class).filter(text -> text.getText().contains(label)).findFirst().orElseThrow();
            Control field = all.get(all.indexOf(name) + 1);
            if (field instanceof Combo choice) {
                choice.select(choice.indexOf(value));
                choice.notifyListeners(SWT.Selection, new Event());
            } else {
                ((Text) field).setText(value);
            }
        });
    }

    private static void fill(Supplier<PreferenceDialog> create, Consumer<Control> change) throws Exception {
        act(() -> {
            PreferenceDialog dialog = create.get();
            dialog.setBlockOnOpen(false);
            dialog.open();
            change.accept(((IPreferencePage) dialog.getSelectedPage()).getControl());
            dialog.getShell().getDefaultButton().notifyListeners(SWT.Selection, new Event());
        });
    }

    /** Chooses from the Breachpoint menu. */
    static void choose(String label) throws Exception {
        act(() -> {
            Menu menu = item(shell().getMenuBar(), "Breachpoint").getMenu();
            menu.notifyListeners(SWT.Show, new Event());
            MenuItem item = item(menu, label);
            check(item.isEnabled(), label + " to be enabled");
            menu.notifyListeners(SWT.Hide, new Event());
            item.notifyListeners(SWT.Selection, new Event());
        });
    }

    private static MenuItem item(Menu menu, String label) {
        return Stream.of(menu.getItems()).filter(item -> item.getText().equals(label)).findFirst().orElseThrow();
    }

    static <T> Stream<T> widgets(Control root, Class<T> type) {
        Stream<Control> children = root instanceof Composite parent ? Stream.of(parent.getChildren()) : Stream.empty();
        return Stream.concat(Stream.of(root).filter(type::isInstance).map(type::cast),
                children.flatMap(child -> widgets(child, type)));
    }

    /** The top rows of the window's trees. */
    static Stream<TreeItem> rows() {
        return widgets(shell(), Tree.class).flatMap(tree -> Stream.of(tree.getItems()));
    }

    static IWorkbenchPage page() {
        return PlatformUI.getWorkbench().getWorkbenchWindows()[0].getActivePage();
    }

    static Shell shell() {
        return page().getWorkbenchWindow().getShell();
    }

    static <T> T onUi(Callable<T> work) throws Exception {
        FutureTask<T> task = new FutureTask<>(work);
        Display.getDefault().asyncExec(task);
        return task.get(PATIENCE_MILLISECONDS, TimeUnit.MILLISECONDS);
    }

    static void act(Action action) throws Exception {
        onUi(() -> {
            action.run();
            return null;
        });
    }

    static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError("expected " + what);
        }
    }

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.currentTimeMillis() + PATIENCE_MILLISECONDS;
        while (!onUi(condition)) {
            check(System.currentTimeMillis() < deadline, what);
            Thread.sleep(50);
        }
    }

    static void screenshot(String name) {
        Display display = Display.getDefault();
        display.syncExec(() -> {
            while (display.readAndDispatch()) {
                display.update();
            }
            Image image = new Image(display, display.getBounds());
            GC screen = new GC(display);
            screen.copyArea(image, 0, 0);
            ImageLoader writer = new ImageLoader();
            writer.data = new ImageData[] {image.getImageData()};
            writer.save(Path.of(System.getenv("SCREENSHOTS"), name + ".png").toString(), SWT.IMAGE_PNG);
            screen.dispose();
            image.dispose();
        });
    }
}
