package org.breachpoint.eclipse;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.IWorkspace;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.core.runtime.jobs.Job;
import org.eclipse.jface.text.IDocument;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.Range;

/** Shows diagnostics as problem markers. A job makes them, since the workspace may be busy. */
final class Markers {
    private static final String TYPE = "org.breachpoint.eclipse.finding";

    private final Map<IMarker, Diagnostic> shown = new ConcurrentHashMap<>();
    private final Queue<ICoreRunnable> changes = new ConcurrentLinkedQueue<>();
    private final Job job = Job.createSystem("Breachpoint markers", monitor -> {
        for (ICoreRunnable change = changes.poll(); change != null; change = changes.poll()) {
            ResourcesPlugin.getWorkspace().run(change, null, IWorkspace.AVOID_UPDATE, monitor);
        }
    });

    Optional<Diagnostic> diagnostic(IMarker marker) {
        return Optional.ofNullable(shown.get(marker));
    }

    void clear() {
        submit(monitor -> {
            ResourcesPlugin.getWorkspace().getRoot().deleteMarkers(TYPE, false, IResource.DEPTH_INFINITE);
            shown.clear();
        });
    }

    void replace(String uri, List<Diagnostic> diagnostics) {
        submit(monitor -> {
            Optional<IFile> found = Locations.file(uri);
            if (found.isPresent()) {
                replace(found.get(), diagnostics);
            }
        });
    }

    private void submit(ICoreRunnable change) {
        changes.add(change);
        job.schedule();
    }

    private void replace(IFile file, List<Diagnostic> diagnostics) throws CoreException {
        file.deleteMarkers(TYPE, false, IResource.DEPTH_ZERO);
        shown.keySet().removeIf(marker -> !marker.exists());
        if (diagnostics.isEmpty()) {
            return;
        }
        IDocument document = Locations.text(file);
        for (Diagnostic diagnostic : diagnostics) {
            Range range = diagnostic.getRange();
            String kind = diagnostic.getCode() == null ? "" : " [" + diagnostic.getCode().get() + "]";
            String message = diagnostic.getMessage().lines().limit(8).collect(Collectors.joining("; "));
            shown.put(file.createMarker(TYPE, Map.of(
                    IMarker.MESSAGE, message + kind,
                    IMarker.SEVERITY, severity(diagnostic),
                    IMarker.LINE_NUMBER, range.getStart().getLine() + 1,
                    IMarker.CHAR_START, Locations.offset(document, range.getStart()),
                    IMarker.CHAR_END, Locations.offset(document, range.getEnd()))), diagnostic);
        }
    }

    private static int severity(Diagnostic diagnostic) {
        return switch (diagnostic.getSeverity()) {
            case Error -> IMarker.SEVERITY_ERROR;
            case Warning -> IMarker.SEVERITY_WARNING;
            case Information, Hint -> IMarker.SEVERITY_INFO;
        };
    }
}
