package org.breachpoint.eclipse;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.eclipse.core.resources.IMarker;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.core.runtime.Status;
import org.eclipse.jface.text.BadLocationException;
import org.eclipse.jface.text.IDocument;
import org.eclipse.lsp4j.CodeAction;
import org.eclipse.lsp4j.CodeActionContext;
import org.eclipse.lsp4j.CodeActionParams;
import org.eclipse.lsp4j.Command;
import org.eclipse.lsp4j.Diagnostic;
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
        return Plugin.get().markers.diagnostic(marker).filter(shown -> shown.getData() != null
                || marker.getAttribute(IMarker.SEVERITY, 0) == IMarker.SEVERITY_INFO).isPresent();
    }

    @Override
    public IMarkerResolution[] getResolutions(IMarker marker) {
        Optional<Diagnostic> diagnostic = Plugin.get().markers.diagnostic(marker);
        Optional<Server> server = Plugin.get().connection.server();
        if (diagnostic.isEmpty() || server.isEmpty()) {
            return new IMarkerResolution[0];
        }
        return fixes(server.get(), Markers.uri(marker), diagnostic.get()).toArray(Fix[]::new);
    }

    private static List<Fix> fixes(Server server, String uri, Diagnostic diagnostic) {
        List<Fix> fixes = new ArrayList<>();
        var document = new TextDocumentIdentifier(uri);
        if (diagnostic.getRelatedInformation() != null) {
            var at = new HoverParams(document, diagnostic.getRange().getStart());
            fixes.add(new Fix("Show the path", monitor -> server.request(remote -> remote.getTextDocumentService().hover(at))
                    .thenApply(hover -> hover.map(found -> found.getContents().getRight().getValue()).orElse(""))
                    .thenAccept(values -> Plugin.onUiThread(later -> PathView.show(uri, diagnostic, values)))));
        }
        // The server has actions only for open files, and the Problems view lists the others too.
        if (diagnostic.getData() instanceof JsonObject data) {
            String witness = data.get("witness").getAsString();
            String place = Locations.path(uri).getFileName() + ":" + (diagnostic.getRange().getStart().getLine() + 1);
            String title = diagnostic.getCode().get() + " at " + place;
            fixes.add(new Fix("Debug this finding", monitor -> Debugger.start(witness, title)));
        }
        var params = new CodeActionParams(document, diagnostic.getRange(), new CodeActionContext(List.of(diagnostic)));
        for (var either : server.ask(remote -> remote.getTextDocumentService().codeAction(params)).orElse(List.of())) {
            CodeAction action = either.getRight();
            if (action.getCommand() == null || !action.getCommand().getCommand().equals("breachpoint.debug")) {
                fixes.add(new Fix(action.getTitle(), monitor -> perform(server, action)));
            }
        }
        return fixes;
    }

    private static void perform(Server server, CodeAction action) throws CoreException {
        Command command = action.getCommand();
        if (command != null) {
            server.execute(command.getCommand(), command.getArguments());
            return;
        }
        for (var change : action.getEdit().getChanges().entrySet()) {
            for (TextEdit edit : change.getValue()) {
                apply(change.getKey(), edit);
            }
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
}
