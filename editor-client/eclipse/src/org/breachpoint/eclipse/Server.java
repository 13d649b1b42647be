package org.breachpoint.eclipse;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.eclipse.lsp4j.ClientCapabilities;
import org.eclipse.lsp4j.ExecuteCommandParams;
import org.eclipse.lsp4j.InitializeParams;
import org.eclipse.lsp4j.InitializedParams;
import org.eclipse.lsp4j.ShowDocumentCapabilities;
import org.eclipse.lsp4j.WindowClientCapabilities;
import org.eclipse.lsp4j.WorkspaceFolder;
import org.eclipse.lsp4j.launch.LSPLauncher;
import org.eclipse.lsp4j.services.LanguageServer;

/** One run of {@code breachpoint lsp}. Messages go out in order from a thread of their own, so no caller waits. */
final class Server {
    private static final long ANSWER_SECONDS = 2;

    private final ExecutorService sender = Executors.newSingleThreadExecutor();
    private final ExecutorService readers = Executors.newCachedThreadPool();
    private final Client client = new Client(this);
    private final BiConsumer<Server, String> onDeath;
    private volatile Process process;
    private volatile boolean isOver;
    private LanguageServer remote;

    /** {@code onDeath} hears, on the UI thread, why the server ended when it was not asked to. */
    Server(List<WorkspaceFolder> folders, BiConsumer<Server, String> onDeath) {
        this.onDeath = onDeath;
        String program = Settings.program();
        InitializeParams greeting = greeting(folders);
        sender.execute(() -> {
            try {
                connect(program, greeting);
            } catch (IOException | ExecutionException | InterruptedException error) {
                die(error.getMessage() + ". Set the executable in Preferences > Breachpoint");
            }
        });
    }

    private static InitializeParams greeting(List<WorkspaceFolder> folders) {
        var window = new WindowClientCapabilities();
        window.setWorkDoneProgress(true);
        window.setShowDocument(new ShowDocumentCapabilities(true));
        var params = new InitializeParams();
        params.setCapabilities(new ClientCapabilities(null, null, window, Map.of("breachpointStatus", true)));
        params.setWorkspaceFolders(folders);
        params.setInitializationOptions(Settings.forServer());
        return params;
    }

    private void connect(String program, InitializeParams greeting)
            throws IOException, ExecutionException, InterruptedException {
        process = new ProcessBuilder(program, "lsp").redirectError(ProcessBuilder.Redirect.INHERIT).start();
        process.onExit().thenAccept(ended -> die(program + " ended with status " + ended.exitValue()));
        var launcher = LSPLauncher.createClientLauncher(
                client, process.getInputStream(), process.getOutputStream(), readers, null);
        launcher.startListening();
        remote = launcher.getRemoteProxy();
        remote.initialize(greeting).get();
        remote.initialized(new InitializedParams());
    }

    private void die(String reason) {
        boolean isUnexpected = !isOver;
        stop();
        if (isUnexpected) {
            Plugin.onUiThread(monitor -> onDeath.accept(this, reason));
        }
    }

    boolean isDead() {
        return isOver;
    }

    /** The server takes SIGTERM as the end of the conversation, and ends its worker. */
    synchronized void stop() {
        isOver = true;
        client.close();
        sender.shutdownNow();
        readers.shutdown();
        if (process != null) {
            process.toHandle().destroy();
        }
    }

    synchronized void tell(Consumer<LanguageServer> message) {
        if (!isOver) {
            sender.execute(() -> message.accept(remote));
        }
    }

    /** The results come as notifications. Only a refusal comes as the answer. */
    void execute(String command, List<Object> arguments) {
        var params = new ExecuteCommandParams(command, arguments);
        tell(server -> server.getWorkspaceService().executeCommand(params).exceptionally(refusal -> {
            Notice.show(refusal.getMessage());
            return null;
        }));
    }

    /** The answer is empty if it is null or an error. */
    <T> CompletableFuture<Optional<T>> request(Function<LanguageServer, CompletableFuture<T>> request) {
        CompletableFuture<Optional<T>> answer = new CompletableFuture<>();
        tell(server -> request.apply(server).whenComplete((value, error) -> answer.complete(Optional.ofNullable(value))));
        if (isOver) {
            answer.complete(Optional.empty());
        }
        return answer;
    }

    /** Waits briefly, for what the server answers from memory. A late answer is empty. */
    <T> Optional<T> ask(Function<LanguageServer, CompletableFuture<T>> request) {
        return request(request).completeOnTimeout(Optional.empty(), ANSWER_SECONDS, TimeUnit.SECONDS).join();
    }
}
