//! The search of one program, over all the time slices of its entries.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use checks::GapKind;
use instrument::Input;
use report::{Gap, Report, Seconds};
use solver::lock;
use target::{Debugger, Target};

use super::host::Host;
use super::pool::Outcome;
use super::results::Results;
use super::runner::Runner;
use super::{Debuggers, Options, Prepared, config, database, describe, runs};
use crate::schedule::{Ending, TimeSlice};
use crate::searching::Built;
use crate::store::{Recalled, Sketch};
use crate::{Error, Progress, Stage};

/// Each analysis takes other random choices than those before it.
const SEEDS_PER_RUN: u64 = 1 << 16;
const QUICK_SECONDS: f64 = 0.25;
const SHARED_BY_A_SLICE: usize = 200;
const MOST_SHARED: usize = 5000;
/// Of a time slice whose inputs must be interpreted again for their results.
const SEARCH_SHARE: f64 = 0.8;
/// For interpreting the inputs of a time slice again. Those of a search that has ended by itself take no longer than it did.
const LEAST_REPEATING: Duration = Duration::from_millis(500);
const MOST_REPEATING: Duration = Duration::from_secs(10);

pub(crate) struct Campaign<'a> {
    options: Options<'a>,
    prepared: Option<Prepared>,
    /// By entry: its results so far, how many turns it has had, and the inputs that they found.
    reports: Vec<Report>,
    time_slices: Vec<u64>,
    inputs: Vec<Vec<Input>>,
    fuzzers: Vec<Mutex<explore::Fuzzer>>,
    /// By entry: what earlier analyses have left, and the inputs of this one's findings.
    recalled: Vec<Recalled>,
    witnesses: Vec<Vec<Input>>,
    sketch: OnceLock<Sketch>,
    /// Entries that take the same handle make it from the same parts of their input, so each can use what others found.
    shared: BTreeSet<Input>,
    results: Results,
    database: Option<rows::Database>,
    /// The end of the current time slice, for the database to heed.
    deadline: Arc<Mutex<Instant>>,
    seconds: Seconds,
    sites: u64,
}

/// What one time slice came to.
pub(crate) struct Played {
    pub ending: Ending,
    /// The time that it spent searching.
    pub took: Duration,
}

impl<'a> Campaign<'a> {
    pub fn new(options: Options<'a>) -> Campaign<'a> {
        let count = options.entries.len();
        Campaign {
            fuzzers: (0..count).map(|_| Mutex::new(explore::Fuzzer::new(0))).collect(),
            recalled: vec![Recalled::default(); count],
            sketch: OnceLock::new(),
            witnesses: vec![Vec::new(); count],
            options,
            prepared: None,
            reports: vec![Report::default(); count],
            time_slices: vec![0; count],
            inputs: vec![Vec::new(); count],
            shared: BTreeSet::new(),
            results: Results::default(),
            database: None,
            deadline: Arc::new(Mutex::new(Instant::now())),
            seconds: Seconds::default(),
            sites: 0,
        }
    }

    /// Frees the built program, unless its results need it. The next time slice builds it again.
    pub fn shed(&mut self) {
        self.prepared.take_if(|_| !self.options.job.products.are_wanted() && self.database.is_none());
    }

    pub fn is_prepared(&self) -> bool {
        self.prepared.is_some()
    }

    pub fn play(
        &mut self,
        (time_slice, workers): (&TimeSlice, usize),
        debuggers: &mut Debuggers,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Played, Error> {
        let prepared = match self.prepared.take() {
            Some(prepared) => prepared,
            None => {
                let prepared = Prepared::of(&mut self.options, &mut self.seconds, progress)?;
                self.database = database::open(&prepared.program, &self.options, self.deadline.clone())?;
                self.sites = prepared.sites.count() as u64;
                progress(Progress::Stage(Stage::Search));
                prepared
            }
        };
        let played = self.search(&prepared, (time_slice, workers), debuggers, progress)?;
        self.options.tally(&prepared, time_slice.entry);
        if let (Some(pursuit), Some(distances)) = (&self.options.job.pursuit, &prepared.distances) {
            pursuit.note_progress(&prepared.program, distances, &lock(&self.options.ran));
        }
        self.prepared = Some(prepared);
        Ok(played)
    }

    fn search(
        &mut self,
        prepared: &Prepared,
        (time_slice, workers): (&TimeSlice, usize),
        debuggers: &mut Debuggers,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Played, Error> {
        let (program, options, position) = (&prepared.program, &self.options, time_slice.entry);
        let (id, entry) = (program.entries[position], &options.entries[position]);
        if self.time_slices[position] == 0 {
            self.recalled[position] = options
                .store()
                .map(|store| store.recall(entry, self.sketch.get_or_init(|| options.subject.sketch())))
                .unwrap_or_default();
            self.inputs[position] = std::mem::take(&mut self.recalled[position].corpus);
        }
        let mut config =
            config::of(options, entry, (time_slice, workers), !self.inputs[position].is_empty())?;
        let Recalled { runs, witnesses, .. } = &self.recalled[position];
        config.seed = config.seed.wrapping_add(SEEDS_PER_RUN * u64::from(*runs));
        if self.time_slices[position] == 0 {
            self.fuzzers[position] = Mutex::new(explore::Fuzzer::new(config.seed));
        }
        config.seed = config.seed.wrapping_add(self.time_slices[position].saturating_sub(1));
        config.suspects =
            witnesses.iter().filter(|input| !self.witnesses[position].contains(input)).cloned().collect();
        config.seed_corpus = std::mem::take(&mut self.inputs[position]);
        let plan = options.harness.as_ref().and_then(|harness| harness.plan(&entry.function));
        config.seed_corpus.extend(plan.iter().flat_map(|plan| plan.seeds.clone()));
        config.seed_corpus.extend(self.shared.iter().cloned());
        if self.database.is_some() {
            database::adapt(&mut config);
        }
        self.time_slices[position] += 1;
        debuggers.spare.resize_with(debuggers.spare.len().max(config.workers - 1), Debugger::default);
        let has_results = options.job.products.tests.is_some()
            && !["main", harness::FUZZ_TARGET].contains(&&*entry.function);
        let searching = if has_results { time_slice.most.mul_f64(SEARCH_SHARE) } else { time_slice.most };
        let (begun, deadline) = (Instant::now(), Instant::now() + searching);
        *lock(&self.deadline) = deadline;
        let run_options = config::for_runs(options, deadline);
        let mut target =
            Target::launch(&mut debuggers.debugger, &prepared.binary, program, run_options.clone())?;
        let built = Built {
            prepared,
            layout: target.layout().clone(),
            run_options,
            options,
            fuzzer: &self.fuzzers[position],
        };

        let issued = self.database.as_ref().map_or(0, |database| database.issued().len());
        let mut runner = Runner::new(&mut target, (prepared, id), deadline, &config);
        runner.database = self.database.as_mut();
        let mut host = Host::new(runner, &built, (id, entry, time_slice), &self.reports, progress);
        let Outcome { searched, rows, mut cx } =
            built.search(id, config, deadline, &mut host, &mut debuggers.spare)?;
        if let (Some(file), Some(drawing)) = (&options.job.tree, &searched.drawing) {
            fs::write(file, drawing).map_err(|error| Error::Write(file.clone(), error))?;
        }
        let (took, is_gaining) = (begun.elapsed(), host.is_gaining());
        let (findings, unconfirmed, witnesses) = host.finish();
        self.witnesses[position].extend(witnesses);
        let mut report = Report { findings, ..Report::default() };
        if let Some(database) = &self.database {
            database::describe(&mut report, program, &database.issued()[issued..], &rows);
        }
        describe::search(&mut report, &cx, &searched, begun);
        report.entries.push(entry.clone());
        report.gaps.extend(unconfirmed);
        let ending = match report.has_gap(GapKind::Timeout) {
            false => Ending::Finished,
            true if is_gaining => Ending::Gaining,
            true => Ending::Stale,
        };
        describe::entry(&mut report, &entry.function, program);
        if let Some(plan) = plan {
            describe::function(&mut report, plan, program);
        }
        report.gaps.extend(describe::unseen(program, prepared.binary.stubs(), options.subject));
        report.notes.extend(describe::unknown_names(program, options.job.settings));
        report.notes.extend(database::unused(options, self.database.is_some()));
        // The last time slice has searched all that the earlier ones did.
        let mut earlier = std::mem::take(&mut self.reports[position]);
        (earlier.gaps, earlier.stats.branches, earlier.stats.branches_covered) = Default::default();
        report.absorb(earlier);
        self.reports[position] = report;
        let fuzzed = lock(&self.fuzzers[position]).corpus.inputs();
        if let Some(marks) = cx.marks.take() {
            self.results.touched.extend(marks);
            let must_return =
                options.harness.as_ref().is_some_and(|harness| harness.observes && entry.function != "main");
            let inputs = [&searched.inputs[..], &fuzzed].concat();
            let time = if ending == Ending::Finished {
                MOST_REPEATING
            } else {
                took.min(LEAST_REPEATING) + (time_slice.most - searching)
            };
            let repeater = runs::Repeater {
                cx: &mut cx,
                target: &mut target,
                prepared,
                entry: (position, id),
                must_return,
                gives_number: entry.function == harness::FUZZ_TARGET,
                has_findings: !self.reports[position].findings.is_empty(),
                fork: None,
            };
            self.results.runs.extend(repeater.repeat(inputs, searched.stats.native_runs > 0, time)?);
        }
        if options.harness.is_some() && options.entries.len() > 1 && self.shared.len() < MOST_SHARED {
            self.shared.extend(fuzzed.iter().chain(&searched.inputs).take(SHARED_BY_A_SLICE).cloned());
        }
        if ending != Ending::Finished {
            self.inputs[position] = searched.inputs;
        }
        Ok(Played { ending, took: begun.elapsed() })
    }

    /// A complete search needs no corpus, and a quick one nothing. Any other may not have come to all the old witnesses.
    fn remember(&self) {
        let Some(store) = self.options.store() else { return };
        for (position, entry) in
            self.options.entries.iter().enumerate().filter(|&(at, _)| self.time_slices[at] > 0)
        {
            let (fuzzer, recalled) = (lock(&self.fuzzers[position]), &self.recalled[position]);
            let (mut corpus, mut witnesses) = (BTreeSet::new(), self.witnesses[position].clone());
            let Report { complete, stats, .. } = &self.reports[position];
            if *complete && stats.seconds.run + stats.seconds.solve < QUICK_SECONDS {
                witnesses.clear();
            }
            if !complete {
                corpus = fuzzer.legacy();
                corpus
                    .extend(self.inputs[position].iter().take(SHARED_BY_A_SLICE).chain(&recalled.witnesses));
                witnesses.extend(
                    recalled.witnesses.iter().filter(|_| self.reports[position].was_interrupted()).cloned(),
                );
            }
            store.keep(
                (entry, self.sketch.get_or_init(|| self.options.subject.sketch())),
                recalled,
                corpus,
                &witnesses,
            );
        }
    }

    /// One report for each entry. `unplayed` is the gap of one that had no time slice.
    pub fn finish(mut self, unplayed: impl Fn(&report::Entry) -> Gap) -> Result<Vec<Report>, Error> {
        for ((report, entry), &time_slices) in
            self.reports.iter_mut().zip(&self.options.entries).zip(&self.time_slices)
        {
            report.gaps.extend((time_slices == 0).then(|| unplayed(entry)));
            report.bounds.extend(describe::fixtures(self.options.subject).filter(|_| time_slices > 0));
            // A verdict on a change needs each witness of a place.
            let witnessed = self.options.job.aim.has_revision.then(|| std::mem::take(&mut report.findings));
            report.finish();
            report.findings.extend(witnessed.into_iter().flatten());
        }
        self.remember();
        if let Some(Report { stats, lines, .. }) = self.reports.first_mut() {
            *lines = std::mem::take(&mut *lock(&self.options.ran));
            (stats.sites, stats.seconds.taint, stats.seconds.build) =
                (self.sites, self.seconds.taint, self.seconds.build);
        }
        if let Some(prepared) = self.prepared.filter(|_| self.options.job.products.are_wanted()) {
            self.results.deliver(&prepared.program, &self.options, &mut self.reports)?;
        }
        Ok(self.reports)
    }
}
