package org.breachpoint.eclipse;

import java.util.ArrayList;
import java.util.List;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IProject;
import org.eclipse.core.resources.IProjectDescription;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.IResourceChangeEvent;
import org.eclipse.core.resources.IResourceChangeListener;
import org.eclipse.core.resources.IResourceDelta;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.Path;
import org.eclipse.lsp4j.DidChangeWatchedFilesParams;
import org.eclipse.lsp4j.FileChangeType;
import org.eclipse.lsp4j.FileEvent;

/** Passes on changes to projects and to their files. A program may include a file of any name. */
final class Watcher implements IResourceChangeListener {
    private static final class Changes {
        final List<FileEvent> files = new ArrayList<>();
        boolean affectsFolders;

        boolean take(IResourceDelta delta) {
            IResource resource = delta.getResource();
            boolean isInPlace = delta.getKind() == IResourceDelta.CHANGED;
            if ((delta.getFlags() & IResourceDelta.MOVED_FROM) != 0) {
                // Markers move with their file, where the server can no longer clear them.
                Plugin.get().markers.clear(resource);
            }
            if (resource instanceof IProject project) {
                boolean comesOrGoes = !isInPlace || (delta.getFlags() & IResourceDelta.OPEN) != 0;
                // A move changes the description, and a new link changes its file.
                affectsFolders |= comesOrGoes || (delta.getFlags() & IResourceDelta.DESCRIPTION) != 0
                        || delta.findMember(new Path(IProjectDescription.DESCRIPTION_FILE_NAME)) != null;
                return !comesOrGoes && Settings.isEnabled(project);
            }
            boolean isWrite = !isInPlace || (delta.getFlags() & IResourceDelta.CONTENT) != 0;
            if (resource instanceof IFile && isWrite && resource.getLocation() != null) {
                files.add(new FileEvent(Locations.uri(resource), switch (delta.getKind()) {
                    case IResourceDelta.ADDED -> FileChangeType.Created;
                    case IResourceDelta.REMOVED -> FileChangeType.Deleted;
                    default -> FileChangeType.Changed;
                }));
            }
            return true;
        }

        void pass() {
            Connection connection = Plugin.get().connection;
            if (affectsFolders) {
                connection.synchronise();
            }
            files.removeIf(file -> file.getType() != FileChangeType.Deleted && Plugin.get().documents.saved(file.getUri()));
            if (!files.isEmpty()) {
                var params = new DidChangeWatchedFilesParams(files);
                connection.tell(remote -> remote.getWorkspaceService().didChangeWatchedFiles(params));
            }
        }
    }

    @Override
    public void resourceChanged(IResourceChangeEvent event) {
        Changes changes = new Changes();
        try {
            event.getDelta().accept(changes::take);
        } catch (CoreException error) {
            Plugin.get().getLog().log(error.getStatus());
        }
        if (changes.affectsFolders || !changes.files.isEmpty()) {
            Plugin.onUiThread(monitor -> changes.pass());
        }
    }
}
