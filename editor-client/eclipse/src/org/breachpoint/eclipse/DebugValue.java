package org.breachpoint.eclipse;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.Map;
import org.eclipse.debug.core.DebugException;
import org.eclipse.debug.core.model.DebugElement;
import org.eclipse.debug.core.model.IValue;
import org.eclipse.debug.core.model.IVariable;

/** The value of a variable, or a scope. Its parts are fetched when they are first unfolded. */
final class DebugValue extends DebugElement implements IValue {
    private final DebugTarget target;
    private final JsonObject value;
    private IVariable[] parts;

    DebugValue(DebugTarget target, JsonObject value) {
        super(target);
        this.target = target;
        this.value = value;
    }

    String field(String key) {
        return value.get(key) instanceof JsonPrimitive text ? text.getAsString() : "";
    }

    @Override
    public String getModelIdentifier() {
        return Plugin.ID;
    }

    @Override
    public String getReferenceTypeName() {
        return field("type");
    }

    @Override
    public String getValueString() {
        return field("value");
    }

    @Override
    public boolean isAllocated() {
        return true;
    }

    @Override
    public synchronized IVariable[] getVariables() throws DebugException {
        if (parts == null && hasVariables() && target.isSuspended()) {
            parts = target.adapter.list("variables", Map.of("variablesReference", value.get("variablesReference"))).stream()
                    .map(part -> new DebugVariable(new DebugValue(target, part))).toArray(IVariable[]::new);
        }
        return parts == null ? new IVariable[0] : parts.clone();
    }

    @Override
    public boolean hasVariables() {
        return value.get("variablesReference").getAsInt() != 0;
    }
}
