//! The memory that the host shares with the program. `runtime/channel.h` declares the same layout.
//!
//! The program can write anything there, so no word of it is trusted as an index or as a process.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

use instrument::fuzzer::{COUNTERS, Compared, Cost, Feature, MOST_TRIALS, Mode, RANGES, Trial};
use instrument::{Ending, Event, Input, Source};
use ir::Pc;

use crate::RealFiles;

pub const EVENT_CAPACITY: u32 = 1 << 14;
const INPUT_CAPACITY: usize = 1 << 24;
const LOG_CAPACITY: usize = 1 << 18;
/// An input with fewer sources counts as smaller, unless it is this much longer.
const SOURCE_WEIGHT: u32 = 256;
const LOGGED_BYTES: usize = 32;
const LOGGED_STRINGS: u32 = 0xffff_0000;
const IS_CHECKSUM: u8 = 0x80;
const PATHS_CAPACITY: usize = 1 << 16;
const FOLDER_CAPACITY: usize = 1 << 12;

/// The tag of a probe is its `Pc`.
pub mod tag {
    pub const END: u32 = 0x7fff_fffb;
    pub const FORK: u32 = 0x7fff_fffc;
    pub const NOTE: u32 = 0x7fff_fffd;
    pub const ENTER: u32 = 0x7fff_fffe;
    pub const ENTRY: u32 = 0x7fff_ffff;
    pub const PAUSES: u32 = 0x8000_0000;
}

pub mod flag {
    pub const SANDBOXED: u32 = 1;
    pub const BREAKING: u32 = 2;
    pub const SERVING: u32 = 4;
    pub const FUZZING: u32 = 8;
}

/// The addresses at which emitted code finds the members of [`Near`].
pub mod near {
    use super::{Near, offset_of};

    pub const MARKS: usize = 0x7f00_0000;
    pub const COUNTS: usize = MARKS + offset_of!(Near, counts);
    pub const WATCHES: usize = MARKS + offset_of!(Near, watches);
    pub const FUEL: usize = MARKS + offset_of!(Near, fuel);
}

#[repr(C, align(4096))]
pub struct Near {
    pub marks: [AtomicU8; crate::coverage::CAPACITY],
    counts: [AtomicU8; COUNTERS as usize],
    watches: [AtomicU8; COUNTERS as usize],
    fuel: AtomicU64,
}

#[repr(C, align(64))]
pub struct Bell {
    rings: AtomicU32,
    sleepers: AtomicU32,
}

#[repr(C, align(64))]
pub struct Control {
    pub granted: AtomicU32,
    pub yielded: AtomicU32,
    pub wanted: AtomicU32,
    pub started: AtomicU32,
    pub reaped: AtomicU32,
    pub status: AtomicU32,
    pub pid: AtomicU32,
    pub flags: AtomicU32,
    pub seconds: AtomicU32,
    input_size: AtomicU32,
    pub table: AtomicU64,
    pub entry: AtomicU64,
}

#[repr(C, align(64))]
pub struct Batch {
    pub count: AtomicU32,
    pub limit: AtomicU32,
    fuzzed: AtomicU32,
    logged: AtomicU32,
    pub muted: AtomicU64,
}

#[repr(C)]
pub struct Shared {
    pub near: Near,
    pub for_host: Bell,
    pub for_program: Bell,
    pub control: Control,
    pub batch: Batch,
    failure: [AtomicU8; 256],
    folder: [AtomicU8; FOLDER_CAPACITY],
    real_files: [AtomicU8; PATHS_CAPACITY],
    events: [[AtomicU64; 2]; EVENT_CAPACITY as usize],
    features: [[AtomicU32; 2]; (COUNTERS * RANGES) as usize],
    costs: [[AtomicU32; 4]; MOST_TRIALS],
    log: [AtomicU64; LOG_CAPACITY],
    input: [AtomicU8; INPUT_CAPACITY],
}

pub struct Channel {
    file: File,
    shared: NonNull<Shared>,
}

// SAFETY: the mapping belongs to the channel, and holds only atomics.
unsafe impl Send for Channel {}

impl Channel {
    pub fn new() -> io::Result<Channel> {
        const SIZE: usize = size_of::<Shared>();
        // SAFETY: the descriptor is new and ours, and the mapping is of a file whose size is sealed.
        unsafe {
            let descriptor =
                libc::memfd_create(c"channel".as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            let file = File::from_raw_fd(descriptor);
            file.set_len(SIZE as u64)?;
            libc::fcntl(descriptor, libc::F_ADD_SEALS, libc::F_SEAL_SHRINK);
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mmap(null_mut(), SIZE, access, libc::MAP_SHARED, descriptor, 0) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                address => Ok(Channel { file, shared: NonNull::new_unchecked(address.cast()) }),
            }
        }
    }

    /// A path, because a program that GDB starts inherits nothing from us.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    pub fn set_real_files(&self, RealFiles { paths, folder }: &RealFiles) -> io::Result<()> {
        if let Some(folder) = folder {
            self.write(
                offset_of!(Shared, folder),
                FOLDER_CAPACITY - 1,
                folder.as_os_str().as_encoded_bytes(),
            )?;
        }
        let mut bytes = Vec::new();
        for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
            bytes.extend(path.as_os_str().as_encoded_bytes());
            bytes.push(0);
        }
        self.write(offset_of!(Shared, real_files), PATHS_CAPACITY - 1, &bytes)
    }

    pub fn set_input(&self, input: &Input) -> io::Result<()> {
        let mut bytes = Vec::new();
        add_row(&mut bytes, input.iter().map(|(source, bytes)| (source, &bytes[..])));
        self.pass(&bytes)
    }

    /// `bytes` is room to work in. Gives the number of trials.
    pub fn set_batch(
        &self,
        trials: &mut dyn Iterator<Item = Trial>,
        bytes: &mut Vec<u8>,
    ) -> io::Result<usize> {
        const HEADER: usize = 16;
        let mut count = 0;
        bytes.clear();
        for trial in trials {
            let (header, length) =
                (bytes.len(), trial.sources().map(|(_, own)| own.len() as u32 + SOURCE_WEIGHT).sum());
            bytes.extend([0, length, trial.fuel, mode_word(trial.mode)].map(u32::to_le_bytes).as_flattened());
            add_row(bytes, trial.sources());
            let size = (bytes.len() - header - HEADER) as u32;
            bytes[header..][..4].copy_from_slice(&size.to_le_bytes());
            count += 1;
        }
        self.pass(bytes).map(|()| count)
    }

    pub fn set_checksum(&self, counter: u32, is_one: bool) {
        self.near.watches[counter as usize].store(if is_one { IS_CHECKSUM } else { 0 }, Relaxed);
    }

    fn pass(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(offset_of!(Shared, input), INPUT_CAPACITY, bytes)?;
        self.control.input_size.store(bytes.len() as u32, SeqCst);
        Ok(())
    }

    /// How many inputs of the batch are done.
    pub fn fuzzed(&self) -> usize {
        self.batch.fuzzed.load(SeqCst) as usize
    }

    pub fn spent(&self, feature: Feature) -> f32 {
        f32::from_bits(self.features[feature.0 as usize][1].load(Relaxed))
    }

    pub fn cost(&self, trial: usize) -> Cost {
        let [ticks, fuel, size, breadth] = self.costs[trial].each_ref().map(|word| word.load(Relaxed));
        Cost { ticks, fuel, size, breadth }
    }

    /// What the trials of the batch have logged, each with its position.
    pub fn comparisons(&self) -> impl Iterator<Item = (usize, Compared)> {
        let mut words =
            self.log.iter().take(self.batch.logged.load(SeqCst) as usize).map(|word| word.load(Relaxed));
        std::iter::from_fn(move || {
            let header = words.next()?;
            let compared = match header as u32 {
                tag @ LOGGED_STRINGS.. => Compared::Bytes([(tag >> 8) as u8, tag as u8].map(|size| {
                    let all: Vec<u64> = words.by_ref().take(LOGGED_BYTES / 8).collect();
                    all.into_iter().flat_map(u64::to_le_bytes).take(size.into()).collect()
                })),
                counter => Compared::Numbers { counter, operands: [words.next()?, words.next()?] },
            };
            Some(((header >> 32) as usize, compared))
        })
    }

    fn write(&self, offset: usize, capacity: usize, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > capacity {
            return Err(io::Error::other(format!("it is larger than {capacity} bytes")));
        }
        self.file.write_all_at(bytes, offset as u64)
    }

    pub fn event(&self, index: u32) -> Event {
        let [tag, value] = &self.events[(index % EVENT_CAPACITY) as usize];
        decode(tag.load(Relaxed) as u32, value.load(Relaxed))
    }

    /// Why the runtime gave up, if it did.
    pub fn failure(&self) -> Option<String> {
        let bytes: Vec<u8> =
            self.failure.iter().map(|byte| byte.load(SeqCst)).take_while(|&b| b != 0).collect();
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Appends each source as `input_header` describes.
fn add_row<'a>(bytes: &mut Vec<u8>, sources: impl Iterator<Item = (&'a Source, &'a [u8])>) {
    for (source, contents) in sources {
        let (kind, index, name) = match source {
            Source::Stdin => (0, 0, ""),
            Source::Argument(n) => (1, *n, ""),
            Source::Environment(name) => (2, 0, name.as_str()),
            Source::File(n) => (3, *n, ""),
            Source::Message(n) => (4, *n, ""),
            Source::Values => (5, 0, ""),
            Source::Database(name) => (6, 0, name.as_str()),
            Source::Kept(n) => (7, *n, ""),
            Source::Inherited(n) => (8, *n, ""),
            Source::Failure => (9, 0, ""),
            Source::World(name) => (10, 0, name.as_str()),
        };
        bytes.extend(
            [kind, index, name.len() as u32, contents.len() as u32].map(u32::to_le_bytes).as_flattened(),
        );
        bytes.extend(name.as_bytes());
        bytes.extend(contents);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
}

fn mode_word(mode: Mode) -> u32 {
    match mode {
        Mode::Plain => 0,
        Mode::Logging => 1,
        Mode::Forging => 2,
        Mode::Profiling => 3,
        Mode::Probing => 4,
        Mode::Watching(counter) => 5 | counter << 8,
    }
}

pub fn decode(tag: u32, value: u64) -> Event {
    match tag & !tag::PAUSES {
        tag::END if value == 0 => Event::End(Ending::Exit),
        tag::END => Event::End(Ending::Signal(value as i32)),
        tag::FORK => Event::Fork,
        tag::NOTE => Event::Note(value),
        tag::ENTER => Event::Enter(value),
        tag::ENTRY => Event::Probe { pc: Event::ENTRY, value },
        pc => Event::Probe { pc: Pc(pc), value },
    }
}

impl std::ops::Deref for Channel {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        // SAFETY: the mapping lives as long as the channel, and any bytes are valid atomics.
        unsafe { self.shared.as_ref() }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        unsafe { libc::munmap(self.shared.as_ptr().cast(), size_of::<Shared>()) };
    }
}

impl Bell {
    pub fn ring(&self) {
        self.rings.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) != 0 {
            // SAFETY: the word is valid for the call.
            unsafe { libc::syscall(libc::SYS_futex, self.rings.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
        }
    }

    /// Sleeps until the bell rings or `most` has passed, unless there is `news` already.
    pub fn sleep(&self, most: Duration, news: impl Fn() -> bool) {
        self.sleepers.store(1, SeqCst);
        let rings = self.rings.load(SeqCst);
        if !news() {
            let most = libc::timespec { tv_sec: most.as_secs() as i64, tv_nsec: most.subsec_nanos().into() };
            // SAFETY: the word and the time are valid for the call.
            unsafe { libc::syscall(libc::SYS_futex, self.rings.as_ptr(), libc::FUTEX_WAIT, rings, &most) };
        }
        self.sleepers.store(0, SeqCst);
    }
}
