package org.breachpoint.eclipse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.core.filebuffers.FileBuffers;
import org.eclipse.core.filebuffers.IFileBuffer;
import org.eclipse.core.filebuffers.IFileBufferListener;
import org.eclipse.core.filebuffers.ITextFileBuffer;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.IResourceChangeEvent;
import org.eclipse.core.resources.IResourceChangeListener;
import org.eclipse.core.resources.IResourceDelta;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.IPath;
import org.eclipse.jface.text.DocumentEvent;
import org.eclipse.jface.text.IDocument;
import org.eclipse.jface.text.IDocumentListener;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.DiagnosticSeverity;
import org.eclipse.lsp4j.DidChangeConfigurationParams;
import org.eclipse.lsp4j.DidChangeTextDocumentParams;
import org.eclipse.lsp4j.DidChangeWatchedFilesParams;
import org.eclipse.lsp4j.DidCloseTextDocumentParams;
import org.eclipse.lsp4j.DidOpenTextDocumentParams;
import org.eclipse.lsp4j.DidSaveTextDocumentParams;
import org.eclipse.lsp4j.FileChangeType;
import org.eclipse.lsp4j.FileEvent;
import org.eclipse.lsp4j.Position;
import org.eclipse.lsp4j.Range;
import org.eclipse.lsp4j.TextDocumentContentChangeEvent;
import org.eclipse.lsp4j.TextDocumentIdentifier;
import org.eclipse.lsp4j.TextDocumentItem;
import org.eclipse.lsp4j.VersionedTextDocumentIdentifier;

/**
 * Tells the server of the C files that are open in enabled projects. It follows file buffers, which every text
 * editor uses, CDT's included. Its state belongs to the UI thread.
 */
final class Documents implements IFileBufferListener {
    private final Map<ITextFileBuffer, Open> open = new HashMap<>();
    private final IResourceChangeListener writes = this::resourcesChanged;
    private volatile Server server;
    private int version;

    private final class Open implements IDocumentListener {
        final IFile file;
        final String uri;
        final IDocument document;

        Open(IFile file, IDocument document) {
            this.file = file;
            this.uri = uri(file);
            this.document = document;
        }

        void announce() {
            var item = new TextDocumentItem(uri, "c", ++version, document.get());
            server.tell(remote -> remote.getTextDocumentService().didOpen(new DidOpenTextDocumentParams(item)));
        }

        @Override
        public void documentAboutToBeChanged(DocumentEvent event) {}

        @Override
        public void documentChanged(DocumentEvent event) {
            var change = new DidChangeTextDocumentParams(new VersionedTextDocumentIdentifier(uri, ++version),
                    List.of(new TextDocumentContentChangeEvent(document.get())));
            server.tell(remote -> remote.getTextDocumentService().didChange(change));
        }
    }

    static String uri(IResource file) {
        return file.getLocation().toFile().toPath().toUri().toString();
    }

    void start() {
        FileBuffers.getTextFileBufferManager().addFileBufferListener(this);
        ResourcesPlugin.getWorkspace().addResourceChangeListener(writes, IResourceChangeEvent.POST_CHANGE);
        Settings.store().addPropertyChangeListener(change -> Plugin.onUiThread(monitor -> {
            if (server != null && change.getProperty().equals(Settings.SERVER)) {
                restart();
            } else if (server != null) {
                var settings = new DidChangeConfigurationParams(Settings.forServer());
                server.tell(remote -> remote.getWorkspaceService().didChangeConfiguration(settings));
            }
        }));
        synchronise();
    }

    void stop() {
        FileBuffers.getTextFileBufferManager().removeFileBufferListener(this);
        ResourcesPlugin.getWorkspace().removeResourceChangeListener(writes);
        if (server != null) {
            server.stop();
        }
    }

    Optional<Server> server() {
        return Optional.ofNullable(server);
    }

    private void restart() {
        if (server != null) {
            server.stop();
        }
        Plugin.get().markers.clear();
        server = new Server(this::reportDeath);
        open.values().forEach(Open::announce);
    }

    /** A file that nothing checks must not look clean. */
    private void reportDeath(String reason) {
        var failure = new Diagnostic(new Range(new Position(0, 0), new Position(0, 0)), "not checked: " + reason);
        failure.setSeverity(DiagnosticSeverity.Warning);
        open.values().forEach(file -> Plugin.get().markers.replace(file.uri, List.of(failure)));
    }

    /** Brings the server's open documents into line with the editors and the projects' switches. */
    void synchronise() {
        Map<ITextFileBuffer, IFile> wanted = new HashMap<>();
        for (IFileBuffer buffer : FileBuffers.getTextFileBufferManager().getFileBuffers()) {
            IFile file = FileBuffers.getWorkspaceFileAtLocation(buffer.getLocation());
            if (buffer instanceof ITextFileBuffer text && file != null && isChecked(file)
                    && file.getName().matches(".*\\.[ch]")) {
                wanted.put(text, file);
            }
        }
        open.keySet().stream().filter(buffer -> !wanted.containsKey(buffer)).toList().forEach(this::close);
        wanted.keySet().removeAll(open.keySet());
        if (!wanted.isEmpty() && (server == null || server.isDead())) {
            restart();
        }
        wanted.forEach((buffer, file) -> {
            Open opened = new Open(file, buffer.getDocument());
            open.put(buffer, opened);
            opened.document.addDocumentListener(opened);
            opened.announce();
        });
        if (open.isEmpty() && server != null) {
            server.stop();
            server = null;
            Plugin.get().markers.clear();
        }
    }

    private static boolean isChecked(IResource file) {
        return file.getLocation() != null && Settings.isEnabled(file.getProject());
    }

    private void close(ITextFileBuffer buffer) {
        Open closed = open.remove(buffer);
        closed.document.removeDocumentListener(closed);
        var params = new DidCloseTextDocumentParams(new TextDocumentIdentifier(closed.uri));
        server.tell(remote -> remote.getTextDocumentService().didClose(params));
    }

    private void resourcesChanged(IResourceChangeEvent event) {
        List<IResource> written = new ArrayList<>();
        try {
            event.getDelta().accept(delta -> {
                IResource resource = delta.getResource();
                boolean isWrite = delta.getKind() != IResourceDelta.CHANGED
                        || (delta.getFlags() & IResourceDelta.CONTENT) != 0;
                if (resource instanceof IFile && isWrite && resource.getName().matches(".*\\.([ch]|toml|json|txt|clangd)")) {
                    written.add(resource);
                }
                return server != null;
            });
        } catch (CoreException error) {
            Plugin.get().getLog().log(error.getStatus());
        }
        if (!written.isEmpty()) {
            Plugin.onUiThread(monitor -> written.stream().filter(Documents::isChecked).forEach(this::written));
        }
    }

    private void written(IResource file) {
        String uri = uri(file);
        if (open.values().stream().anyMatch(opened -> opened.file.equals(file))) {
            if (server.isDead()) {
                restart();
            }
            var params = new DidSaveTextDocumentParams(new TextDocumentIdentifier(uri));
            server.tell(remote -> remote.getTextDocumentService().didSave(params));
        } else if (server != null) {
            var params = new DidChangeWatchedFilesParams(List.of(new FileEvent(uri, FileChangeType.Changed)));
            server.tell(remote -> remote.getWorkspaceService().didChangeWatchedFiles(params));
        }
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
