//! When a run takes a snapshot, and which one a run starts from.

use instrument::Input;

use crate::context::Context;
use crate::environment::Uses;
use crate::machine::Machine;
use crate::snapshot::Snapshot;
use crate::state::ExecutionState;
use crate::value::Provenance;

/// A stretch is worth a snapshot after so many sites, and gets another each time that it has grown by an eighth.
const LEAST_STRETCH: u64 = 1024;
/// Few runs share more decisions than these.
const MOST_DECISIONS: usize = 24;
const MOST_SNAPSHOTS: usize = 32;

/// Watches one run for the moments to take a snapshot.
#[derive(Default)]
pub(crate) struct Photographer {
    decisions: usize,
    /// The steps of the run at its last decision, and the length of the stretch at its last snapshot.
    start: u64,
    taken: u64,
}

impl Photographer {
    /// Between two sites.
    pub fn look(&mut self, m: &mut Machine, steps: u64) {
        if self.decisions != m.state.decisions.len() {
            *self = Photographer { decisions: m.state.decisions.len(), start: steps, taken: 0 };
        }
        let (stretch, findings) = (steps - self.start, &m.findings);
        let is_due =
            stretch >= self.taken + LEAST_STRETCH.max(self.taken / 8) && self.decisions <= MOST_DECISIONS;
        if is_due
            && m.state.forked
            && !m.has_threads()
            && m.is_between_events()
            && findings.gaps.is_empty()
            && findings.nonfatal.is_empty()
        {
            self.taken = stretch;
            let snapshot = snapshot_of(m);
            let is_same = |other: &Snapshot| {
                other.is_frugal == snapshot.is_frugal && other.state.path == snapshot.state.path
            };
            let all = &mut m.cx.snapshots;
            all.retain(|other| !is_same(other) || other.state.events > snapshot.state.events);
            all.truncate(MOST_SNAPSHOTS - 1);
            all.insert(0, snapshot);
        }
    }
}

fn snapshot_of(m: &Machine) -> Snapshot {
    let (state, mut cells, mut fixed) = (m.state.clone(), Vec::new(), Vec::new());
    state.environment.terms(Uses::all(), &mut fixed);
    let regs = state.frames.iter().flat_map(|frame| &frame.regs);
    let mut members = Vec::from_iter(regs.filter_map(|own| own.value.provenance.member()));
    for (id, object) in state.memory.all() {
        fixed.extend(object.size.term.filter(|_| object.size.u64() > object.room));
        for (offset, cell) in object.written() {
            cells.extend(cell.term.map(|_| (id, offset)));
            members.extend(cell.provenance.member());
            // Whether such a pointer is null decides its provenance.
            fixed.extend(cell.term.filter(|_| cell.provenance == Provenance::Null));
        }
    }
    fixed.extend(members.into_iter().filter_map(|id| m.cx.common.members.get(id.0).start));
    Snapshot { state, input: m.input().clone(), is_frugal: m.guide.is_frugal(), cells, fixed }
}

/// The latest state that a run on this input may start from.
pub(crate) fn best(cx: &mut Context, input: &Input, guide: &dyn crate::Guide) -> Option<ExecutionState> {
    let mut order: Vec<usize> =
        (0..cx.snapshots.len()).filter(|&at| cx.snapshots[at].is_frugal == guide.is_frugal()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(cx.snapshots[at].state.events));
    let (at, state) = order.into_iter().find_map(|at| {
        let snapshot = Some(&cx.snapshots[at]).filter(|own| guide.may_skip(&own.state.decisions))?;
        Some((at, snapshot.adapt(&cx.terms, &mut cx.evaluator, input)?))
    })?;
    cx.snapshots[..=at].rotate_right(1);
    Some(state)
}
