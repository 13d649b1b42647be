package org.breachpoint.eclipse;

import org.eclipse.core.resources.IFile;
import org.eclipse.jface.viewers.BaseLabelProvider;
import org.eclipse.jface.viewers.IDecoration;
import org.eclipse.jface.viewers.ILightweightLabelDecorator;

/** Says after a file's name that its search fell short. */
public final class Decorator extends BaseLabelProvider implements ILightweightLabelDecorator {
    static final String ID = Plugin.ID + ".shortfall";

    @Override
    public void decorate(Object element, IDecoration decoration) {
        if (element instanceof IFile file && file.getLocation() != null) {
            Plugin.get().examined.shortfall(Locations.uri(file)).ifPresent(words -> decoration.addSuffix(" [" + words + "]"));
        }
    }
}
