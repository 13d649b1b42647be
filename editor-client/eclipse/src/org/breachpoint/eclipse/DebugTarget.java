package org.breachpoint.eclipse;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.eclipse.core.resources.IMarkerDelta;
import org.eclipse.core.runtime.Status;
import org.eclipse.debug.core.DebugEvent;
import org.eclipse.debug.core.DebugException;
import org.eclipse.debug.core.DebugPlugin;
import org.eclipse.debug.core.ILaunch;
import org.eclipse.debug.core.model.IBreakpoint;
import org.eclipse.debug.core.model.IDebugTarget;
import org.eclipse.debug.core.model.IMemoryBlock;
import org.eclipse.debug.core.model.IProcess;
import org.eclipse.debug.core.model.IThread;

/** One run of a witness, from its build to its end. */
final class DebugTarget extends DebugPart implements IDebugTarget {
    final DebugAdapter adapter;
    final DebugThread thread = new DebugThread(this);
    private final DebugBreakpoints breakpoints;
    private final ILaunch launch;
    private final String name;
    private volatile boolean isEnding;

    DebugTarget(ILaunch launch, String name, DebugAdapter adapter) {
        super(null);
        this.launch = launch;
        this.name = name;
        this.adapter = adapter;
        breakpoints = new DebugBreakpoints(adapter);
    }

    void start(String witness) {
        fireCreationEvent();
        adapter.listen(this::hear, this::ended);
        adapter.send("initialize", Map.of("adapterID", "breachpoint"))
                .thenCompose(abilities -> adapter.send("launch", Map.of("witness", witness))).exceptionally(this::fail);
    }

    private void hear(String event, JsonObject body) {
        switch (event) {
            case "initialized" -> {
                DebugPlugin.getDefault().getBreakpointManager().addBreakpointListener(this);
                breakpoints.send();
                thread.move("configurationDone", DebugEvent.UNSPECIFIED);
            }
            case "stopped" -> thread.stopped(body);
            case "output" -> Notice.print(body.get("output").getAsString());
            case "terminated" -> end();
            default -> { }
        }
    }

    <T> T fail(Throwable error) {
        if (!isEnding) {
            Throwable cause = error instanceof CompletionException ? error.getCause() : error;
            Notice.show("Cannot debug " + name + ": " + cause.getMessage());
            end();
        }
        return null;
    }

    void end() {
        isEnding = true;
        adapter.close();
    }

    private void ended() {
        DebugPlugin.getDefault().getBreakpointManager().removeBreakpointListener(this);
        thread.ended();
        fireTerminateEvent();
    }

    @Override
    public IDebugTarget getDebugTarget() {
        return this;
    }

    @Override
    public ILaunch getLaunch() {
        return launch;
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public IProcess getProcess() {
        return null;
    }

    @Override
    public IThread[] getThreads() {
        return hasThreads() ? new IThread[] {thread} : new IThread[0];
    }

    @Override
    public boolean hasThreads() {
        return !isTerminated();
    }

    @Override
    public boolean supportsBreakpoint(IBreakpoint breakpoint) {
        return DebugBreakpoints.supports(breakpoint);
    }

    @Override
    public void breakpointAdded(IBreakpoint breakpoint) {
        breakpoints.send();
    }

    @Override
    public void breakpointRemoved(IBreakpoint breakpoint, IMarkerDelta delta) {
        breakpoints.send();
    }

    @Override
    public void breakpointChanged(IBreakpoint breakpoint, IMarkerDelta delta) {
        breakpoints.send();
    }

    @Override
    public boolean canDisconnect() {
        return false;
    }

    @Override
    public void disconnect() {
        end();
    }

    @Override
    public boolean isDisconnected() {
        return false;
    }

    @Override
    public boolean supportsStorageRetrieval() {
        return false;
    }

    @Override
    public IMemoryBlock getMemoryBlock(long start, long length) throws DebugException {
        throw new DebugException(Status.error("The debug adapter does not read memory"));
    }
}
