package org.breachpoint.eclipse;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.eclipse.core.runtime.IStatus;
import org.eclipse.core.runtime.Status;
import org.eclipse.core.runtime.jobs.Job;
import org.eclipse.lsp4j.MessageActionItem;
import org.eclipse.lsp4j.MessageParams;
import org.eclipse.lsp4j.MessageType;
import org.eclipse.lsp4j.ProgressParams;
import org.eclipse.lsp4j.PublishDiagnosticsParams;
import org.eclipse.lsp4j.ShowDocumentParams;
import org.eclipse.lsp4j.ShowDocumentResult;
import org.eclipse.lsp4j.ShowMessageRequestParams;
import org.eclipse.lsp4j.WorkDoneProgressBegin;
import org.eclipse.lsp4j.WorkDoneProgressCreateParams;
import org.eclipse.lsp4j.WorkDoneProgressEnd;
import org.eclipse.lsp4j.WorkDoneProgressNotification;
import org.eclipse.lsp4j.services.LanguageClient;
import org.eclipse.ui.editors.text.EditorsUI;
import org.eclipse.ui.ide.IDE;
import org.eclipse.ui.statushandlers.StatusManager;

/** What the server may ask of Eclipse. */
final class Client implements LanguageClient {
    private volatile boolean isClosed;
    private volatile CountDownLatch work = new CountDownLatch(0);

    void close() {
        isClosed = true;
        work.countDown();
    }

    @Override
    public void publishDiagnostics(PublishDiagnosticsParams params) {
        if (!isClosed) {
            Plugin.get().markers.replace(params.getUri(), params.getDiagnostics());
        }
    }

    @Override
    public CompletableFuture<Void> createProgress(WorkDoneProgressCreateParams params) {
        return CompletableFuture.completedFuture(null);
    }

    /** A job stands in the Progress view for as long as the server works. */
    @Override
    public void notifyProgress(ProgressParams params) {
        WorkDoneProgressNotification progress = params.getValue().getLeft();
        if (progress instanceof WorkDoneProgressBegin begin && !isClosed) {
            CountDownLatch ended = new CountDownLatch(1);
            work = ended;
            Job.create(begin.getTitle(), monitor -> {
                try {
                    ended.await();
                } catch (InterruptedException interruption) {
                    Thread.currentThread().interrupt();
                }
            }).schedule();
        } else if (progress instanceof WorkDoneProgressEnd) {
            work.countDown();
        }
    }

    @Override
    public CompletableFuture<ShowDocumentResult> showDocument(ShowDocumentParams params) {
        Plugin.onUiThread(monitor -> IDE.openEditor(
                Plugin.page(), Locations.path(params.getUri()).toUri(), EditorsUI.DEFAULT_TEXT_EDITOR_ID, true));
        return CompletableFuture.completedFuture(new ShowDocumentResult(true));
    }

    @Override
    public void showMessage(MessageParams params) {
        IStatus status = params.getType() == MessageType.Error
                ? Status.error(params.getMessage()) : Status.info(params.getMessage());
        StatusManager.getManager().handle(status, StatusManager.SHOW | StatusManager.LOG);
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
