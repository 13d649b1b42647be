package org.breachpoint.eclipse;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.eclipse.core.filebuffers.FileBuffers;
import org.eclipse.core.filebuffers.IFileBuffer;
import org.eclipse.core.filebuffers.IFileBufferListener;
import org.eclipse.core.filebuffers.ITextFileBuffer;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.runtime.IPath;
import org.eclipse.jface.text.DocumentEvent;
import org.eclipse.jface.text.IDocument;
import org.eclipse.jface.text.IDocumentListener;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.DiagnosticSeverity;
import org.eclipse.lsp4j.DidChangeTextDocumentParams;
import org.eclipse.lsp4j.DidCloseTextDocumentParams;
import org.eclipse.lsp4j.DidOpenTextDocumentParams;
import org.eclipse.lsp4j.DidSaveTextDocumentParams;
import org.eclipse.lsp4j.Position;
import org.eclipse.lsp4j.Range;
import org.eclipse.lsp4j.TextDocumentContentChangeEvent;
import org.eclipse.lsp4j.TextDocumentIdentifier;
import org.eclipse.lsp4j.TextDocumentItem;
import org.eclipse.lsp4j.VersionedTextDocumentIdentifier;
import org.eclipse.lsp4j.services.TextDocumentService;

/**
 * Tells the server of the C files that are open in enabled projects. It follows file buffers, which every text
 * editor uses, CDT's included. Its state belongs to the UI thread.
 */
final class Documents implements IFileBufferListener {
    private final Map<ITextFileBuffer, Open> open = new HashMap<>();
    private int version;

    private final class Open implements IDocumentListener {
        final String uri;
        final IDocument document;
        private Range replaced;

        Open(IFile file, IDocument document) {
            this.uri = Locations.uri(file);
            this.document = document;
        }

        void announce() {
            var item = new TextDocumentItem(uri, "c", ++version, document.get());
            tell(service -> service.didOpen(new DidOpenTextDocumentParams(item)));
        }

        @Override
        public void documentAboutToBeChanged(DocumentEvent event) {
            replaced = new Range(Locations.position(document, event.getOffset()),
                    Locations.position(document, event.getOffset() + event.getLength()));
        }

        @Override
        public void documentChanged(DocumentEvent event) {
            var edit = new TextDocumentContentChangeEvent(replaced, event.getText() == null ? "" : event.getText());
            var change = new DidChangeTextDocumentParams(new VersionedTextDocumentIdentifier(uri, ++version), List.of(edit));
            tell(service -> service.didChange(change));
        }
    }

    private static void tell(Consumer<TextDocumentService> message) {
        Plugin.get().connection.tell(remote -> message.accept(remote.getTextDocumentService()));
    }

    static boolean isC(IFile file) {
        return file.getName().matches(".*\\.([ch]|inc|inl|def)");
    }

    boolean isOpen(String uri) {
        return open.values().stream().anyMatch(file -> file.uri.equals(uri));
    }

    /** For a new server. */
    void announce() {
        open.values().forEach(Open::announce);
    }

    /** A file that nothing checks must not look clean. */
    void markUnchecked(String reason) {
        var failure = new Diagnostic(new Range(new Position(0, 0), new Position(0, 0)), "not checked: " + reason);
        failure.setSeverity(DiagnosticSeverity.Warning);
        open.values().forEach(file -> Plugin.get().markers.replaceFindings(file.uri, List.of(failure)));
    }

    /** Brings the server's open documents into line with the editors and the projects' switches. */
    void synchronise() {
        Map<ITextFileBuffer, IFile> wanted = new HashMap<>();
        for (IFileBuffer buffer : FileBuffers.getTextFileBufferManager().getFileBuffers()) {
            IFile file = FileBuffers.getWorkspaceFileAtLocation(buffer.getLocation());
            if (buffer instanceof ITextFileBuffer text && file != null && isC(file) && Projects.isChecked(file)) {
                wanted.put(text, file);
            }
        }
        open.keySet().stream().filter(buffer -> !wanted.containsKey(buffer)).toList().forEach(this::close);
        wanted.keySet().removeAll(open.keySet());
        if (!wanted.isEmpty()) {
            Plugin.get().connection.revive();
        }
        wanted.forEach((buffer, file) -> {
            Open opened = new Open(file, buffer.getDocument());
            open.put(buffer, opened);
            opened.document.addDocumentListener(opened);
            opened.announce();
        });
    }

    private void close(ITextFileBuffer buffer) {
        Open closed = open.remove(buffer);
        closed.document.removeDocumentListener(closed);
        Plugin.get().examined.forget(closed.uri);
        tell(service -> service.didClose(new DidCloseTextDocumentParams(new TextDocumentIdentifier(closed.uri))));
    }

    /** Takes a write to an open file as a save. Gives whether the file is open. */
    boolean saved(String uri) {
        if (!isOpen(uri)) {
            return false;
        }
        Plugin.get().connection.revive();
        tell(service -> service.didSave(new DidSaveTextDocumentParams(new TextDocumentIdentifier(uri))));
        return true;
    }

    @Override
    public void bufferCreated(IFileBuffer buffer) {
        Plugin.onUiThread(monitor -> synchronise());
    }

    @Override
    public void bufferDisposed(IFileBuffer buffer) {
        Plugin.onUiThread(monitor -> synchronise());
    }

    @Override
    public void bufferContentAboutToBeReplaced(IFileBuffer buffer) {}

    @Override
    public void bufferContentReplaced(IFileBuffer buffer) {}

    @Override
    public void stateChanging(IFileBuffer buffer) {}

    @Override
    public void dirtyStateChanged(IFileBuffer buffer, boolean isDirty) {}

    @Override
    public void stateValidationChanged(IFileBuffer buffer, boolean isValidated) {}

    @Override
    public void underlyingFileMoved(IFileBuffer buffer, IPath path) {}

    @Override
    public void underlyingFileDeleted(IFileBuffer buffer) {}

    @Override
    public void stateChangeFailed(IFileBuffer buffer) {}
}
