package org.breachpoint.eclipse;

import java.util.HashSet;
import java.util.Set;
import org.eclipse.core.resources.IProject;
import org.eclipse.core.resources.IResource;
import org.eclipse.core.resources.ResourcesPlugin;
import org.eclipse.core.runtime.CoreException;
import org.eclipse.lsp4j.WorkspaceFolder;

/** What the enabled projects hold. */
final class Projects {
    private Projects() {}

    static boolean isChecked(IResource resource) {
        return resource.getLocation() != null && Settings.isEnabled(resource.getProject());
    }

    /** The server checks nothing outside its folders, so a folder or C file that a project links to is one too. */
    static Set<WorkspaceFolder> folders() {
        Set<IResource> roots = new HashSet<>();
        for (IProject project : ResourcesPlugin.getWorkspace().getRoot().getProjects()) {
            if (isChecked(project)) {
                roots.add(project);
                addLinks(project, roots);
            }
        }
        Set<WorkspaceFolder> folders = new HashSet<>();
        for (IResource root : roots) {
            if (root instanceof IProject || roots.stream().noneMatch(other -> holds(other, root))) {
                folders.add(new WorkspaceFolder(Locations.uri(root), root.getLocation().lastSegment()));
            }
        }
        return folders;
    }

    private static boolean holds(IResource outer, IResource inner) {
        return !outer.getLocation().equals(inner.getLocation()) && outer.getLocation().isPrefixOf(inner.getLocation());
    }

    private static void addLinks(IProject project, Set<IResource> roots) {
        try {
            project.accept(proxy -> {
                if (proxy.isLinked() && (proxy.getType() == IResource.FOLDER || proxy.getName().endsWith(".c"))
                        && isChecked(proxy.requestResource())) {
                    roots.add(proxy.requestResource());
                }
                return true;
            }, IResource.NONE);
        } catch (CoreException closed) {
            roots.remove(project);
        }
    }
}
