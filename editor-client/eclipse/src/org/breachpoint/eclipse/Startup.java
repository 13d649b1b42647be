package org.breachpoint.eclipse;

import org.eclipse.ui.IStartup;

/** Begins to follow the projects and the editors once the workbench is up. */
public final class Startup implements IStartup {
    @Override
    public void earlyStartup() {
        Plugin.onUiThread(monitor -> Plugin.get().follow());
    }
}
