package org.breachpoint.eclipse;

import java.io.IOException;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.IProgressMonitor;
import org.eclipse.core.runtime.Status;
import org.eclipse.debug.core.DebugPlugin;
import org.eclipse.debug.core.ILaunch;
import org.eclipse.debug.core.ILaunchConfiguration;
import org.eclipse.debug.core.ILaunchConfigurationWorkingCopy;
import org.eclipse.debug.core.ILaunchManager;
import org.eclipse.debug.core.model.ILaunchConfigurationDelegate;
import org.eclipse.debug.ui.IDebugUIConstants;

/** Launches a witness in Eclipse's debugger. */
public final class Debugger implements ILaunchConfigurationDelegate {
    private static final String TYPE = Plugin.ID + ".witness";
    private static final String WITNESS = "witness";
    private static final String TITLE = "title";

    static void start(String witness, String title) throws CoreException {
        Plugin.page().showView(IDebugUIConstants.ID_DEBUG_VIEW);
        ILaunchManager manager = DebugPlugin.getDefault().getLaunchManager();
        ILaunchConfigurationWorkingCopy configuration = manager.getLaunchConfigurationType(TYPE).newInstance(null, "Finding");
        configuration.setAttribute(WITNESS, witness);
        configuration.setAttribute(TITLE, title);
        configuration.setAttribute(IDebugUIConstants.ATTR_PRIVATE, true);
        configuration.launch(ILaunchManager.DEBUG_MODE, null);
    }

    @Override
    public void launch(ILaunchConfiguration configuration, String mode, ILaunch launch, IProgressMonitor monitor)
            throws CoreException {
        // The Debug view keeps its selection on a suspended thread, so an earlier finding would stay in sight.
        ILaunchManager manager = DebugPlugin.getDefault().getLaunchManager();
        for (ILaunch earlier : manager.getLaunches()) {
            if (earlier.getDebugTarget() instanceof DebugTarget target) {
                target.terminate();
                manager.removeLaunch(earlier);
            }
        }
        try {
            var target = new DebugTarget(launch, configuration.getAttribute(TITLE, ""), new DebugAdapter(Settings.program()));
            launch.setSourceLocator(frame -> frame instanceof DebugFrame own ? own.source() : null);
            launch.addDebugTarget(target);
            target.start(configuration.getAttribute(WITNESS, ""));
        } catch (IOException error) {
            throw new CoreException(Status.error("Cannot start the debug adapter", error));
        }
    }
}
