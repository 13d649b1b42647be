//! Gives the functions of a file a harness each, so that they can be checked without a caller.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use harness::{FUZZ_TARGET, Plan};
use ir::Program;
use report::Gap;

use crate::harnessed::Harnessed;
use crate::location::location;
use crate::programs::entries;
use crate::project::Project;
use crate::units::Units;
use crate::{Error, Settings, Subject, seeds, threads};

/// A hash of the text of each function, as the last analysis of its file saw it.
#[derive(Default)]
pub(crate) struct History(HashMap<PathBuf, HashMap<String, u64>>);

pub(crate) struct Harnesses<'a> {
    pub units: &'a Units,
    pub settings: &'a Settings,
    pub history: &'a mut History,
    pub observes: bool,
}

/// Most goes to what was just edited, then to a fuzz target, then to functions that loop over data from outside.
/// A thin wrapper of one of those would only repeat its search.
fn weight(program: &Program, plans: &[Plan], plan: &Plan, changed: &BTreeSet<String>) -> u32 {
    const THIN: usize = 24;
    let Some((id, function)) = entries::defined(program, plan.function()) else { return 1 };
    let reached: Vec<_> = harness::reach(program, id).0.into_iter().map(|id| program.function(id)).collect();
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
    let own = match plan.function() {
        FUZZ_TARGET => 48,
        _ if plan.takes_data() && !is_wrapper => {
            4 + 3 * reached.iter().map(|function| loops(function)).sum::<usize>().min(12) as u32
        }
        _ if plan.has_handles => 4,
        _ => 1,
    };
    if reached.iter().any(|function| changed.contains(&function.name)) { 64 + 4 * own } else { own }
}

impl History {
    /// The functions whose text differs from last time. The first time there are none.
    fn edited(&mut self, unit: &Program) -> BTreeSet<String> {
        let path = &unit.units[0].path;
        let text = std::fs::read(path).unwrap_or_default();
        let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
        let own = unit
            .functions
            .iter()
            .filter(|f| f.body().is_some() && unit.files[f.span.file.index()].path == *path);
        let digest = |span: ir::Span| {
            rustc_hash::FxBuildHasher.hash_one(lines.get(span.line as usize - 1..span.end_line as usize))
        };
        let now: HashMap<_, _> = own.map(|function| (function.name.clone(), digest(function.span))).collect();
        let before = self.0.insert(path.clone(), now.clone()).unwrap_or_else(|| now.clone());
        now.into_iter()
            .filter(|(name, digest)| before.get(name) != Some(digest))
            .map(|(name, _)| name)
            .collect()
    }
}

impl Harnesses<'_> {
    /// Adds harnesses to each subject's first unit. An entry that can have none becomes a gap instead.
    pub fn add_all(
        &mut self,
        subjects: &mut [Subject],
        project: &Project,
        gaps: &mut Vec<Gap>,
    ) -> Result<(), Error> {
        let mut harnessed: Vec<&mut Subject> =
            subjects.iter_mut().filter(|subject| subject.entries != ["main"]).collect();
        let work: Vec<_> = harnessed
            .iter()
            .map(|subject| (&**subject, self.history.edited(subject.units[0].program())))
            .collect();
        let results = threads::map(&work, self.settings.jobs(), |(subject, changed)| {
            self.add((*subject).clone(), changed)
        });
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

    fn add(&self, mut subject: Subject, changed: &BTreeSet<String>) -> Result<(Subject, Vec<Gap>), Error> {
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
                harness::Texts { source: text(&&*root.source.path), headers: headers.iter().map(text).collect() },
            ),
            Vec::new(),
        );
        let (plans, unexplored, weights, corpus) = Default::default();
        let mut harness = Harnessed { plans, observes: self.observes, unexplored, weights, corpus };
        for name in subject.entries.iter().filter(|name| *name != "main") {
            let Some((id, function)) = entries::defined(&program, name) else { continue };
            let reached =
                harness::reach(&program, id).0.into_iter().map(|id| program.function(id).name.clone());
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
        let weigh =
            |plan: &Plan| (plan.function().to_owned(), weight(&program, &harness.plans, plan, changed));
        harness.weights = harness.plans.iter().map(weigh).collect();
        subject.entries.retain(|name| name == "main" || harness.plan(name).is_some());
        subject.entries.sort_by_key(|name| (name == "main", std::cmp::Reverse(harness.weight(name))));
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
