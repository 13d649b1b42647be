//! Shows which instructions of a program are sites, and why.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use instrument::{Reason, Site, Sites};
use ir::{Cfg, FunctionId, Pc, Point, Program};
use report::text::count;
use report::{Sources, printable_line};

use crate::aim::Aim;
use crate::functions::Harnesses;
use crate::project::Project;
use crate::units::Units;
use crate::{Error, Request, folders, programs};

pub struct Explanation {
    program: Program,
    sites: Sites,
}

/// One for each program that the request leads to.
pub fn explain(request: &Request) -> Result<Vec<Explanation>, Error> {
    let (mut project, cancel) = (Project::locate(request)?, AtomicBool::new(false));
    let cache = folders::cache()?;
    project.survey(request, &cache, &cancel, &mut |_| {})?;
    let checks = project.settings.checks()?;
    let units = Units::new(&cache);
    let mut subjects = programs::find(&project, &units, &|_| false, &cancel)?.subjects;
    let harnesses =
        Harnesses { units: &units, settings: &project.settings, aim: &Aim::default(), observes: false };
    harnesses.add_all(&mut subjects, &project, &mut Vec::new())?;
    let explain = |subject: &crate::Subject| {
        subject.validated()?;
        let program = subject.link(&project.settings)?;
        Ok(Explanation {
            sites: crate::semantics::of(
                &program,
                &project.settings,
                checks,
                crate::semantics::Scope { everything: false, may_fail: subject.may_fail(), steering: None },
            )
            .0,
            program,
        })
    };
    subjects.iter().map(explain).collect()
}

impl Explanation {
    fn site(&self, point: Point) -> Option<&Site> {
        self.sites.of(point.function)?.sites[point.pc.index()].as_ref()
    }

    fn why(&self, site: &Site) -> String {
        let place = |point: Point| {
            let function = self.program.function(point.function);
            format!("line {} of {}", self.program.instr(point).span.line, function.name)
        };
        match site.reason {
            Reason::Input => "reads input".to_owned(),
            Reason::Fault => format!(
                "may fault: {}",
                site.checks.iter().map(|check| check.name()).collect::<Vec<_>>().join(", ")
            ),
            Reason::Branch => "branches on input".to_owned(),
            Reason::Library => "calls the library".to_owned(),
            Reason::HoldsBlock => "may keep a block from leaking".to_owned(),
            Reason::Feeds(point) => format!("feeds {}", place(point)),
            Reason::Controls(point) => format!("decides whether {} runs", place(point)),
            Reason::Requested => "is watched on request".to_owned(),
        }
    }

    fn functions(&self) -> impl Iterator<Item = (FunctionId, &ir::Body)> {
        self.program.bodies().filter(|(id, _)| self.program.is_users(*id))
    }

    /// The source of each reachable function, with its sites under their lines. `name` shortens a path.
    pub fn text(&self, name: impl Fn(&Path) -> String) -> String {
        let (mut text, mut sources) = (String::new(), Sources::default());
        let (mut sites, mut instructions) = (0, 0);
        let mut functions: Vec<_> = self.functions().collect();
        functions.sort_by_key(|(id, _)| self.program.function(*id).span);
        for (id, body) in functions {
            let function = self.program.function(id);
            let path = &self.program.files[function.span.file.index()].path;
            let source = sources.get(path);
            let mut by_line: BTreeMap<u32, Vec<(ir::Span, String)>> = BTreeMap::new();
            for point in (0..body.code.len()).map(|pc| Point { function: id, pc: Pc::new(pc) }) {
                let (Some(site), span) = (self.site(point), self.program.instr(point).span) else { continue };
                sites += 1;
                if !body.is_code(point.pc.index()) || span.file != function.span.file {
                    continue;
                }
                // A part of an expression adds nothing if it is watched for the same reason, or only for the whole.
                let (own, why) = (by_line.entry(span.line).or_default(), self.why(site));
                let is_part = |part: &ir::Span| {
                    span.column <= part.column
                        && (part.end_line, part.end_column) <= (span.end_line, span.end_column)
                };
                own.retain(|(part, known)| !(is_part(part) && *known == why));
                let serves_own_line = matches!(site.reason, Reason::Feeds(other) if other.function == id && self.program.instr(other).span.line == span.line);
                own.extend((!serves_own_line).then_some((span, why)));
            }
            instructions += body.code.len() as u64;
            _ = writeln!(text, "{}:{}: {}", name(path), function.span.line, function.name);
            for line in function.span.line..=function.span.end_line {
                _ = writeln!(text, "{line:>5} | {}", printable_line(&source.line(line)));
                for (span, why) in by_line.remove(&line).unwrap_or_default() {
                    let whole =
                        source.before(line, if span.end_line == line { span.end_column } else { u32::MAX });
                    let code = whole.get(source.before(line, span.column).len()..).unwrap_or_default();
                    _ = writeln!(text, "      = `{}` {why}", printable_line(code));
                }
            }
            text.push('\n');
        }
        for function in &self.program.functions {
            if let ir::Definition::Native { reason, .. } = &function.definition {
                _ = writeln!(
                    text,
                    "{} runs as written, with no sites, because of {}",
                    function.name,
                    printable_line(reason)
                );
            }
        }
        text + &format!("{} among {}\n", count(sites, "site"), count(instructions, "instruction"))
    }

    /// The control-flow graphs in Graphviz's language. A star marks each site.
    pub fn graph(&self) -> String {
        let quoted = |text: &str| printable_line(text).replace('\\', "\\\\").replace('"', "\\\"");
        let mut text = "digraph program {\n  node [shape=box, fontname=monospace];\n".to_owned();
        for (id, body) in self.functions() {
            let Cfg { graph, .. } = Cfg::of(body);
            _ = writeln!(
                text,
                "  subgraph cluster_{} {{\n    label=\"{}\";",
                id.0,
                quoted(&self.program.function(id).name)
            );
            for block in graph.node_indices() {
                let mut label = String::new();
                for point in graph[block].code.clone().map(|pc| Point { function: id, pc: Pc::new(pc) }) {
                    let mark = if self.site(point).is_some() { '*' } else { ' ' };
                    _ = write!(
                        label,
                        "{mark} {}: {}\\l",
                        point.pc.0,
                        quoted(&self.program.display_instr(point))
                    );
                }
                _ = writeln!(text, "    f{}b{} [label=\"{label}\"];", id.0, block.index());
                for next in graph.neighbors(block) {
                    _ = writeln!(text, "    f{0}b{1} -> f{0}b{2};", id.0, block.index(), next.index());
                }
            }
            text += "  }\n";
        }
        text + "}\n"
    }
}
