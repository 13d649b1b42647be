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
import org.eclipse.core.filesystem.EFS;
import org.eclipse.core.filesystem.IFileStore;
import org.eclipse.core.resources.IFile;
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
import org.eclipse.ui.ide.IDE;
import org.eclipse.ui.texteditor.ITextEditor;

/** Turns LSP's URIs and positions into Eclipse's files and offsets. Both count UTF-16 units. */
final class Locations {
    private Locations() {}

    static Path path(String uri) {
        // Java's parser refuses characters that the server's leaves bare, such as brackets.
        String encoded = uri.substring("file://".length()).replace("+", "%2B");
        return Path.of(URLDecoder.decode(encoded, StandardCharsets.UTF_8));
    }

    /** Of nested projects that hold the file, an enabled one. */
    static Optional<IFile> file(String uri) {
        IFile[] files = ResourcesPlugin.getWorkspace().getRoot().findFilesForLocationURI(path(uri).toUri());
        return Stream.of(files).filter(IFile::exists)
                .max(Comparator.comparing(file -> Settings.isEnabled(file.getProject())));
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

    /** Opens a text editor on the location and selects it. Gives the editor's document. */
    static IDocument reveal(Location location) throws CoreException {
        IFileStore store = EFS.getLocalFileSystem().getStore(path(location.getUri()).toUri());
        ITextEditor editor = Adapters.adapt(IDE.openEditorOnFileStore(Plugin.page(), store), ITextEditor.class);
        if (editor == null) {
            throw new CoreException(Status.error(store.getName() + " does not open in a text editor"));
        }
        IDocument document = editor.getDocumentProvider().getDocument(editor.getEditorInput());
        int start = offset(document, location.getRange().getStart());
        editor.selectAndReveal(start, offset(document, location.getRange().getEnd()) - start);
        return document;
    }
}
