package org.breachpoint.eclipse;

import java.util.Map;
import java.util.stream.Stream;
import org.eclipse.core.resources.IProject;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.QualifiedName;
import org.eclipse.core.runtime.preferences.AbstractPreferenceInitializer;
import org.eclipse.jface.preference.IPreferenceStore;

/** The workspace's preferences, and each project's switch. */
public final class Settings extends AbstractPreferenceInitializer {
    static final String SERVER = "server";
    static final String MODE = "mode";
    static final String TIMEOUT = "timeout";
    static final String LONGER_TIMEOUT = "longer-timeout";
    static final String IDLE_TIMEOUT = "idle-timeout";
    static final String JOBS = "jobs";
    static final String EXCLUDE = "exclude";

    /** A persistent property lives in the workspace, so a project that is checked out cannot switch itself on. */
    private static final QualifiedName ENABLED = new QualifiedName(Plugin.ID, "enabled");

    static IPreferenceStore store() {
        return Plugin.get().getPreferenceStore();
    }

    @Override
    public void initializeDefaultPreferences() {
        store().setDefault(SERVER, "breachpoint");
        store().setDefault(MODE, "automatic");
        store().setDefault(TIMEOUT, 5);
        store().setDefault(LONGER_TIMEOUT, 60);
        store().setDefault(IDLE_TIMEOUT, 1800);
        store().setDefault(JOBS, 1);
    }

    static String program() {
        return store().getString(SERVER);
    }

    static Map<String, Object> forServer() {
        Stream<String> globs = Stream.of(store().getString(EXCLUDE).split(",")).map(String::strip);
        return Map.of("breachpoint", Map.of(
                MODE, store().getString(MODE),
                TIMEOUT, store().getInt(TIMEOUT),
                LONGER_TIMEOUT, store().getInt(LONGER_TIMEOUT),
                IDLE_TIMEOUT, store().getInt(IDLE_TIMEOUT),
                JOBS, store().getInt(JOBS),
                EXCLUDE, globs.filter(glob -> !glob.isEmpty()).toList()));
    }

    static boolean isEnabled(IProject project) {
        try {
            return project.getPersistentProperty(ENABLED) != null;
        } catch (CoreException closed) {
            return false;
        }
    }

    static void setEnabled(IProject project, boolean enabled) throws CoreException {
        project.setPersistentProperty(ENABLED, enabled ? "true" : null);
    }
}
