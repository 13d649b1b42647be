package org.breachpoint.eclipse;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.core.runtime.ICoreRunnable;
import org.eclipse.lsp4j.MessageActionItem;
import org.eclipse.lsp4j.MessageParams;
import org.eclipse.lsp4j.ProgressParams;
import org.eclipse.lsp4j.PublishDiagnosticsParams;
import org.eclipse.lsp4j.ShowDocumentParams;
import org.eclipse.lsp4j.ShowDocumentResult;
import org.eclipse.lsp4j.ShowMessageRequestParams;
import org.eclipse.lsp4j.WorkDoneProgressBegin;
import org.eclipse.lsp4j.WorkDoneProgressCancelParams;
import org.eclipse.lsp4j.WorkDoneProgressCreateParams;
import org.eclipse.lsp4j.WorkDoneProgressNotification;
import org.eclipse.lsp4j.WorkDoneProgressReport;
import org.eclipse.lsp4j.jsonrpc.services.JsonNotification;
import org.eclipse.lsp4j.services.LanguageClient;

/** What the server may ask of Eclipse. */
final class Client implements LanguageClient {
    private final Server server;
    /** By token. */
    private final Map<Object, Progress> works = new ConcurrentHashMap<>();
    private volatile boolean isClosed;

    Client(Server server) {
        this.server = server;
    }

    synchronized void close() {
        isClosed = true;
        works.values().forEach(Progress::end);
    }

    /** Servers are replaced on the UI thread, so the last words of one cannot land among those of the next. */
    private void show(ICoreRunnable work) {
        Plugin.onUiThread(monitor -> {
            if (!isClosed) {
                work.run(monitor);
            }
        });
    }

    @Override
    public void publishDiagnostics(PublishDiagnosticsParams params) {
        show(monitor -> Plugin.get().markers.replaceFindings(params.getUri(), params.getDiagnostics()));
    }

    @JsonNotification("breachpoint/status")
    public void status(Examined.FileStatus status) {
        show(monitor -> Plugin.get().examined.show(status));
    }

    @Override
    public CompletableFuture<Void> createProgress(WorkDoneProgressCreateParams params) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public synchronized void notifyProgress(ProgressParams params) {
        WorkDoneProgressNotification step = params.getValue().getLeft();
        if (isClosed) {
            return;
        }
        if (step instanceof WorkDoneProgressBegin begin) {
            var cancel = new WorkDoneProgressCancelParams(params.getToken());
            works.put(params.getToken(), Progress.begin(begin, () -> server.tell(remote -> remote.cancelProgress(cancel))));
        } else if (step instanceof WorkDoneProgressReport report) {
            works.get(params.getToken()).report(report.getMessage());
        } else {
            works.remove(params.getToken()).end();
        }
    }

    @Override
    public CompletableFuture<ShowDocumentResult> showDocument(ShowDocumentParams params) {
        show(monitor -> Locations.open(Locations.path(params.getUri())));
        return CompletableFuture.completedFuture(new ShowDocumentResult(true));
    }

    @Override
    public void showMessage(MessageParams params) {
        Notice.show(params.getMessage());
    }

    @Override
    public CompletableFuture<MessageActionItem> showMessageRequest(ShowMessageRequestParams params) {
        showMessage(params);
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void logMessage(MessageParams params) {
        Plugin.get().getLog().info(params.getMessage());
    }

    @Override
    public void telemetryEvent(Object event) {}
}
