//! Searches one entry of a built program, with as many workers as the search turns out to need.

use std::sync::Arc;
use std::time::Instant;

use checks::GapKind;
use explore::{Config, RowsSearched, Searched, Shared};
use ir::FunctionId;
use symbolic::{Common, Context, Limits};
use target::{Debugger, Target};

use super::Prepared;
use super::host::Host;
use super::runner::Runner;
use crate::searching::Built;
use crate::{Error, threads};

/// The sites that one run may pass after its first input.
const MAX_STEPS: u64 = 30_000_000;

pub struct Outcome<'a> {
    pub searched: Searched,
    pub rows: RowsSearched,
    /// The main worker's, with the bounds and marks of all workers.
    pub cx: Context<'a>,
}

impl<'a> Built<'a> {
    fn context(&self, common: &Arc<Common>, deadline: Instant) -> Context<'a> {
        let limits =
            Limits { deadline, cancel: self.options.job.cancel.clone(), steps: MAX_STEPS, terms: usize::MAX };
        let Prepared { program, sites, checks, .. } = self.prepared;
        let mut cx = Context::new(program, sites, self.layout.clone(), *checks, limits, common.clone());
        cx.marks = self.options.job.products.are_wanted().then(Default::default);
        cx
    }

    /// One that fills its memory starts afresh from the inputs that it has found.
    pub fn search(
        &self,
        entry: FunctionId,
        mut config: Config,
        deadline: Instant,
        host: &mut Host,
        debuggers: &mut [Debugger],
    ) -> Result<Outcome<'a>, Error> {
        let (mut earlier, mut bounds, mut marks) = (explore::Stats::default(), Vec::new(), Vec::new());
        loop {
            let mut outcome = self.search_once(entry, &config, deadline, host, debuggers)?;
            outcome.searched.stats.add(&earlier);
            outcome.searched.inputs.append(&mut config.seed_corpus);
            outcome.cx.absorb(bounds, marks);
            if !config.fuzzes || outcome.searched.gaps.iter().all(|gap| gap.kind != GapKind::Full) {
                return Ok(outcome);
            }
            (bounds, marks) = outcome.cx.into_results();
            (earlier, config.seed_corpus) = (outcome.searched.stats, outcome.searched.inputs);
            config.seed = config.seed.wrapping_add(1);
            host.carry_over(&earlier);
        }
    }

    fn search_once(
        &self,
        entry: FunctionId,
        config: &Config,
        deadline: Instant,
        host: &mut Host,
        debuggers: &mut [Debugger],
    ) -> Result<Outcome<'a>, Error> {
        let Prepared { program, binary, .. } = self.prepared;
        let (shared, common) = (Shared::new(config, &self.prepared.edges, self.fuzzer), Common::new(program));
        let mut cx = self.context(&common, deadline);
        let help = |debugger: &mut Debugger| {
            if !shared.wants_help() {
                return Ok(Default::default());
            }
            let mut target = Target::launch(debugger, binary, program, self.run_options.clone())?;
            let mut cx = self.context(&common, deadline);
            explore::secondary_worker(
                &shared,
                &mut cx,
                self.prepared.entry(entry),
                &mut Runner::new(&mut target, (self.prepared, entry), deadline, config),
            )?;
            Ok::<_, Error>(cx.into_results())
        };
        let (rows, helped) = std::thread::scope(|scope| {
            let helpers = debuggers.iter_mut().take(config.workers - 1);
            let helpers: Vec<_> = helpers.map(|debugger| threads::spawn(scope, || help(debugger))).collect();
            let rows = explore::main_worker(&shared, &mut cx, self.prepared.entry(entry), host);
            (rows, helpers.into_iter().map(threads::join).collect::<Result<Vec<_>, Error>>())
        });
        helped?.into_iter().for_each(|(bounds, marks)| cx.absorb(bounds, marks));
        let fuzzer = solver::lock(self.fuzzer);
        fuzzer
            .corpus
            .crossed()
            .filter_map(|counter| self.prepared.edges.get(counter))
            .for_each(|edge| cx.cover_edge(edge));
        Ok(Outcome { searched: shared.finish(program), rows: rows?, cx })
    }
}
