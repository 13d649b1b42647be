package org.breachpoint.eclipse;

import org.eclipse.debug.core.DebugEvent;
import org.eclipse.debug.core.model.DebugElement;
import org.eclipse.debug.core.model.IStep;
import org.eclipse.debug.core.model.ISuspendResume;
import org.eclipse.debug.core.model.ITerminate;

/** What the Debug view's buttons do. The program has one thread, so they do the same on any row. */
abstract class DebugPart extends DebugElement implements IStep, ISuspendResume, ITerminate {
    DebugPart(DebugTarget target) {
        super(target);
    }

    DebugTarget target() {
        return (DebugTarget) getDebugTarget();
    }

    @Override
    public String getModelIdentifier() {
        return Plugin.ID;
    }

    @Override
    public boolean canTerminate() {
        return !isTerminated();
    }

    @Override
    public boolean isTerminated() {
        return target().thread.state() == DebugThread.State.ENDED;
    }

    @Override
    public void terminate() {
        target().end();
    }

    @Override
    public boolean canResume() {
        return isSuspended();
    }

    @Override
    public boolean canSuspend() {
        return target().thread.state() == DebugThread.State.RUNNING || isStepping();
    }

    @Override
    public boolean isSuspended() {
        return target().thread.state() == DebugThread.State.SUSPENDED;
    }

    @Override
    public void resume() {
        target().thread.move("continue", DebugEvent.CLIENT_REQUEST);
    }

    @Override
    public void suspend() {
        target().thread.pause();
    }

    @Override
    public boolean canStepInto() {
        return isSuspended();
    }

    @Override
    public boolean canStepOver() {
        return isSuspended();
    }

    @Override
    public boolean canStepReturn() {
        return isSuspended();
    }

    @Override
    public boolean isStepping() {
        return target().thread.state() == DebugThread.State.STEPPING;
    }

    @Override
    public void stepInto() {
        target().thread.move("stepIn", DebugEvent.STEP_INTO);
    }

    @Override
    public void stepOver() {
        target().thread.move("next", DebugEvent.STEP_OVER);
    }

    @Override
    public void stepReturn() {
        target().thread.move("stepOut", DebugEvent.STEP_RETURN);
    }
}
