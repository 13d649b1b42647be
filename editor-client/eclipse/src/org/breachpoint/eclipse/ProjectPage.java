package org.breachpoint.eclipse;

import org.eclipse.core.resources.IProject;
import org.eclipse.core.runtime.Adapters;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.swt.SWT;
import org.eclipse.swt.layout.GridLayout;
import org.eclipse.swt.widgets.Button;
import org.eclipse.swt.widgets.Composite;
import org.eclipse.swt.widgets.Control;
import org.eclipse.swt.widgets.Label;
import org.eclipse.ui.dialogs.PropertyPage;

/** The property page with a project's switch. */
public final class ProjectPage extends PropertyPage {
    private Button enabled;

    private IProject project() {
        return Adapters.adapt(getElement(), IProject.class);
    }

    @Override
    protected Control createContents(Composite parent) {
        noDefaultButton();
        Composite page = new Composite(parent, SWT.NONE);
        page.setLayout(new GridLayout());
        enabled = new Button(page, SWT.CHECK);
        enabled.setText("&Check this project's C files");
        enabled.setSelection(Settings.isEnabled(project()));
        new Label(page, SWT.NONE).setText("Breachpoint compiles the project's code with the project's flags,\n"
                + "and runs it in a sandbox. Switch it on only for projects that you trust.");
        return page;
    }

    @Override
    public boolean performOk() {
        try {
            Settings.setEnabled(project(), enabled.getSelection());
        } catch (CoreException error) {
            setErrorMessage(error.getMessage());
            return false;
        }
        Plugin.get().connection.synchronise();
        return true;
    }
}
