//! Snapshots past a program's set-up, so that the work which every run does alike is interpreted once.
//!
//! A snapshot is the state late in a long stretch with no decision. Another input may start from it if that makes the same
//! decisions up to there. Its bytes then get the snapshot's variables, each value with a term is computed again, and the
//! program runs the same stretch natively with its events muted. Nothing else may differ: not an address, nor anything
//! that the library remembers.

use instrument::Input;
use solver::{Evaluator, Model, Term, Terms};

use crate::state::ExecutionState;
use crate::value::{ObjectId, Value};

pub(crate) struct Snapshot {
    pub state: ExecutionState,
    pub input: Input,
    /// A frugal run makes other decisions on capacities.
    pub is_frugal: bool,
    /// Where memory has terms.
    pub cells: Vec<(ObjectId, u64)>,
    /// The terms that another input must give the same values.
    pub fixed: Vec<Term>,
}

impl Snapshot {
    /// The state that a run on this input has at the same event, if it comes there.
    pub fn adapt(&self, terms: &Terms, evaluator: &mut Evaluator, input: &Input) -> Option<ExecutionState> {
        let (reads, model) = self.state.reads.for_input(terms, (&self.input, &self.state.model), input)?;
        let mut values = |model: &Model, all: &[Term]| {
            evaluator.forget();
            all.iter().map(|&term| evaluator.value(terms, model, term)).collect::<Vec<_>>()
        };
        if values(&model, &self.state.path).contains(&0)
            || values(&self.state.model, &self.fixed) != values(&model, &self.fixed)
        {
            return None;
        }
        let mut state = ExecutionState { reads, model, ..self.state.clone() };
        let ExecutionState { frames, memory, model, .. } = &mut state;
        let mut refresh = |value: &mut Value| {
            value.bits = value.term.map_or(value.bits, |term| evaluator.value(terms, model, term))
        };
        for frame in frames {
            frame.regs.iter_mut().for_each(|register| refresh(&mut register.value));
            frame.loops.iter_mut().flat_map(|watch| &mut watch.last).for_each(&mut refresh);
        }
        let ids: Vec<ObjectId> = memory
            .all()
            .filter(|(_, own)| own.size.term.is_some() || !own.texts.is_empty())
            .map(|(id, _)| id)
            .collect();
        for id in ids {
            let object = memory.object_mut(id);
            let before = object.size.u64();
            refresh(&mut object.size);
            (object.size.u64() == before || object.size.u64() <= object.room).then_some(())?;
            object.texts.iter_mut().for_each(|text| text.for_each_value(&mut refresh));
        }
        for &(id, offset) in &self.cells {
            let cell = memory.object(id).cell(offset);
            let byte = (evaluator.value(terms, model, cell.term?) >> (8 * u32::from(cell.part))) as u8;
            if byte != cell.byte {
                memory.object_mut(id).set_byte(offset, byte);
            }
        }
        Some(state)
    }
}
