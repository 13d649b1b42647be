package org.breachpoint.eclipse;

import java.util.List;
import org.eclipse.core.commands.AbstractHandler;
import org.eclipse.core.commands.ExecutionEvent;
import org.eclipse.core.resources.IFile;
import org.eclipse.core.runtime.Adapters;
import org.eclipse.jface.text.ITextSelection;
import org.eclipse.ui.handlers.HandlerUtil;
import org.eclipse.ui.ide.ResourceUtil;
import org.eclipse.ui.texteditor.ITextEditor;

/** Carries out the commands of the menu. Each one's id ends as the server's does. */
public final class Commands extends AbstractHandler {
    @Override
    public Object execute(ExecutionEvent event) {
        String command = "breachpoint" + event.getCommand().getId().substring(Plugin.ID.length());
        if (command.equals("breachpoint.checkWorkspace") || command.equals("breachpoint.cancel")) {
            send(command, List.of());
            return null;
        }
        ITextEditor editor = Adapters.adapt(HandlerUtil.getActiveEditor(event), ITextEditor.class);
        IFile file = editor == null ? null : ResourceUtil.getFile(editor.getEditorInput());
        if (file == null || !Projects.isChecked(file)) {
            Notice.show("Open a C file of a project for which Properties > Breachpoint is ticked.");
        } else if (command.equals("breachpoint.reach")) {
            int line = ((ITextSelection) editor.getSelectionProvider().getSelection()).getStartLine() + 1;
            send(command, List.of(Locations.uri(file) + "#" + line));
        } else {
            send(command, List.of(Locations.uri(file)));
        }
        return null;
    }

    private static void send(String command, List<Object> arguments) {
        Plugin.get().connection.revive();
        Plugin.get().connection.server().ifPresentOrElse(server -> server.execute(command, arguments),
                () -> Notice.show("Tick Properties > Breachpoint on a project first."));
    }
}
