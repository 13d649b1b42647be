package org.breachpoint.test;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.resources.IProject;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.NullProgressMonitor;
import org.eclipse.jface.preference.IPreferencePage;
import org.eclipse.jface.preference.PreferenceDialog;
import org.eclipse.jface.text.BadLocationException;
import org.eclipse.jface.text.IDocument;
import org.eclipse.jface.text.source.Annotation;
import org.eclipse.jface.text.source.IAnnotationModel;
import org.eclipse.swt.SWT;
import org.eclipse.swt.graphics.GC;
import org.eclipse.swt.graphics.Image;
import org.eclipse.swt.graphics.ImageData;
import org.eclipse.swt.graphics.ImageLoader;
import org.eclipse.swt.widgets.Button;
import org.eclipse.swt.widgets.Composite;
import org.eclipse.swt.widgets.Control;
import org.eclipse.swt.widgets.Display;
import org.eclipse.swt.widgets.Event;
import org.eclipse.swt.widgets.Label;
import org.eclipse.swt.widgets.Shell;
import org.eclipse.swt.widgets.Table;
import org.eclipse.swt.widgets.Text;
import org.eclipse.swt.widgets.Tree;
import org.eclipse.ui.IMarkerResolution;
import org.eclipse.ui.IPageLayout;
import org.eclipse.ui.IStartup;
import org.eclipse.ui.IWorkbenchPage;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.console.ConsolePlugin;
import org.eclipse.ui.console.TextConsole;
import org.eclipse.ui.dialogs.PreferencesUtil;
import org.eclipse.ui.ide.IDE;
import org.eclipse.ui.texteditor.ITextEditor;

/** Uses the plug-in in a real workbench, through its pages, editors and markers alone. Exits with 0 if all is well. */
public final class Scenario implements IStartup {
    private static final long PATIENCE_MILLISECONDS = 60_000;

    private IFile file;
    private ITextEditor editor;
    private IDocument document;

    @Override
    public void earlyStartup() {
        new Thread(() -> {
            try {
                play();
                System.out.println("eclipse: 1 passed, 0 failed");
                Runtime.getRuntime().halt(0);
            } catch (Exception | AssertionError failure) {
                failure.printStackTrace();
                screenshot("eclipse-failure");
            } finally {
                Runtime.getRuntime().halt(1);
            }
        }).start();
    }

    private void play() throws Exception {
        openProject();
        setPreference("Executable", "/nonexistent/breachpoint");
        check(markers().length == 0 && ProcessHandle.current().children().count() == 0, "nothing runs unasked");
        switchProject(true);
        await("a missing server to be reported", () -> message().startsWith("not checked: Cannot run program"));
        setPreference("Executable", "breachpoint");

        await("the finding", () -> message().contains("standard input: \"10") && message().contains("CWE-121"));
        await("its squiggle", () -> squiggles().equals(List.of("scores[player]")));
        onUi(() -> page().showView(IPageLayout.ID_PROBLEM_VIEW));
        await("its row in Problems", () -> widgets(shell(), Tree.class).anyMatch(
                tree -> Stream.of(tree.getItems()).anyMatch(item -> item.getText().startsWith("Errors (1"))));

        quickFix("Show the path");
        await("the path and the values", () -> widgets(shell(), Table.class).anyMatch(table ->
                Stream.of(table.getItems()).anyMatch(row -> row.getText(0).equals("scores.c:7"))
                && Stream.of(table.getItems()).anyMatch(row -> row.getText(1).equals("player = 10"))));
        screenshot("eclipse");

        quickFix("Open the witness");
        await("the witness", () -> page().getActiveEditor().getTitle().equals("stdin"));
        quickFix("Debug this finding");
        await("GDB at the fault", () -> Stream.of(ConsolePlugin.getDefault().getConsoleManager().getConsoles()).anyMatch(
                console -> ((TextConsole) console).getDocument().get().matches("(?s).*11\\s+scores\\[player] = 1;.*")));

        quickFix("Suppress with a comment");
        await("the marker to follow the edit", () -> markers().length == 1
                && markers()[0].getAttribute(IMarker.LINE_NUMBER, 0) == 12 && squiggles().equals(List.of("scores[player]")));
        replaceAndSave("", "");
        await("the suppressed finding to clear", () -> markers().length == 0);
        replaceAndSave("/* breachpoint: ignore out-of-bounds */", "");
        await("the finding to return", () -> message().contains("CWE-121"));
        replaceAndSave("<= 10", "< 10");
        await("the fixed finding to clear", () -> markers().length == 0 && squiggles().isEmpty());
        replaceAndSave("< 10", "< @");
        await("a failure to show", () -> message().startsWith("not checked"));
        switchProject(false);
        await("the markers to go with the switch", () -> markers().length == 0);
    }

    private void openProject() throws Exception {
        IProject project = ResourcesPlugin.getWorkspace().getRoot().getProject("my game [1]");
        project.create(null);
        project.open(null);
        file = project.getFile("scores.c");
        file.create(Files.newInputStream(Path.of(System.getProperty("sample"))), true, null);
        editor = onUi(() -> (ITextEditor) IDE.openEditor(page(), file, "org.eclipse.ui.DefaultTextEditor"));
        document = editor.getDocumentProvider().getDocument(editor.getEditorInput());
    }

    private void switchProject(boolean on) throws Exception {
        fill(() -> PreferencesUtil.createPropertyDialogOn(shell(), file.getProject(), "org.breachpoint.eclipse.project", null, null),
                page -> widgets(page, Button.class).findFirst().orElseThrow().setSelection(on));
    }

    private static void setPreference(String label, String value) throws Exception {
        fill(() -> PreferencesUtil.createPreferenceDialogOn(shell(), "org.breachpoint.eclipse.preferences", null, null), page -> {
            List<Control> all = widgets(page, Control.class).toList();
            Control name = widgets(page, Label.class).filter(text -> text.getText().contains(label)).findFirst().orElseThrow();
            ((Text) all.get(all.indexOf(name) + 1)).setText(value);
        });
    }

    private static void fill(Supplier<PreferenceDialog> create, Consumer<Control> change) throws Exception {
        onUi(() -> {
            PreferenceDialog dialog = create.get();
            dialog.setBlockOnOpen(false);
            dialog.open();
            change.accept(((IPreferencePage) dialog.getSelectedPage()).getControl());
            dialog.getShell().getDefaultButton().notifyListeners(SWT.Selection, new Event());
            return null;
        });
    }

    private void quickFix(String label) throws Exception {
        onUi(() -> {
            IMarker marker = markers()[0];
            Stream<IMarkerResolution> fixes = Stream.of(IDE.getMarkerHelpRegistry().getResolutions(marker));
            fixes.filter(fix -> fix.getLabel().equals(label)).findFirst().orElseThrow().run(marker);
            return null;
        });
    }

    private void replaceAndSave(String old, String text) throws Exception {
        onUi(() -> {
            document.replace(document.get().indexOf(old), old.length(), text);
            editor.doSave(new NullProgressMonitor());
            return null;
        });
    }

    private IMarker[] markers() throws CoreException {
        return file.findMarkers(IMarker.PROBLEM, true, IResource.DEPTH_ZERO);
    }

    private String message() throws CoreException {
        return Stream.of(markers()).map(marker -> marker.getAttribute(IMarker.MESSAGE, "")).collect(Collectors.joining("\n"));
    }

    /** The text that the editor underlines as an error. */
    private List<String> squiggles() throws BadLocationException {
        IAnnotationModel model = editor.getDocumentProvider().getAnnotationModel(editor.getEditorInput());
        List<String> texts = new ArrayList<>();
        for (Iterator<Annotation> all = model.getAnnotationIterator(); all.hasNext();) {
            Annotation annotation = all.next();
            if (annotation.getType().endsWith(".error")) {
                texts.add(document.get(model.getPosition(annotation).offset, model.getPosition(annotation).length));
            }
        }
        return texts;
    }

    private static <T> Stream<T> widgets(Control root, Class<T> type) {
        Stream<Control> children = root instanceof Composite parent ? Stream.of(parent.getChildren()) : Stream.empty();
        return Stream.concat(Stream.of(root).filter(type::isInstance).map(type::cast), children.flatMap(child -> widgets(child, type)));
    }

    private static IWorkbenchPage page() {
        return PlatformUI.getWorkbench().getWorkbenchWindows()[0].getActivePage();
    }

    private static Shell shell() {
        return page().getWorkbenchWindow().getShell();
    }

    private static <T> T onUi(Callable<T> work) throws Exception {
        FutureTask<T> task = new FutureTask<>(work);
        Display.getDefault().asyncExec(task);
        return task.get(PATIENCE_MILLISECONDS, TimeUnit.MILLISECONDS);
    }

    private static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError("expected " + what);
        }
    }

    private static void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.currentTimeMillis() + PATIENCE_MILLISECONDS;
        while (!onUi(condition)) {
            check(System.currentTimeMillis() < deadline, what);
            Thread.sleep(50);
        }
    }

    private static void screenshot(String name) {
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
