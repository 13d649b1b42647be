package org.breachpoint.eclipse;

import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;
import org.eclipse.core.filebuffers.FileBuffers;
import org.eclipse.core.filebuffers.ITextFileBuffer;
import org.eclipse.core.filebuffers.LocationKind;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.Adapters;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.Status;
import org.eclipse.jface.text.BadLocationException;
import org.eclipse.jface.text.Document;
import org.eclipse.jface.text.IDocument;
import org.eclipse.jface.text.IRegion;
import org.eclipse.lsp4j.Location;
import org.eclipse.lsp4j.Position;
import org.eclipse.ui.IEditorDescriptor;
import org.eclipse.ui.IEditorPart;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.editors.text.EditorsUI;
import org.eclipse.ui.ide.IDE;
import org.eclipse.ui.texteditor.ITextEditor;

/** Turns LSP's URIs and positions into Eclipse's files and offsets. Both count UTF-16 units. */
final class Locations {
    private Locations() {}

    static String uri(IResource resource) {
        return resource.getLocation().toFile().toPath().toUri().toString();
    }

    static Path path(String uri) {
        // Java's parser refuses characters that the server's leaves bare, such as brackets.
        String encoded = uri.substring("file://".length()).replace("+", "%2B");
        return Path.of(URLDecoder.decode(encoded, StandardCharsets.UTF_8));
    }

    /** Of nested projects that hold the file, an enabled one. Eclipse may not have seen the file yet. */
    static Optional<IFile> file(Path path) {
        IFile[] files = ResourcesPlugin.getWorkspace().getRoot().findFilesForLocationURI(path.toUri());
        return Stream.of(files).filter(file -> file.getProject().isOpen())
                .max(Comparator.comparing(IFile::exists).thenComparing(Projects::isChecked));
    }

    /** The editor's text if there is one, unsaved edits included. */
    static IDocument text(IFile file) throws CoreException {
        ITextFileBuffer buffer = FileBuffers.getTextFileBufferManager()
                .getTextFileBuffer(file.getFullPath(), LocationKind.IFILE);
        if (buffer != null) {
            return buffer.getDocument();
        }
        try (InputStream contents = file.getContents(true)) {
            return new Document(new String(contents.readAllBytes(), file.getCharset()).replaceFirst("^\uFEFF", ""));
        } catch (IOException error) {
            throw new CoreException(Status.error("Cannot read " + file.getFullPath(), error));
        }
    }

    /** The text may have shrunk since the server saw it. */
    static int offset(IDocument document, Position position) {
        try {
            IRegion line = document.getLineInformation(position.getLine());
            return line.getOffset() + Math.min(position.getCharacter(), line.getLength());
        } catch (BadLocationException beyondTheEnd) {
            return document.getLength();
        }
    }

    static Position position(IDocument document, int offset) {
        try {
            int line = document.getLineOfOffset(offset);
            return new Position(line, offset - document.getLineOffset(line));
        } catch (BadLocationException beyondTheEnd) {
            return new Position(document.getNumberOfLines(), 0);
        }
    }

    /** The user's editor for such a file, such as CDT's, but never a program outside Eclipse. */
    static String editorFor(String name) {
        IEditorDescriptor editor = PlatformUI.getWorkbench().getEditorRegistry().getDefaultEditor(name);
        return editor != null && editor.isInternal() ? editor.getId() : EditorsUI.DEFAULT_TEXT_EDITOR_ID;
    }

    static IEditorPart open(Path path) throws CoreException {
        return IDE.openEditor(Plugin.page(), path.toUri(), editorFor(path.getFileName().toString()), true);
    }

    /** Opens a text editor on the location and selects it. Gives the editor's document. */
    static IDocument reveal(Location location) throws CoreException {
        Path path = path(location.getUri());
        ITextEditor editor = Adapters.adapt(open(path), ITextEditor.class);
        if (editor == null) {
            throw new CoreException(Status.error(path.getFileName() + " does not open in a text editor"));
        }
        IDocument document = editor.getDocumentProvider().getDocument(editor.getEditorInput());
        int start = offset(document, location.getRange().getStart());
        editor.selectAndReveal(start, offset(document, location.getRange().getEnd()) - start);
        return document;
    }
}
