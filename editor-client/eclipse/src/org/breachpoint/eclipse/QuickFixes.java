package org.breachpoint.eclipse;

import com.google.gson.JsonElement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.core.runtime.Status;
import org.eclipse.debug.core.DebugPlugin;
import org.eclipse.debug.core.ILaunch;
import org.eclipse.debug.core.ILaunchManager;
import org.eclipse.debug.core.Launch;
import org.eclipse.jface.text.BadLocationException;
import org.eclipse.jface.text.IDocument;
import org.eclipse.lsp4j.CodeAction;
import org.eclipse.lsp4j.CodeActionContext;
import org.eclipse.lsp4j.CodeActionParams;
import org.eclipse.lsp4j.Command;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.DiagnosticSeverity;
import org.eclipse.lsp4j.ExecuteCommandParams;
import org.eclipse.lsp4j.Hover;
import org.eclipse.lsp4j.HoverParams;
import org.eclipse.lsp4j.Location;
import org.eclipse.lsp4j.TextDocumentIdentifier;
import org.eclipse.lsp4j.TextEdit;
import org.eclipse.ui.IMarkerResolution;
import org.eclipse.ui.IMarkerResolutionGenerator2;

/** Offers the server's code actions on a marker, and the view of its path. */
public final class QuickFixes implements IMarkerResolutionGenerator2 {
    private record Fix(String label, ICoreRunnable work) implements IMarkerResolution {
        @Override
        public String getLabel() {
            return label;
        }

        @Override
        public void run(IMarker marker) {
            Plugin.onUiThread(work);
        }
    }

    @Override
    public boolean hasResolutions(IMarker marker) {
        return Plugin.get().markers.diagnostic(marker).filter(shown -> shown.getSeverity() != DiagnosticSeverity.Warning
                || shown.getData() != null).isPresent();
    }

    @Override
    public IMarkerResolution[] getResolutions(IMarker marker) {
        Optional<Diagnostic> diagnostic = Plugin.get().markers.diagnostic(marker);
        Optional<Server> server = Plugin.get().documents.server();
        if (diagnostic.isEmpty() || server.isEmpty()) {
            return new IMarkerResolution[0];
        }
        return fixes(server.get(), Documents.uri(marker.getResource()), diagnostic.get()).toArray(Fix[]::new);
    }

    private static List<Fix> fixes(Server server, String uri, Diagnostic diagnostic) {
        List<Fix> fixes = new ArrayList<>();
        var document = new TextDocumentIdentifier(uri);
        if (diagnostic.getRelatedInformation() != null) {
            var at = new HoverParams(document, diagnostic.getRange().getStart());
            fixes.add(new Fix("Show the path", monitor -> {
                Optional<Hover> hover = server.ask(remote -> remote.getTextDocumentService().hover(at));
                PathView.show(uri, diagnostic, hover.map(found -> found.getContents().getRight().getValue()).orElse(""));
            }));
        }
        var params = new CodeActionParams(document, diagnostic.getRange(), new CodeActionContext(List.of(diagnostic)));
        for (var either : server.ask(remote -> remote.getTextDocumentService().codeAction(params)).orElse(List.of())) {
            CodeAction action = either.getRight();
            fixes.add(new Fix(action.getTitle(), monitor -> perform(server, uri, action)));
        }
        return fixes;
    }

    private static void perform(Server server, String uri, CodeAction action) throws CoreException {
        Command command = action.getCommand();
        if (command == null) {
            for (List<TextEdit> edits : action.getEdit().getChanges().values()) {
                for (TextEdit edit : edits) {
                    apply(uri, edit);
                }
            }
        } else if (command.getCommand().equals("breachpoint.debug")) {
            debug(((JsonElement) command.getArguments().get(0)).getAsString());
        } else {
            var params = new ExecuteCommandParams(command.getCommand(), command.getArguments());
            server.tell(remote -> remote.getWorkspaceService().executeCommand(params));
        }
    }

    private static void apply(String uri, TextEdit edit) throws CoreException {
        IDocument document = Locations.reveal(new Location(uri, edit.getRange()));
        int start = Locations.offset(document, edit.getRange().getStart());
        try {
            document.replace(start, Locations.offset(document, edit.getRange().getEnd()) - start, edit.getNewText());
        } catch (BadLocationException error) {
            throw new CoreException(Status.error("The text has changed", error));
        }
    }

    /** GDB talks in the Console view, whose stop button ends it. */
    private static void debug(String witness) throws CoreException {
        Process gdb = DebugPlugin.exec(new String[] {Settings.program(), "replay", witness, "--debug"}, null);
        ILaunch launch = new Launch(null, ILaunchManager.RUN_MODE, null);
        DebugPlugin.getDefault().getLaunchManager().addLaunch(launch);
        DebugPlugin.newProcess(launch, gdb, "Breachpoint: GDB");
        Plugin.page().showView("org.eclipse.ui.console.ConsoleView");
    }
}
