package org.breachpoint.eclipse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.resources.IMarker;
import org.eclipse.debug.core.DebugPlugin;
import org.eclipse.debug.core.IBreakpointManager;
import org.eclipse.debug.core.model.IBreakpoint;
import org.eclipse.debug.core.model.ILineBreakpoint;

/** Gives the adapter the line breakpoints in C files, whichever plug-in made them. CDT's editor makes such. */
final class DebugBreakpoints {
    private final DebugAdapter adapter;
    /** By path. A file stays once it has had some, since only an empty list clears them. */
    private final Map<String, List<Map<String, Integer>>> lines = new HashMap<>();

    DebugBreakpoints(DebugAdapter adapter) {
        this.adapter = adapter;
    }

    static boolean supports(IBreakpoint breakpoint) {
        return breakpoint instanceof ILineBreakpoint && breakpoint.getMarker() != null
                && breakpoint.getMarker().getResource() instanceof IFile file && file.getLocation() != null
                && Documents.isC(file);
    }

    synchronized void send() {
        IBreakpointManager manager = DebugPlugin.getDefault().getBreakpointManager();
        lines.values().forEach(List::clear);
        for (IBreakpoint breakpoint : manager.getBreakpoints()) {
            IMarker marker = breakpoint.getMarker();
            if (manager.isEnabled() && supports(breakpoint) && marker.getAttribute(IBreakpoint.ENABLED, false)) {
                lines.computeIfAbsent(marker.getResource().getLocation().toOSString(), path -> new ArrayList<>())
                        .add(Map.of("line", marker.getAttribute(IMarker.LINE_NUMBER, 0)));
            }
        }
        lines.forEach((path, all) -> adapter.send("setBreakpoints", Map.of("source", Map.of("path", path), "breakpoints", all)));
    }
}
