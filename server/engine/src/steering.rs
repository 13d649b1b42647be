//! Leads the search of the main tree to the lines that are aimed at.

use std::collections::BTreeSet;
use std::sync::Arc;

use checks::Check;
use ir::{Distances, Op, Pc, Point};
use symbolic::{DecisionKind, Environment, Extension, Fault, Ledger, Machine, Memory, Uses, Way};

/// In branches and calls. A loop or a flag may lie between what input decides and the line that it leads to.
const NEAR: u16 = 4;

pub struct Steering {
    pub distances: Arc<Distances>,
    /// A leak stands where its block was allocated, so a change may add a way to lose a block that leaked before.
    pub tells_leaks_apart: bool,
}

/// The branches of this run that lie on one of the lines, or have led [near](NEAR) to one.
#[derive(Clone, Default)]
struct Ways(BTreeSet<Way>);

impl Ledger for Ways {
    fn digest(&self, _: &Memory) -> u64 {
        symbolic::hash(&self.0)
    }
}

/// Where this side of the current decision goes on. That is still here for the cases of a `switch` that are left.
fn beyond(m: &Machine, kind: DecisionKind, side: bool) -> Point {
    let here = m.point();
    match (kind, &m.program().instr(here).op) {
        (DecisionKind::Branch(target), Op::Switch { .. }) if side => Point { pc: Pc(target), ..here },
        (DecisionKind::Branch(_), _) => m.program().beyond(here, side),
        _ => here,
    }
}

impl Extension for Steering {
    fn start(&self, environment: &mut Environment) {
        if self.tells_leaks_apart {
            environment.add_ledger(Ways::default());
        }
    }

    fn distance(&self, m: &Machine, kind: DecisionKind, side: bool) -> Option<u16> {
        self.distances.from(beyond(m, kind, side))
    }

    fn decided(&self, m: &mut Machine, kind: DecisionKind, side: bool) {
        if self.tells_leaks_apart && matches!(kind, DecisionKind::Branch(_)) {
            let way = (m.point(), beyond(m, kind, side));
            if self.distances.from(way.0) == Some(0)
                || self.distances.from(way.1).is_some_and(|own| own <= NEAR)
            {
                m.ledger_mut::<Ways>().0.insert(way);
            }
        }
    }

    fn annotate(&self, m: &Machine, fault: &mut Fault) {
        if self.tells_leaks_apart && fault.key.check == Check::MemoryLeak {
            fault.ways.extend(&m.ledger::<Ways>().0);
        }
    }

    fn exit(&self, m: &mut Machine) -> Vec<Fault> {
        if self.tells_leaks_apart && m.has_leaked() {
            m.depend(Uses::LEDGERS);
        }
        Vec::new()
    }
}
