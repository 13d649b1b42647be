//! The registry. Where one operation can fail several checks, the first here counts.

use ir::{Op, Rvalue, Ty};

use crate::rule::{Descriptor, Operation, Ranges, Rule, Run};

macro_rules! registry {
    ($($file:ident::$check:ident,)+) => {
        $(mod $file;)+

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Check {
            $($check,)+
        }

        impl Check {
            pub const ALL: &[Check] = &[$(Check::$check,)+];

            pub fn descriptor(self) -> &'static Descriptor {
                match self {
                    $(Check::$check => &$file::$check::DESCRIPTOR,)+
                }
            }

            pub(crate) fn applies_to(self, op: &Op) -> bool {
                match self {
                    $(Check::$check => $file::$check::applies_to(op),)+
                }
            }

            /// Whether an assignment of a value of type `to` cannot fail this check.
            pub fn is_ruled_out(self, value: &Rvalue, to: Ty, ranges: &impl Ranges) -> bool {
                match self {
                    $(Check::$check => $file::$check::is_ruled_out(value, to, ranges),)+
                }
            }

            /// Makes every check of the operation. `turn_to` tells the run which one is speaking.
            #[inline]
            pub fn all<R: Run>(
                run: &mut R,
                turn_to: impl Fn(&mut R, Check),
                operation: Operation<R::Value>,
            ) -> Result<(), R::Stop> {
                $(
                    turn_to(run, Check::$check);
                    $file::$check::check(run, operation)?;
                )+
                Ok(())
            }
        }
    };
}

registry! {
    out_of_bounds::OutOfBounds,
    null_dereference::NullDereference,
    use_after_free::UseAfterFree,
    double_free::DoubleFree,
    invalid_free::InvalidFree,
    overlapping_copy::OverlappingCopy,
    division_by_zero::DivisionByZero,
    integer_overflow::IntegerOverflow,
    invalid_shift::InvalidShift,
    assertion_failure::AssertionFailure,
    uninitialized_read::UninitializedRead,
    memory_leak::MemoryLeak,
    format_string::FormatString,
    command_injection::CommandInjection,
    infinite_loop::InfiniteLoop,
    crash::Crash,
    data_race::DataRace,
    deadlock::Deadlock,
    protocol_violation::ProtocolViolation,
    allocation_failure::AllocationFailure,
    unsigned_wrap::UnsignedWrap,
    lossy_conversion::LossyConversion,
    float_division_by_zero::FloatDivisionByZero,
}

impl Check {
    /// What switches it on or off.
    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// The `kind` of its findings.
    pub fn kind(self) -> &'static str {
        self.descriptor().opt_in_kind.unwrap_or(self.name())
    }

    pub fn is_default(self) -> bool {
        self.descriptor().opt_in_kind.is_none()
    }

    /// `None` for a kind from a later release.
    pub fn of_kind(kind: &str) -> Option<Check> {
        Check::ALL.iter().copied().find(|check| check.name() == kind)
    }
}
