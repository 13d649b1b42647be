package org.breachpoint.eclipse;

import com.google.gson.JsonObject;
import java.nio.file.Path;
import java.util.Map;
import org.eclipse.debug.core.DebugException;
import org.eclipse.debug.core.model.IRegisterGroup;
import org.eclipse.debug.core.model.IStackFrame;
import org.eclipse.debug.core.model.IThread;
import org.eclipse.debug.core.model.IVariable;

/** One call on the stack, until the program moves on. */
final class DebugFrame extends DebugPart implements IStackFrame {
    private final JsonObject frame;
    private DebugValue locals;

    DebugFrame(DebugTarget target, JsonObject frame) {
        super(target);
        this.frame = frame;
    }

    Path source() {
        return Path.of(frame.getAsJsonObject("source").get("path").getAsString());
    }

    @Override
    public String getName() {
        return frame.get("name").getAsString() + "() at " + source().getFileName() + ":" + getLineNumber();
    }

    @Override
    public IThread getThread() {
        return target().thread;
    }

    @Override
    public synchronized IVariable[] getVariables() throws DebugException {
        if (locals == null && isSuspended()) {
            locals = new DebugValue(target(), target().adapter.list("scopes", Map.of("frameId", frame.get("id"))).get(0));
        }
        return locals == null ? new IVariable[0] : locals.getVariables();
    }

    @Override
    public boolean hasVariables() {
        return isSuspended();
    }

    @Override
    public int getLineNumber() {
        return frame.get("line").getAsInt();
    }

    @Override
    public int getCharStart() {
        return -1;
    }

    @Override
    public int getCharEnd() {
        return -1;
    }

    @Override
    public IRegisterGroup[] getRegisterGroups() {
        return new IRegisterGroup[0];
    }

    @Override
    public boolean hasRegisterGroups() {
        return false;
    }
}
