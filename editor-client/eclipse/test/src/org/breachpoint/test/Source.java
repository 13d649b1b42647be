package org.breachpoint.test;

import static org.breachpoint.test.Ui.act;
import static org.breachpoint.test.Ui.await;
import static org.breachpoint.test.Ui.page;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.resources.IProject;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.NullProgressMonitor;
import org.eclipse.jface.text.BadLocationException;
import org.eclipse.jface.text.IDocument;
import org.eclipse.jface.text.Position;
import org.eclipse.jface.text.source.Annotation;
import org.eclipse.jface.text.source.IAnnotationModel;
import org.eclipse.ui.IMarkerResolution;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.ide.IDE;
import org.eclipse.ui.texteditor.ITextEditor;

/** A file of a project, and its editor once it is open. */
final class Source {
    static final String EXAMINED = "org.breachpoint.eclipse.examined";

    final IFile file;
    private ITextEditor editor;
    private IDocument document;

    Source(String projectName, String name) throws CoreException {
        IProject project = ResourcesPlugin.getWorkspace().getRoot().getProject(projectName);
        if (!project.exists()) {
            project.create(null);
            project.open(null);
        }
        file = project.getFile(name);
    }

    /** As another program would. */
    Source write(String text) throws Exception {
        Files.writeString(file.getLocation().toFile().toPath(), text);
        file.refreshLocal(IResource.DEPTH_ZERO, null);
        return this;
    }

    Source trust(boolean on) throws Exception {
        Ui.switchProject(file.getProject(), on);
        return this;
    }

    Source open() throws Exception {
        editor = Ui.onUi(() -> (ITextEditor) IDE.openEditor(page(), file, "org.eclipse.ui.DefaultTextEditor"));
        document = editor.getDocumentProvider().getDocument(editor.getEditorInput());
        return this;
    }

    void close() throws Exception {
        act(() -> page().closeEditor(editor, false));
    }

    /** Clears the way for the next part. */
    void discard() throws Exception {
        act(() -> page().closeAllEditors(false));
        trust(false);
    }

    void type(String old, String text) throws Exception {
        act(() -> document.replace(document.get().indexOf(old), old.length(), text));
    }

    void typeAndSave(String old, String text) throws Exception {
        type(old, text);
        act(() -> editor.doSave(new NullProgressMonitor()));
    }

    void goTo(String text) throws Exception {
        open();
        act(() -> editor.selectAndReveal(document.get().indexOf(text), 0));
    }

    IMarker[] problems() throws CoreException {
        return markers(IMarker.PROBLEM);
    }

    IMarker[] markers(String type) throws CoreException {
        return file.findMarkers(type, true, IResource.DEPTH_ZERO);
    }

    String messages(String type) throws CoreException {
        return Stream.of(markers(type)).map(marker -> marker.getAttribute(IMarker.MESSAGE, "")).collect(Collectors.joining("\n"));
    }

    void awaitProblem(String words) throws Exception {
        await(file.getName() + " to have a problem with: " + words, () -> messages(IMarker.PROBLEM).contains(words));
    }

    void awaitMark(String words) throws Exception {
        await(file.getName() + " to have a mark with: " + words, () -> messages(EXAMINED).contains(words));
    }

    void awaitLabel(String label) throws Exception {
        await("the label " + label, () -> label.equals(
                PlatformUI.getWorkbench().getDecoratorManager().decorateText(file.getName(), file)));
    }

    /** Markers are replaced whenever the server has news, so the one that is picked may just have gone. */
    void quickFix(int line, String label) throws Exception {
        await("the quick fix " + label, () -> {
            for (IMarker marker : markers(IMarker.MARKER)) {
                if (marker.getAttribute(IMarker.LINE_NUMBER, 0) == line) {
                    Optional<IMarkerResolution> fix = Stream.of(IDE.getMarkerHelpRegistry().getResolutions(marker))
                            .filter(offered -> offered.getLabel().equals(label)).findFirst();
                    if (fix.isPresent()) {
                        fix.get().run(marker);
                        return true;
                    }
                }
            }
            return false;
        });
    }

    /** The texts under the editor's annotations of one type, in order. */
    List<String> annotated(String type) throws BadLocationException {
        IAnnotationModel model = editor.getDocumentProvider().getAnnotationModel(editor.getEditorInput());
        List<String> texts = new ArrayList<>();
        for (Iterator<Annotation> all = model.getAnnotationIterator(); all.hasNext();) {
            Annotation annotation = all.next();
            Position position = model.getPosition(annotation);
            if (annotation.getType().endsWith("." + type) && position != null && !position.isDeleted()
                    && position.offset + position.length <= document.getLength()) {
                texts.add(document.get(position.offset, position.length).strip());
            }
        }
        return texts.stream().sorted().toList();
    }

    void awaitAnnotated(String type, String... texts) throws Exception {
        await("`" + type + "` on " + List.of(texts), () -> annotated(type).equals(List.of(texts)));
    }
}
