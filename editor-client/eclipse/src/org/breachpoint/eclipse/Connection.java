package org.breachpoint.eclipse;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.eclipse.lsp4j.DidChangeConfigurationParams;
import org.eclipse.lsp4j.DidChangeWorkspaceFoldersParams;
import org.eclipse.lsp4j.WorkspaceFolder;
import org.eclipse.lsp4j.WorkspaceFoldersChangeEvent;
import org.eclipse.lsp4j.services.LanguageServer;

/** Keeps one server running for as long as an enabled project is open. Its state belongs to the UI thread. */
final class Connection {
    private volatile Server server;
    private Set<WorkspaceFolder> folders = Set.of();

    void start() {
        Settings.store().addPropertyChangeListener(change -> Plugin.onUiThread(monitor -> {
            if (change.getProperty().equals(Settings.SERVER)) {
                restart();
            } else {
                var settings = new DidChangeConfigurationParams(Settings.forServer());
                tell(remote -> remote.getWorkspaceService().didChangeConfiguration(settings));
            }
        }));
        synchronise();
    }

    void stop() {
        server().ifPresent(Server::stop);
        server = null;
    }

    Optional<Server> server() {
        return Optional.ofNullable(server);
    }

    void tell(Consumer<LanguageServer> message) {
        server().ifPresent(running -> running.tell(message));
    }

    /** A server that died gets another try when the user does something that needs it. */
    void revive() {
        if (server == null || server.isDead()) {
            restart();
        }
    }

    /** Brings the server into line with the projects and their switches. */
    void synchronise() {
        Plugin.get().documents.synchronise();
        Set<WorkspaceFolder> wanted = Projects.folders();
        if (wanted.equals(folders)) {
            return;
        }
        if (wanted.isEmpty() || server == null || server.isDead()) {
            restart();
            return;
        }
        var change = new WorkspaceFoldersChangeEvent(without(wanted, folders), without(folders, wanted));
        tell(remote -> remote.getWorkspaceService().didChangeWorkspaceFolders(new DidChangeWorkspaceFoldersParams(change)));
        folders = wanted;
    }

    private static List<WorkspaceFolder> without(Set<WorkspaceFolder> all, Set<WorkspaceFolder> others) {
        return all.stream().filter(folder -> !others.contains(folder)).toList();
    }

    private void restart() {
        stop();
        Plugin.get().examined.clear();
        Plugin.get().markers.clear();
        folders = Projects.folders();
        if (!folders.isEmpty()) {
            server = new Server(List.copyOf(folders), this::reportDeath);
            Plugin.get().documents.announce();
        }
    }

    private void reportDeath(Server dead, String reason) {
        if (dead == server) {
            Plugin.get().examined.clear();
            Plugin.get().documents.markUnchecked(reason);
            Notice.show("Nothing is checked: " + reason);
        }
    }
}
