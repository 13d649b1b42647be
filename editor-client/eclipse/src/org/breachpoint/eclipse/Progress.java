package org.breachpoint.eclipse;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.eclipse.core.runtime.IProgressMonitor;
import org.eclipse.core.runtime.IStatus;
import org.eclipse.core.runtime.Status;
import org.eclipse.core.runtime.jobs.IJobChangeEvent;
import org.eclipse.core.runtime.jobs.Job;
import org.eclipse.core.runtime.jobs.JobChangeAdapter;
import org.eclipse.lsp4j.WorkDoneProgressBegin;

/** Stands in the Progress view for as long as the server works. */
final class Progress extends Job {
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile String words;

    private Progress(String name, String words) {
        super(name);
        this.words = words;
    }

    /** Any job can be cancelled. For the check that follows a save, that only hides it. */
    static Progress begin(WorkDoneProgressBegin begin, Runnable cancel) {
        boolean isCancellable = Boolean.TRUE.equals(begin.getCancellable());
        Progress job = new Progress(begin.getTitle() + (isCancellable ? " search" : " check"), begin.getMessage());
        job.addJobChangeListener(new JobChangeAdapter() {
            @Override
            public void done(IJobChangeEvent event) {
                if (isCancellable && event.getResult().matches(IStatus.CANCEL)) {
                    cancel.run();
                }
            }
        });
        job.schedule();
        return job;
    }

    void report(String message) {
        words = message;
    }

    void end() {
        ended.countDown();
    }

    @Override
    protected IStatus run(IProgressMonitor monitor) {
        monitor.beginTask("", IProgressMonitor.UNKNOWN);
        try {
            while (!monitor.isCanceled()) {
                monitor.subTask(words);
                if (ended.await(200, TimeUnit.MILLISECONDS) && !monitor.isCanceled()) {
                    return Status.OK_STATUS;
                }
            }
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
        return Status.CANCEL_STATUS;
    }
}
