package org.breachpoint.eclipse;

import org.eclipse.debug.core.DebugException;
import org.eclipse.debug.core.model.DebugElement;
import org.eclipse.debug.core.model.IValue;
import org.eclipse.debug.core.model.IVariable;

/** A row of the Variables view. It is read-only, since a changed run would not be the witness's. */
final class DebugVariable extends DebugElement implements IVariable {
    private final DebugValue value;

    DebugVariable(DebugValue value) {
        super(value.getDebugTarget());
        this.value = value;
    }

    @Override
    public String getModelIdentifier() {
        return Plugin.ID;
    }

    @Override
    public String getName() {
        return value.field("name");
    }

    @Override
    public IValue getValue() {
        return value;
    }

    @Override
    public String getReferenceTypeName() {
        return value.getReferenceTypeName();
    }

    @Override
    public boolean hasValueChanged() {
        return false;
    }

    @Override
    public boolean supportsValueModification() {
        return false;
    }

    @Override
    public boolean verifyValue(String expression) {
        return false;
    }

    @Override
    public boolean verifyValue(IValue other) {
        return false;
    }

    @Override
    public void setValue(String expression) throws DebugException {
        notSupported("A witness's variables cannot be changed", null);
    }

    @Override
    public void setValue(IValue other) throws DebugException {
        setValue(other.getValueString());
    }
}
