package org.breachpoint.eclipse;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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

/** Makes markers, which every text editor shows and moves with its text. A job does it, since the workspace may be busy. */
final class Markers {
    private static final String FINDING = Plugin.ID + ".finding";
    /** The supertype of the marks of what was examined. They are no problems. */
    private static final String EXAMINED = Plugin.ID + ".examined";
    /** The server may know one file under several URIs, and keeps a list for each. */
    private static final String URI = "uri";

    record Mark(String type, Diagnostic diagnostic) {}

    private final Map<IMarker, Diagnostic> shown = new ConcurrentHashMap<>();
    private final Queue<ICoreRunnable> changes = new ConcurrentLinkedQueue<>();
    private final Job job = Job.createSystem("Breachpoint markers", monitor -> {
        for (ICoreRunnable change = changes.poll(); change != null; change = changes.poll()) {
            try {
                ResourcesPlugin.getWorkspace().run(change, null, IWorkspace.AVOID_UPDATE, null);
            } catch (CoreException error) {
                Plugin.get().getLog().log(error.getStatus());
            }
        }
        shown.keySet().removeIf(marker -> !marker.exists());
    });

    Optional<Diagnostic> diagnostic(IMarker marker) {
        return Optional.ofNullable(shown.get(marker));
    }

    static String uri(IMarker marker) {
        return marker.getAttribute(URI, "");
    }

    void clear() {
        clear(ResourcesPlugin.getWorkspace().getRoot());
    }

    void clear(IResource resource) {
        submit(monitor -> {
            if (resource.isAccessible()) {
                resource.deleteMarkers(FINDING, true, IResource.DEPTH_INFINITE);
                resource.deleteMarkers(EXAMINED, true, IResource.DEPTH_INFINITE);
            }
        });
    }

    void replaceFindings(String uri, List<Diagnostic> diagnostics) {
        submit(monitor -> replace(uri, FINDING, diagnostics.stream().map(found -> new Mark(FINDING, found)).toList()));
    }

    void replaceExamined(String uri, List<Mark> marks) {
        submit(monitor -> replace(uri, EXAMINED, marks));
    }

    private void submit(ICoreRunnable change) {
        changes.add(change);
        job.schedule();
    }

    private void replace(String uri, String supertype, List<Mark> marks) throws CoreException {
        IFile file = Locations.file(Locations.path(uri)).orElse(null);
        if (file != null && !file.exists() && !marks.isEmpty()) {
            file.refreshLocal(IResource.DEPTH_ZERO, null);
        }
        if (file == null || !file.exists()) {
            return;
        }
        IMarker[] old = Stream.of(file.findMarkers(supertype, true, IResource.DEPTH_ZERO))
                .filter(marker -> uri(marker).equals(uri)).toArray(IMarker[]::new);
        IDocument document = marks.isEmpty() ? null : Locations.text(file);
        for (Mark mark : marks) {
            Diagnostic diagnostic = mark.diagnostic();
            Range range = diagnostic.getRange();
            String kind = diagnostic.getCode() == null ? "" : " [" + diagnostic.getCode().get() + "]";
            String message = diagnostic.getMessage().lines().limit(8).collect(Collectors.joining("; "));
            shown.put(file.createMarker(mark.type(), Map.of(
                    URI, uri,
                    IMarker.MESSAGE, message + kind,
                    IMarker.SEVERITY, severity(diagnostic),
                    IMarker.LINE_NUMBER, range.getStart().getLine() + 1,
                    IMarker.CHAR_START, Locations.offset(document, range.getStart()),
                    IMarker.CHAR_END, Locations.offset(document, range.getEnd()))), diagnostic);
        }
        // Last, so that the file never looks clean in between.
        file.getWorkspace().deleteMarkers(old);
    }

    private static int severity(Diagnostic diagnostic) {
        return switch (diagnostic.getSeverity()) {
            case Error -> IMarker.SEVERITY_ERROR;
            case Warning -> IMarker.SEVERITY_WARNING;
            case Information, Hint -> IMarker.SEVERITY_INFO;
        };
    }
}
