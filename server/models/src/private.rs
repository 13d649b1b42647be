//! What the library remembers for each process apart. Files, pipes and their positions are shared.

use symbolic::Machine;

use crate::descriptors::Descriptors;
use crate::errors::Habits;
use crate::library::Library;

#[derive(Clone)]
pub struct Private {
    descriptors: Descriptors,
    habits: Habits,
    library: Library,
}

impl Private {
    pub fn of(m: &mut Machine) -> Private {
        let (descriptors, habits) = (m.part::<Descriptors>().clone(), m.part::<Habits>().clone());
        Private { descriptors, habits, library: m.part::<Library>().clone() }
    }

    pub fn restore(self, m: &mut Machine) {
        *m.part() = self.descriptors;
        *m.part() = self.habits;
        let Library { variables, lent_variables, token_end, jumps, errno, .. } = self.library;
        let library = m.part::<Library>();
        *library = Library { variables, lent_variables, token_end, jumps, errno, ..std::mem::take(library) };
    }
}
