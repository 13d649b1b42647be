//! The limits within which a search looks, as its report states them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Arguments(u32),
    BytesInRead(u64),
    OneFailure,
    SentSignals,
    SteadyThreads,
    SteadyFiles,
    ArrayElements(u64),
    AsciiWideInput,
    AllocationSize,
    SqliteSucceeds,
    MadeUpRows { free: usize, many: u64 },
    RealRows(usize),
    Precondition(Precondition),
}

/// What is assumed of the caller of a function that is checked on made-up arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precondition {
    NoOverflow,
    InRange,
    SmallCount,
    LargeEnough,
    WellFormed,
    Asserted,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bound::Arguments(most) => write!(f, "at most {most} arguments"),
            Bound::BytesInRead(most) => write!(f, "at most {most} bytes in one read"),
            Bound::OneFailure => write!(f, "at most one call of a run fails or comes back short"),
            Bound::SteadyFiles => write!(f, "a file holds as many bytes as `stat` says"),
            Bound::SentSignals => {
                write!(f, "the signals from outside are those of timers, terminals and `kill`")
            }
            Bound::SteadyThreads => {
                write!(
                    f,
                    "threads can be made, and neither a wait nor a weak compare-and-swap fails without cause"
                )
            }
            Bound::ArrayElements(most) => write!(f, "at most {most} elements in an array argument"),
            Bound::AsciiWideInput => write!(f, "only ASCII where wide characters are read"),
            Bound::AllocationSize => {
                write!(f, "no allocation between 1 GiB and 128 TiB whose size depends on input")
            }
            Bound::SqliteSucceeds => write!(f, "SQLite's functions succeed, and its writes have no effect"),
            Bound::MadeUpRows { free, many } => {
                write!(f, "a query gives up to {free} rows, or those and blank ones to make {many}")
            }
            Bound::RealRows(most) => {
                write!(f, "a query gives up to its first {most} rows, or any one row alone")
            }
            Bound::Precondition(precondition) => f.write_str(match precondition {
                Precondition::NoOverflow => {
                    "no argument so large that arithmetic on it overflows, unless the function tests it"
                }
                Precondition::InRange => "an index, size or divisor that the function never tests is valid",
                Precondition::SmallCount => {
                    "a shift count that the function does not limit at both ends is valid"
                }
                Precondition::LargeEnough => "an argument whose size nothing states is large enough",
                Precondition::WellFormed => "arguments and global state are set up as the function expects",
                Precondition::Asserted => "arguments meet the assertions that a function starts with",
            }),
        }
    }
}
