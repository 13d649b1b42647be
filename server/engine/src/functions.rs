//! Gives the functions of a file a harness each, so that they can be checked without a caller.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use harness::{FUZZ_TARGET, Manner, Plan, References};
use ir::Program;
use report::Gap;

use crate::aim::Aim;
use crate::harnessed::Harnessed;
use crate::location::location;
use crate::programs::{Reach, entries};
use crate::project::Project;
use crate::units::Units;
use crate::{Error, Settings, Subject, Unit, seeds, threads};

pub(crate) struct Harnesses<'a> {
    pub units: &'a Units,
    pub settings: &'a Settings,
    pub aim: &'a Aim,
    pub observes: bool,
}

/// Most goes to a fuzz target, then to functions that loop over data from outside.
/// A thin wrapper of one of those would only repeat its search.
fn weight(program: &Program, references: &References, plans: &[Plan], plan: &Plan) -> u32 {
    const THIN: usize = 24;
    let Some((id, function)) = entries::defined(program, plan.function()) else { return 1 };
    let reached: Vec<_> = references.reach(id).0.iter().map(|&id| program.function(id)).collect();
    let loops = |function: &ir::Function| {
        function
            .body()
            .map_or(0, |body| body.code.iter().filter(|instr| matches!(instr.op, ir::Op::LoopHead)).count())
    };
    let is_inner = |other: &Plan| {
        other.takes_data()
            && other.function() != function.name
            && reached.iter().any(|own| own.name == other.function())
    };
    let is_wrapper = function.body().is_some_and(|body| body.code.len() < THIN)
        && loops(function) == 0
        && plans.iter().any(is_inner);
    match plan.function() {
        FUZZ_TARGET => 48,
        _ if plan.takes_data() && !is_wrapper => {
            4 + 3 * reached.iter().map(|function| loops(function)).sum::<usize>().min(12) as u32
        }
        _ if plan.has_handles => 4,
        _ => 1,
    }
}

impl Harnesses<'_> {
    /// Adds harnesses to each subject's first unit. An entry that can have none becomes a gap instead. The entries that
    /// reach a change since a revision are probed too, in a subject of their own.
    pub fn add_all(
        &self,
        subjects: &mut Vec<Subject>,
        project: &Project,
        gaps: &mut Vec<Gap>,
    ) -> Result<(), Error> {
        for subject in subjects
            .iter_mut()
            .filter(|subject| subject.entries == ["main"] && !self.aim.functions.is_empty())
        {
            let is_aimed =
                |&(unit, id): &(&Unit, _)| self.aim.functions.contains(&unit.program().function(id).name);
            let is_aimed = Reach::of([&*subject]).functions.iter().any(is_aimed);
            subject.aimed.extend(is_aimed.then(|| "main".to_owned()));
        }
        let mut harnessed: Vec<&mut Subject> =
            subjects.iter_mut().filter(|subject| subject.entries != ["main"]).collect();
        let work: Vec<_> = harnessed.iter().map(|subject| &**subject).collect();
        let results = threads::map(&work, self.settings.jobs(), |&subject| self.add(subject.clone()));
        let mut probes = Vec::new();
        for (subject, result) in harnessed.iter_mut().zip(results) {
            match result {
                Ok((with_harnesses, probe, refusals)) => {
                    probes.extend(probe);
                    **subject = with_harnesses;
                    gaps.extend(refusals);
                }
                Err(error) if subject.holds_any(&project.paths) => return Err(error),
                Err(error) => {
                    subject.entries.retain(|name| name == "main");
                    gaps.push(project.failure(&subject.units[0].source.path, &error));
                }
            }
        }
        subjects.extend(probes);
        Ok(())
    }

    /// `subject` has no harnesses yet.
    fn probe(&self, subject: &Subject, manner: Manner, plans: Vec<Plan>) -> Result<Subject, Error> {
        let entries: Vec<String> = plans.iter().map(|plan| plan.function().to_owned()).collect();
        let mut probe =
            Subject { aimed: entries.iter().cloned().collect(), entries, manner, ..subject.clone() };
        probe.units[0] =
            self.units.load_harnessed(&subject.units[0], Harnessed { plans, ..Harnessed::default() })?;
        Ok(probe)
    }

    fn add(&self, mut subject: Subject) -> Result<(Subject, Vec<Subject>, Vec<Gap>), Error> {
        let (program, root) = (subject.link_whole()?, subject.units[0].clone());
        let contracts = self.settings.contract.iter().map(|line| {
            line.parse()
                .and_then(|contract: harness::Contract| contract.validate(&program).map(|()| contract))
        });
        let contracts: Vec<_> = contracts.collect::<Result<_, _>>().map_err(Error::Request)?;
        let callers = std::mem::take(&mut subject.callers);
        let evidence = callers.evidence();
        let headers: BTreeSet<&Path> = root.files().filter(|file| discovery::is_header(file)).collect();
        let text =
            |file: &&Path| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
        let (known, mut gaps) = (
            harness::Knowledge::new(
                &program,
                &self.settings.setup,
                &contracts,
                &evidence,
                harness::Texts::new(&text(&&*root.source.path), headers.iter().map(text)),
            ),
            Vec::new(),
        );
        let mut harness = Harnessed { observes: self.observes, ..Harnessed::default() };
        let (mut probing, mut probing_members) = (Vec::new(), Vec::new());
        for name in &subject.entries {
            let Some((id, function)) = entries::defined(&program, name) else { continue };
            let reached = || known.references.reach(id).0.iter().map(|&id| &program.function(id).name);
            subject.aimed.extend(reached().any(|own| self.aim.functions.contains(own)).then(|| name.clone()));
            if name == "main" {
                continue;
            }
            let plan = |manner| harness::plan(&program, &known, id, manner);
            let fair = plan(Manner::Fair);
            if name != FUZZ_TARGET && self.aim.has_revision && subject.aimed.contains(name) {
                probing.extend(plan(Manner::Probing));
                if reached().any(|own| self.aim.reduced.contains(own)) {
                    let differs = |own: &Plan| {
                        fair.as_ref().is_ok_and(|fair| fair.harness(false) != own.harness(false))
                    };
                    probing_members.extend(plan(Manner::ProbingMembers).ok().filter(differs));
                }
            }
            match fair {
                Ok(plan) => harness.plans.push(plan),
                Err(harness::Refusal { kind, why }) => {
                    harness.unexplored.extend(reached().cloned());
                    let (message, location) =
                        (format!("`{name}` was not checked: {why}"), location(&program, function.span));
                    gaps.push(Gap::new(kind, message, Some(location)));
                }
            }
        }
        let weigh = |plan: &Plan| {
            (plan.function().to_owned(), weight(&program, &known.references, &harness.plans, plan))
        };
        harness.weights = harness.plans.iter().map(weigh).collect();
        subject.entries.retain(|name| name == "main" || harness.plan(name).is_some());
        subject.entries.sort_by_key(|name| {
            (name == "main", !subject.aimed.contains(name), std::cmp::Reverse(harness.weight(name)))
        });
        if harness.plan(FUZZ_TARGET).is_some() {
            harness.corpus = seeds::read(&[], &corpus_folders(&root.source.path))?;
        }
        let probes = [(Manner::Probing, probing), (Manner::ProbingMembers, probing_members)].into_iter();
        let probes = probes.filter(|(_, plans)| !plans.is_empty());
        let probes =
            probes.map(|(manner, plans)| self.probe(&subject, manner, plans)).collect::<Result<_, _>>()?;
        if !harness.plans.is_empty() {
            subject.units[0] = self.units.load_harnessed(&root, harness)?;
        }
        Ok((subject, probes, gaps))
    }
}

/// The folders beside a fuzz target where fuzzers' users keep its inputs.
fn corpus_folders(file: &Path) -> Vec<PathBuf> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let own = [
        format!("{stem}_corpus"),
        format!("{stem}_seed_corpus"),
        format!("corpus/{stem}"),
        format!("corpora/{stem}"),
    ];
    let names = own.into_iter().chain(["corpus", "seeds", "inputs"].map(str::to_owned));
    names.map(|name| file.with_file_name(name)).filter(|folder| folder.is_dir()).collect()
}
