//! Puts what a search did, and what it could not see, into a report.

use std::time::Instant;

use checks::GapKind;
use ir::{Definition, Program};
use report::{Gap, Report};
use symbolic::Context;

use crate::Subject;
use crate::location::location;
use std::collections::BTreeSet;

pub fn search(report: &mut Report, cx: &Context, searched: &explore::Searched, begun: Instant) {
    let location = |point| location(cx.program, cx.program.instr(point).span);
    let gap = |gap: &symbolic::Gap| Gap::new(gap.kind, gap.message.clone(), gap.point.map(location));
    report.gaps = searched.gaps.iter().map(gap).collect();
    report.bounds = cx
        .bounds
        .iter()
        .map(ToString::to_string)
        .chain(crate::shims::environment::bounds(cx.program))
        .chain(cx.program.abi.is_bare.then(|| crate::shims::machines::DEVICE_BOUND.to_owned()))
        .collect();
    let explore::Stats {
        paths,
        merged,
        queries,
        z3_queries,
        mismatches,
        divergences,
        solving,
        confirming,
        native_runs,
    } = searched.stats;
    let seconds = report::Seconds {
        run: begun.elapsed().saturating_sub(solving + confirming).as_secs_f64(),
        solve: solving.as_secs_f64(),
        confirm: confirming.as_secs_f64(),
        ..Default::default()
    };
    let (branches, branches_covered) = (cx.directions(), cx.covered());
    report.stats = report::Stats {
        paths,
        merged,
        queries,
        z3_queries,
        mismatches,
        divergences,
        native_runs,
        branches,
        branches_covered,
        seconds,
        ..Default::default()
    };
}

fn place_of(function: &str, program: &Program) -> Option<report::Location> {
    crate::programs::entries::defined(program, function).map(|(_, function)| location(program, function.span))
}

/// Says which entry each gap is about, and leaves its harness out of sight.
pub fn entry(report: &mut Report, function: &str, program: &Program) {
    for gap in &mut report.gaps {
        if gap.location.as_ref().is_none_or(|at| at.file.as_os_str() == frontend::GENERATED_FILE) {
            (gap.message, gap.location) =
                (format!("`{function}`: {}", gap.message), place_of(function, program));
        }
    }
}

/// Adds what a harness assumes.
pub fn function(report: &mut Report, plan: &harness::Plan, program: &Program) {
    let own = place_of(plan.function(), program);
    let function = plan.function().to_owned();
    report.functions.extend(own.map(|at| report::Frame { function, file: at.file, line: at.line }));
    report.gaps.extend(
        plan.omissions.iter().map(|&omitted| Gap::new(GapKind::NeedsCaller, omitted.to_owned(), None)),
    );
    report.bounds.extend(plan.bounds.iter().cloned());
    // These count the branches of all the harnesses too.
    (report.stats.branches, report.stats.branches_covered) = (0, 0);
}

/// The code that runs may reach and the interpreter cannot see.
pub fn unseen(program: &Program, stubs: &[String], subject: &Subject) -> Vec<Gap> {
    let native = program.functions.iter().filter_map(|function| {
        let Definition::Native { reason, .. } = &function.definition else { return None };
        let message = format!("`{}` runs as written, unchecked: {reason}", function.name);
        let location = Some(location(program, function.span));
        Some(Gap::new(GapKind::NotLowered, message, location))
    });
    let undefined = |name: &String| {
        let declared = program.functions.iter().find(|function| function.name == *name);
        let header =
            declared.map(|function| &program.files[function.span.file.index()]).filter(|file| file.is_system);
        let cause = match (subject.lost.get(name), header) {
            (Some(file), _) => format!("seems to be in {file}, which does not compile"),
            (_, Some(header)) => {
                format!("is declared in {}, whose library is not linked", header.path.display())
            }
            _ => "is defined nowhere".to_owned(),
        };
        Gap::new(GapKind::Undefined, format!("`{name}` {cause}, so a stub gives zero"), None)
    };
    // On i386 every unit that has a float has this option, whether or not the program computes with one.
    let has_floats = || program.bodies().any(|(_, body)| body.regs.iter().any(|reg| reg.ty.is_float()));
    let matters = |name: &&String| !program.abi.is_foreign() || *name != "fpmath=387" || has_floats();
    let options: BTreeSet<&String> =
        program.units.iter().flat_map(|unit| &unit.unhonoured).filter(matters).collect();
    let unhonoured = options.into_iter().map(|name| {
        let message =
            format!("the option `{name}` changes what the code means, and the search leaves it out");
        Gap::new(GapKind::NotLowered, message, None)
    });
    let machine = crate::shims::machines::shortfalls(program, &subject.units[0].source);
    let machine = machine.map(|(kind, message)| Gap::new(kind, message, None));
    native.chain(stubs.iter().map(undefined)).chain(unhonoured).chain(machine).collect()
}

pub fn fixtures(subject: &Subject) -> Option<String> {
    (!subject.fixtures.paths.is_empty())
        .then(|| "tests read the project's files that they name as those are".to_owned())
}

/// A misspelt name would leave a rule silent, so each rule that meets the program tells which names it missed.
pub fn unknown_names(program: &Program, settings: &crate::Settings) -> Vec<String> {
    let note = |rule: &protocol::Rule| {
        let names = rule.functions.iter().map(|function| function.name.as_str());
        let missed: Vec<&str> =
            names.filter(|name| program.functions.iter().all(|f| f.name != *name)).collect();
        (!missed.is_empty() && missed.len() < rule.functions.len()).then(|| {
            format!(
                "the protocol `{}` names `{}`, which the program never calls",
                rule.name(),
                missed.join("`, `")
            )
        })
    };
    settings.protocol.iter().filter_map(note).collect()
}
