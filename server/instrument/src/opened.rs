//! What the runtime notes of the file that a call is about.

/// Where the contents of a file come from. `runtime/memory_files.c` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// [`Source::File`](crate::Source::File).
    Given = 1,
    /// [`Source::Kept`](crate::Source::Kept).
    Kept,
    /// The program has made it.
    Own,
    Folder,
    Random,
    Zeros,
}

#[derive(Clone, Copy, Debug)]
pub struct Opened {
    /// The same for all names of one file.
    pub file: u32,
    pub origin: Origin,
    /// That of its source.
    pub number: u32,
    pub reads: bool,
    pub writes: bool,
    pub truncates: bool,
    pub appends: bool,
}

impl Opened {
    /// `None` for what is not one of the runtime's files.
    pub fn of(note: u64) -> Option<Opened> {
        use Origin::*;
        let origin =
            [Given, Kept, Own, Folder, Random, Zeros].into_iter().find(|&own| own as u64 == note >> 56)?;
        let [reads, writes, truncates, appends] = [48, 49, 50, 51].map(|bit| note >> bit & 1 == 1);
        Some(Opened {
            file: (note as u16).into(),
            origin,
            number: (note >> 16) as u32,
            reads,
            writes,
            truncates,
            appends,
        })
    }
}
