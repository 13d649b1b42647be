package org.breachpoint.eclipse;

import org.eclipse.jface.preference.ComboFieldEditor;
import org.eclipse.jface.preference.FieldEditorPreferencePage;
import org.eclipse.jface.preference.IntegerFieldEditor;
import org.eclipse.jface.preference.StringFieldEditor;
import org.eclipse.ui.IWorkbench;
import org.eclipse.ui.IWorkbenchPreferencePage;

/** The preference page. */
public final class SettingsPage extends FieldEditorPreferencePage implements IWorkbenchPreferencePage {
    private static final String[][] MODES = {
        {"When opened or saved", "automatic"}, {"When saved", "save-only"}, {"Never (paused)", "paused"},
    };

    public SettingsPage() {
        super(GRID);
    }

    @Override
    public void init(IWorkbench workbench) {
        setPreferenceStore(Settings.store());
        setDescription("Switch Breachpoint on in a project's properties. Further settings are in breachpoint.toml.");
    }

    @Override
    protected void createFieldEditors() {
        StringFieldEditor server = new StringFieldEditor(Settings.SERVER, "&Executable:", getFieldEditorParent());
        server.setEmptyStringAllowed(false);
        addField(server);
        addField(new ComboFieldEditor(Settings.MODE, "&Check a file:", MODES, getFieldEditorParent()));
        addNumber(Settings.TIMEOUT, "&Seconds of search for a save:", 1, 3600);
        addNumber(Settings.LONGER_TIMEOUT, "Seconds for \"Search &longer\":", 1, 86_400);
        addNumber(Settings.IDLE_TIMEOUT, "Seconds of search in the &background (0 for none):", 0, 86_400);
        addNumber(Settings.JOBS, "C&ores:", 1, 1024);
        addField(new StringFieldEditor(Settings.EXCLUDE, "E&xcluded globs, with commas:", getFieldEditorParent()));
    }

    private void addNumber(String key, String label, int least, int most) {
        IntegerFieldEditor field = new IntegerFieldEditor(key, label, getFieldEditorParent());
        field.setValidRange(least, most);
        addField(field);
    }
}
