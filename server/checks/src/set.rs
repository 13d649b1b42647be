//! A set of checks.

use ir::Op;

use crate::Check;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checks(u32);

const _: () = assert!(Check::ALL.len() <= u32::BITS as usize);

impl Checks {
    pub const NONE: Checks = Checks(0);

    /// Those that an instruction may fail. A call may lead to a model of anything.
    pub fn of(op: &Op) -> Checks {
        Check::ALL.iter().copied().filter(|check| matches!(op, Op::Call(_)) || check.applies_to(op)).collect()
    }

    pub fn contains(self, check: Check) -> bool {
        self.0 >> check as u32 & 1 == 1
    }

    pub fn with(self, check: Check) -> Checks {
        Checks(self.0 | 1 << check as u32)
    }

    pub fn without(self, check: Check) -> Checks {
        Checks(self.0 & !(1 << check as u32))
    }

    pub fn among(self, others: Checks) -> Checks {
        Checks(self.0 & others.0)
    }

    pub fn is_empty(self) -> bool {
        self == Checks::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = Check> {
        Check::ALL.iter().copied().filter(move |&check| self.contains(check))
    }
}

impl Default for Checks {
    fn default() -> Checks {
        Check::ALL.iter().copied().filter(|check| check.is_default()).collect()
    }
}

impl FromIterator<Check> for Checks {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> Checks {
        checks.into_iter().fold(Checks::NONE, Checks::with)
    }
}
