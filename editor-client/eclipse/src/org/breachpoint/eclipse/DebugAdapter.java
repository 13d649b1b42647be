package org.breachpoint.eclipse;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import org.eclipse.core.runtime.Status;
import org.eclipse.debug.core.DebugException;

/** One run of {@code breachpoint dap}, and the Debug Adapter Protocol's framing. */
final class DebugAdapter {
    private static final Gson GSON = new Gson();
    private static final long ANSWER_SECONDS = 60;
    private static final long EXIT_SECONDS = 5;

    private final Process process;
    private final Map<Integer, CompletableFuture<JsonObject>> waiting = new ConcurrentHashMap<>();
    private int serial;

    DebugAdapter(String program) throws IOException {
        process = new ProcessBuilder(program, "dap").redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }

    /** {@code onEvent} takes an event's name and body. It runs on the thread that reads, so it must not wait. */
    void listen(BiConsumer<String, JsonObject> onEvent, Runnable onExit) {
        Thread reader = new Thread(() -> {
            try (InputStream input = process.getInputStream()) {
                for (JsonObject message = read(input); message != null; message = read(input)) {
                    dispatch(message, onEvent);
                }
            } catch (IOException | JsonParseException | NumberFormatException error) {
                Plugin.get().getLog().warn("Cannot read what the debug adapter says", error);
            } finally {
                close();
                process.onExit().thenRun(onExit);
            }
        }, "Breachpoint debug adapter");
        reader.setDaemon(true);
        reader.start();
    }

    private static JsonObject read(InputStream input) throws IOException {
        StringBuilder header = new StringBuilder();
        while (header.indexOf("\r\n\r\n") < 0) {
            int next = input.read();
            if (next < 0) {
                return null;
            }
            header.append((char) next);
        }
        int length = Integer.parseInt(header.toString().replaceFirst("(?s).*Content-Length: (\\d+).*", "$1"));
        return GSON.fromJson(new String(input.readNBytes(length), StandardCharsets.UTF_8), JsonObject.class);
    }

    private void dispatch(JsonObject message, BiConsumer<String, JsonObject> onEvent) {
        JsonObject body = message.get("body") instanceof JsonObject given ? given : new JsonObject();
        if (message.has("event")) {
            onEvent.accept(message.get("event").getAsString(), body);
            return;
        }
        CompletableFuture<JsonObject> answer = waiting.remove(message.get("request_seq").getAsInt());
        if (answer != null && message.get("success").getAsBoolean()) {
            answer.complete(body);
        } else if (answer != null) {
            answer.completeExceptionally(new IOException(message.get("message").getAsString()));
        }
    }

    /** The adapter reads while it works, so this does not wait. */
    synchronized CompletableFuture<JsonObject> send(String command, Map<String, ?> arguments) {
        CompletableFuture<JsonObject> answer = new CompletableFuture<>();
        waiting.put(++serial, answer);
        byte[] body = GSON.toJson(Map.of("seq", serial, "type", "request", "command", command, "arguments", arguments))
                .getBytes(StandardCharsets.UTF_8);
        try {
            OutputStream output = process.getOutputStream();
            output.write(("Content-Length: " + body.length + "\r\n\r\n").getBytes(StandardCharsets.US_ASCII));
            output.write(body);
            output.flush();
        } catch (IOException error) {
            answer.completeExceptionally(error);
        }
        return answer;
    }

    /** Waits for an answer that holds a list under the name of the request. */
    List<JsonObject> list(String command, Map<String, ?> arguments) throws DebugException {
        try {
            return objects(send(command, arguments).get(ANSWER_SECONDS, TimeUnit.SECONDS), command);
        } catch (ExecutionException | TimeoutException | InterruptedException error) {
            throw new DebugException(Status.error("The debugger gave no " + command, error));
        }
    }

    static List<JsonObject> objects(JsonObject body, String key) {
        return body.getAsJsonArray(key).asList().stream().map(JsonObject.class::cast).toList();
    }

    /** At the end of its input the adapter ends GDB and removes its build. If it is killed, GDB dies with it. */
    void close() {
        process.onExit().orTimeout(EXIT_SECONDS, TimeUnit.SECONDS).exceptionally(late -> process.destroyForcibly());
        try {
            process.getOutputStream().close();
        } catch (IOException unread) {
            process.destroyForcibly();
        }
        waiting.values().forEach(answer -> answer.completeExceptionally(new IOException("the debug adapter has ended")));
    }
}
