package org.breachpoint.eclipse;

import java.util.stream.Stream;
import org.eclipse.lsp4j.Diagnostic;
import org.eclipse.lsp4j.Location;
import org.eclipse.swt.SWT;
import org.eclipse.swt.widgets.Composite;
import org.eclipse.swt.widgets.Table;
import org.eclipse.swt.widgets.TableColumn;
import org.eclipse.swt.widgets.TableItem;
import org.eclipse.ui.PartInitException;
import org.eclipse.ui.part.ViewPart;

/** The steps that lead to a finding, and the values at the fault. Opening a row goes to its place. */
public final class PathView extends ViewPart {
    private static final String ID = "org.breachpoint.eclipse.path";

    private Table table;

    static void show(String uri, Diagnostic diagnostic, String values) throws PartInitException {
        PathView view = (PathView) Plugin.page().showView(ID);
        view.setContentDescription("");
        view.table.removeAll();
        diagnostic.getRelatedInformation().forEach(step -> view.add(step.getLocation(), step.getMessage()));
        Location fault = new Location(uri, diagnostic.getRange());
        Stream.concat(diagnostic.getMessage().lines(), values.lines()).forEach(line -> view.add(fault, line));
        Stream.of(view.table.getColumns()).forEach(TableColumn::pack);
    }

    private void add(Location location, String text) {
        String place = Locations.path(location.getUri()).getFileName() + ":" + (location.getRange().getStart().getLine() + 1);
        TableItem row = new TableItem(table, SWT.NONE);
        row.setText(new String[] {place, text});
        row.setData(location);
    }

    @Override
    public void createPartControl(Composite parent) {
        setContentDescription("Choose the quick fix \"Show the path\" on a finding.");
        table = new Table(parent, SWT.FULL_SELECTION);
        new TableColumn(table, SWT.NONE);
        new TableColumn(table, SWT.NONE);
        table.addListener(SWT.DefaultSelection, event -> {
            Location location = (Location) event.item.getData();
            Plugin.onUiThread(monitor -> Locations.reveal(location));
        });
    }

    @Override
    public void setFocus() {
        table.setFocus();
    }
}
