//! The faults that Breachpoint looks for.

/// Declares [`Check`], with each one's name for `--checks` and the `kind` of its findings.
macro_rules! checks {
    ($($check:ident $name:literal $kind:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Check {
            $($check,)*
        }

        impl Check {
            pub const ALL: &[Check] = &[$(Check::$check,)*];

            /// The name that switches the check on or off.
            pub fn name(self) -> &'static str {
                match self {
                    $(Check::$check => $name,)*
                }
            }

            /// The `kind` of its findings.
            pub fn kind(self) -> &'static str {
                match self {
                    $(Check::$check => $kind,)*
                }
            }
        }
    };
}

checks! {
    OutOfBounds "out-of-bounds" "out-of-bounds",
    NullDereference "null-dereference" "null-dereference",
    UseAfterFree "use-after-free" "use-after-free",
    DoubleFree "double-free" "double-free",
    InvalidFree "invalid-free" "invalid-free",
    DivisionByZero "division-by-zero" "division-by-zero",
    IntegerOverflow "integer-overflow" "integer-overflow",
    AssertionFailure "assertion-failure" "assertion-failure",
    UninitializedRead "uninitialized-read" "uninitialized-read",
    MemoryLeak "memory-leak" "memory-leak",
    FormatString "format-string" "format-string",
    InfiniteLoop "infinite-loop" "infinite-loop",
    Crash "crash" "crash",
    ProtocolViolation "protocol-violation" "protocol-violation",
    AllocationFailure "allocation-failure" "null-dereference",
    UnsignedWrap "unsigned-wrap" "integer-overflow",
    LossyConversion "lossy-conversion" "integer-overflow",
    FloatDivisionByZero "float-division-by-zero" "division-by-zero",
}

impl Check {
    /// Opt-in checks flag behaviour that is legal C, or that no input can bring about.
    pub fn is_default(self) -> bool {
        self.name() == self.kind()
    }
}

/// A set of checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checks(u32);

impl Checks {
    pub const NONE: Checks = Checks(0);

    pub fn contains(self, check: Check) -> bool {
        self.0 >> check as u32 & 1 == 1
    }

    pub fn with(self, check: Check) -> Checks {
        Checks(self.0 | 1 << check as u32)
    }

    pub fn without(self, check: Check) -> Checks {
        Checks(self.0 & !(1 << check as u32))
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
