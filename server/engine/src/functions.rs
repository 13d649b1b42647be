//! Gives the functions of a file a harness each, so that they can be checked without a caller.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use harness::{FUZZ_TARGET, Plan, References};
use ir::Program;
use report::Gap;

use crate::harnessed::Harnessed;
use crate::location::location;
use crate::programs::{Reach, entries};
use crate::project::Project;
use crate::units::Units;
use crate::{Error, Settings, Subject, Unit, seeds, threads};

pub(crate) struct Harnesses<'a> {
    pub units: &'a Units,
    pub settings: &'a Settings,
    /// The functions that the search aims at.
    pub aimed: &'a BTreeSet<String>,
    pub observes: bool,
}

/// Most goes to a fuzz target, then to functions that loop over data from outside.
/// A thin wrapper of one of those would only repeat its search.
fn weight(program: &Program, references: &References, plans: &[Plan], plan: &Plan) -> u32 {
    const THIN: usize = 24;
    let Some((id, function)) = entries::defined(program, plan.function()) else { return 1 };
    let reached: Vec<_> = references.reach(id).0.into_iter().map(|id| program.function(id)).collect();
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
    /// Adds harnesses to each subject's first unit. An entry that can have none becomes a gap instead.
    pub fn add_all(
        &self,
        subjects: &mut [Subject],
        project: &Project,
        gaps: &mut Vec<Gap>,
    ) -> Result<(), Error> {
        for subject in
            subjects.iter_mut().filter(|subject| subject.entries == ["main"] && !self.aimed.is_empty())
        {
            let is_aimed = |&(unit, id): &(&Unit, _)| self.aimed.contains(&unit.program().function(id).name);
            let is_aimed = Reach::of([&*subject]).functions.iter().any(is_aimed);
            subject.aimed.extend(is_aimed.then(|| "main".to_owned()));
        }
        let mut harnessed: Vec<&mut Subject> =
            subjects.iter_mut().filter(|subject| subject.entries != ["main"]).collect();
        let work: Vec<_> = harnessed.iter().map(|subject| &**subject).collect();
        let results = threads::map(&work, self.settings.jobs(), |&subject| self.add(subject.clone()));
        for (subject, result) in harnessed.iter_mut().zip(results) {
            match result {
                Ok((with_harnesses, refusals)) => {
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
        Ok(())
    }

    fn add(&self, mut subject: Subject) -> Result<(Subject, Vec<Gap>), Error> {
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
        let (plans, unexplored, weights, corpus) = Default::default();
        let mut harness = Harnessed { plans, observes: self.observes, unexplored, weights, corpus };
        for name in &subject.entries {
            let Some((id, function)) = entries::defined(&program, name) else { continue };
            let reached: Vec<_> = known
                .references
                .reach(id)
                .0
                .into_iter()
                .map(|id| program.function(id).name.clone())
                .collect();
            subject.aimed.extend(reached.iter().any(|own| self.aimed.contains(own)).then(|| name.clone()));
            if name == "main" {
                continue;
            }
            match harness::plan(&program, &known, id) {
                Ok(plan) => harness.plans.push(plan),
                Err(harness::Refusal { kind, why }) => {
                    harness.unexplored.extend(reached);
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
        if !harness.plans.is_empty() {
            subject.units[0] = self.units.load_harnessed(&root.source, harness)?;
        }
        Ok((subject, gaps))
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
