package org.breachpoint.eclipse;

import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import org.eclipse.debug.core.DebugEvent;
import org.eclipse.debug.core.model.IBreakpoint;
import org.eclipse.debug.core.model.IStackFrame;
import org.eclipse.debug.core.model.IThread;

/** The program's one thread: whether it runs, and its stack while it does not. */
final class DebugThread extends DebugPart implements IThread {
    enum State { BUILDING, RUNNING, STEPPING, SUSPENDED, ENDED }

    private static final int ID = 1;
    /** A stack that has overflowed holds far more. */
    private static final int MOST_FRAMES = 200;

    private volatile State state = State.BUILDING;
    private volatile List<DebugFrame> frames = List.of();
    private volatile String reason = "";

    DebugThread(DebugTarget target) {
        super(target);
    }

    State state() {
        return state;
    }

    /** {@code detail} is that of the event. */
    synchronized void move(String request, int detail) {
        if (state == State.BUILDING || state == State.SUSPENDED) {
            state = (detail & (DebugEvent.STEP_INTO | DebugEvent.STEP_OVER | DebugEvent.STEP_RETURN)) != 0
                    ? State.STEPPING : State.RUNNING;
            frames = List.of();
            fireResumeEvent(detail);
            target().adapter.send(request, Map.of("threadId", ID)).exceptionally(target()::fail);
        }
    }

    void pause() {
        target().adapter.send("pause", Map.of("threadId", ID));
    }

    void stopped(JsonObject stop) {
        target().adapter.send("stackTrace", Map.of("threadId", ID, "levels", MOST_FRAMES))
                .thenAccept(stack -> show(stop, stack)).exceptionally(target()::fail);
    }

    private synchronized void show(JsonObject stop, JsonObject stack) {
        if (state != State.ENDED) {
            String cause = stop.get("reason").getAsString();
            reason = stop.has("text") ? stop.get("text").getAsString() : cause;
            frames = DebugAdapter.objects(stack, "stackFrames").stream().map(frame -> new DebugFrame(target(), frame)).toList();
            state = State.SUSPENDED;
            fireSuspendEvent(switch (cause) {
                case "step" -> DebugEvent.STEP_END;
                case "pause" -> DebugEvent.CLIENT_REQUEST;
                default -> DebugEvent.BREAKPOINT;
            });
        }
    }

    synchronized void ended() {
        state = State.ENDED;
        frames = List.of();
        fireTerminateEvent();
    }

    @Override
    public String getName() {
        return switch (state) {
            case BUILDING -> "Building with sanitizers";
            case RUNNING, STEPPING -> "Running";
            case SUSPENDED -> "Suspended: " + reason;
            case ENDED -> "Ended";
        };
    }

    @Override
    public IStackFrame[] getStackFrames() {
        return frames.toArray(IStackFrame[]::new);
    }

    @Override
    public boolean hasStackFrames() {
        return !frames.isEmpty();
    }

    @Override
    public IStackFrame getTopStackFrame() {
        return frames.stream().findFirst().orElse(null);
    }

    @Override
    public int getPriority() {
        return 0;
    }

    @Override
    public IBreakpoint[] getBreakpoints() {
        return new IBreakpoint[0];
    }
}
