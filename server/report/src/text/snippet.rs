//! Source lines with labelled ranges, from locations that count bytes of the file as saved.

use annotate_snippets::{AnnotationKind, Element, Origin, Snippet};

use crate::{Location, SourceFile, printable, printable_line};

pub(super) struct Label<'a> {
    pub kind: AnnotationKind,
    pub location: &'a Location,
    pub text: String,
}

/// All of `labels` lie in `source`, and the first one's place is given if the source cannot be shown.
pub(super) fn snippet(path: String, source: &SourceFile, mut labels: Vec<Label>) -> Element<'static> {
    let exists = |label: &Label| (1..=source.line_count()).contains(&label.location.line);
    if !exists(&labels[0]) {
        let Location { line, column, .. } = *labels[0].location;
        return Origin::path(path).line(line as usize).char_column(column as usize).into();
    }
    labels.retain(exists);
    let labelled = || labels.iter().map(|label| label.location.line);
    let (first, last) = (labelled().min().unwrap_or(1), labelled().max().unwrap_or(1));
    let lines: Vec<String> = (first..=last).map(|line| printable_line(&source.line(line)) + "\n").collect();

    let offset = |line: u32, column: u32| {
        let (above, rest) = lines.split_at((line - first) as usize);
        let characters = source.before(line, column).chars().count();
        let within: usize = rest[0].trim_end().chars().take(characters).map(char::len_utf8).sum();
        above.iter().map(String::len).sum::<usize>() + within
    };
    let annotations = labels.iter().map(|label| {
        let Location { line, column, end_line, end_column, .. } = *label.location;
        // Brackets around several lines would bury the other labels: such a range is cut to its first line.
        let end_column = if end_line == line { end_column.max(column) } else { u32::MAX };
        label.kind.span(offset(line, column)..offset(line, end_column)).label(printable(&label.text))
    });
    Snippet::source(lines.concat()).path(path).line_start(first as usize).annotations(annotations).into()
}
