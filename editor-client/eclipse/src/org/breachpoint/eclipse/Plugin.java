package org.breachpoint.eclipse;

import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.ui.IWorkbenchPage;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.plugin.AbstractUIPlugin;
import org.eclipse.ui.statushandlers.StatusManager;
import org.osgi.framework.BundleContext;

/** Owns what lives as long as the plug-in does. */
public final class Plugin extends AbstractUIPlugin {
    private static Plugin instance;

    final Markers markers = new Markers();
    final Documents documents = new Documents();

    static Plugin get() {
        return instance;
    }

    @Override
    public void start(BundleContext context) throws Exception {
        super.start(context);
        instance = this;
    }

    @Override
    public void stop(BundleContext context) throws Exception {
        documents.stop();
        super.stop(context);
    }

    static void onUiThread(ICoreRunnable work) {
        if (!PlatformUI.isWorkbenchRunning() || PlatformUI.getWorkbench().isClosing()) {
            return;
        }
        PlatformUI.getWorkbench().getDisplay().asyncExec(() -> {
            try {
                work.run(null);
            } catch (CoreException error) {
                StatusManager.getManager().handle(error.getStatus(), StatusManager.SHOW | StatusManager.LOG);
            }
        });
    }

    static IWorkbenchPage page() {
        return PlatformUI.getWorkbench().getActiveWorkbenchWindow().getActivePage();
    }
}
