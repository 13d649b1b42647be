package org.breachpoint.eclipse;

import java.nio.file.Files;
import java.nio.file.Path;
import org.eclipse.core.filesystem.EFS;
import org.eclipse.core.resources.IFile;
import org.eclipse.debug.core.model.IValue;
import org.eclipse.debug.ui.IDebugModelPresentation;
import org.eclipse.debug.ui.IValueDetailListener;
import org.eclipse.jface.viewers.LabelProvider;
import org.eclipse.ui.IEditorInput;
import org.eclipse.ui.ide.FileStoreEditorInput;
import org.eclipse.ui.part.FileEditorInput;

/** Finds the editor for a frame's source. Labels and icons are left to Eclipse, which a null asks for. */
public final class DebugPresentation extends LabelProvider implements IDebugModelPresentation {
    @Override
    public IEditorInput getEditorInput(Object source) {
        if (!(source instanceof Path path) || !Files.isRegularFile(path)) {
            return null;
        }
        return Locations.file(path).filter(IFile::exists).<IEditorInput>map(FileEditorInput::new)
                .orElseGet(() -> new FileStoreEditorInput(EFS.getLocalFileSystem().getStore(path.toUri())));
    }

    @Override
    public String getEditorId(IEditorInput input, Object source) {
        return Locations.editorFor(input.getName());
    }

    @Override
    public String getText(Object element) {
        return null;
    }

    @Override
    public void computeDetail(IValue value, IValueDetailListener listener) {
        listener.detailComputed(value, ((DebugValue) value).getValueString());
    }

    @Override
    public void setAttribute(String attribute, Object value) {}
}
