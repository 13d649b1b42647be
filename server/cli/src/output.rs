//! Standard output, standard error and files, with colour only where it is wanted.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use report::text::Printer;
use report::{Report, printable_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Html,
}

/// A reader that has gone, as `head` does, is no error: the exit status still tells the result.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    // Only strings can hold these, so they can be spelt out there as JSON spells the lower control characters.
    let escape = |c: char| if c > '~' && c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
    print(&(serde_json::to_string_pretty(value)?.chars().map(escape).collect::<String>() + "\n"))
}

pub fn printer() -> anyhow::Result<Printer> {
    Ok(Printer::new(std::env::current_dir().context("cannot find the working folder")?))
}

pub fn report(report: &Report, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => print(&printer()?.report(report)),
        Format::Json => json(report),
        Format::Html => print(&report::html::render(report)),
        Format::Sarif => json(&report::sarif::render(report)),
    }
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub fn tell(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn error(message: &str) {
    const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
    let lines: Vec<String> = message.trim_end().lines().map(printable_line).collect();
    tell(&format!("{ERROR}error{ERROR:#}: {}\n", lines.join("\n")));
}

pub fn write(file: &Path, text: &str) -> anyhow::Result<()> {
    std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}
