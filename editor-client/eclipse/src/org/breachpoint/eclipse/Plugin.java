package org.breachpoint.eclipse;

import org.eclipse.core.filebuffers.FileBuffers;
import org.eclipse.core.resources.IResourceChangeEvent;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.ui.IWorkbenchPage;
import org.eclipse.ui.PlatformUI;
import org.eclipse.ui.plugin.AbstractUIPlugin;
import org.eclipse.ui.statushandlers.StatusManager;
import org.osgi.framework.BundleContext;

/** Owns what lives as long as the plug-in does. */
public final class Plugin extends AbstractUIPlugin {
    static final String ID = "org.breachpoint.eclipse";

    private static Plugin instance;

    final Markers markers = new Markers();
    final Examined examined = new Examined();
    final Documents documents = new Documents();
    final Connection connection = new Connection();
    private final Watcher watcher = new Watcher();

    static Plugin get() {
        return instance;
    }

    @Override
    public void start(BundleContext context) throws Exception {
        super.start(context);
        instance = this;
    }

    /** Needs the workbench, which may not be up when the bundle starts. */
    void follow() {
        FileBuffers.getTextFileBufferManager().addFileBufferListener(documents);
        ResourcesPlugin.getWorkspace().addResourceChangeListener(watcher, IResourceChangeEvent.POST_CHANGE);
        connection.start();
    }

    @Override
    public void stop(BundleContext context) throws Exception {
        connection.stop();
        FileBuffers.getTextFileBufferManager().removeFileBufferListener(documents);
        ResourcesPlugin.getWorkspace().removeResourceChangeListener(watcher);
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
