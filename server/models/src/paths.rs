//! Paths, and the files that the runtime says they lead to. It keeps the folders and the names.

use checks::GapKind;
use instrument::{Opened, Origin, Source};
use solver::{Binary, ValueSet};
use symbolic::{
    Access, Call, Cell, FileRole, Machine, Returned, Shows, Spec, Step, Text, Trust, Uses, Value, spec,
};

use crate::contents;
use crate::descriptors::{Descriptors, handle, stream_of};
use crate::errors::{CREATING, LOOKING_UP, REMOVING};
use crate::fact::fact;
use crate::library::{Contents, File, Library};

pub(crate) const SPECS: &[Spec] = &[
    spec("access", access).input().fails(&[libc::EACCES, libc::EROFS, libc::ELOOP, libc::ENOTDIR]),
    spec("stat stat64 lstat lstat64", stat)
        .input()
        .writes(1)
        .pauses()
        .file_role(FileRole::Seeks)
        .fails(LOOKING_UP)
        .shows(Shows::Always),
    spec("fstat fstat64", stat)
        .input()
        .writes(1)
        .pauses()
        .file_role(FileRole::Seeks)
        .fails(&[libc::EOVERFLOW]),
    spec("mkdir", |m, call| change(m, call, 1)).input().fails(CREATING),
    spec("rmdir unlink remove", |m, call| change(m, call, 1)).input().fails(REMOVING),
    spec("chdir", |m, call| change(m, call, 1)).input().fails(&[libc::ENOENT, libc::EACCES, libc::ENOTDIR]),
    spec("rename", |m, call| change(m, call, 2)).input().fails(&[
        libc::ENOENT,
        libc::EACCES,
        libc::EXDEV,
        libc::EISDIR,
        libc::ENOTEMPTY,
        libc::EROFS,
    ]),
    spec("link symlink", |m, call| change(m, call, 2)).input().fails(CREATING),
    spec("chown utime utimes", |m, call| change(m, call, 1)).fails(CHANGING),
    spec("__bp_own_link", |m, call| change(m, call, 1).inspect(|_| m.depend(Uses::HISTORY)))
        .remembers()
        .pauses(),
    spec("__bp_umask", |m, call| {
        m.add_to_history((call.name, call.get(0).bits));
        Ok(Returned::Observed)
    })
    .remembers(),
    spec("chmod fchmod", chmod).fails(CHANGING),
    spec("fchown", |m, call| change(m, call, 0)).fails(&[libc::EPERM]),
    spec("flock", |m, call| change(m, call, 0)).fails(&[libc::EAGAIN, libc::EINTR, libc::ENOLCK]),
    spec("mkdtemp", mkdtemp).writes(0).pauses().fails_with(Some(0), &[libc::ENOENT, libc::EACCES]),
];

const CHANGING: &[i32] = &[libc::EPERM, libc::ENOENT, libc::EROFS];

const MAX_FILE: u64 = 1 << 40;
/// A path from input is compared with so many earlier ones.
const MOST_PATHS: usize = 4;
pub(crate) const PATH_MAX: u64 = 4096;
const NAME_MAX: usize = 255;
const STAT_SIZE: u64 = 144;
/// Where its members lie.
const LINKS: u64 = 16;
const MODE: u64 = 24;
const SIZE: u64 = 48;

/// Checks a path. Whether it is the same as an earlier one is a decision, since the runtime goes by its text.
pub(crate) fn path(m: &mut Machine, pointer: Value) -> Step {
    let Text { chars, length } = m.text(pointer, 1, None)?;
    if length.term.is_some() {
        m.at_any_capacity(|m| decide_validity(m, &chars, length))?;
    }
    m.add_to_history(Vec::from_iter(chars.iter().map(|char| (char.known(), char.term))));
    m.depend(Uses::HISTORY);
    let is_symbolic = |path: &[Value]| path.iter().any(|char| char.term.is_some());
    let earlier = m.part::<Library>().paths.clone();
    for other in earlier.iter().filter(|other| is_symbolic(other) || is_symbolic(&chars)) {
        let (mut is_same, mut has_ended) = (Value::TRUE, Value::FALSE);
        for at in 0..chars.len().max(other.len()) {
            let [a, b] = [&chars, other].map(|path| path.get(at).copied().unwrap_or(Value::byte(0)));
            let (agrees, ends) = (m.equal(a, b), m.is_zero(a));
            let agrees = m.or(has_ended, agrees);
            (is_same, has_ended) = (m.and(is_same, agrees), m.or(has_ended, ends));
        }
        if m.case(is_same)? {
            return Ok(());
        }
    }
    if earlier.len() < MOST_PATHS && !earlier.contains(&chars) {
        m.part::<Library>().paths.push(chars);
    }
    Ok(())
}

/// That a slash comes after each [`NAME_MAX`] characters, which is one way for no name in a path to be too long.
pub(crate) fn has_short_names(m: &mut Machine, chars: &[Value], length: Value) -> Value {
    chars.iter().zip(0..).skip(NAME_MAX).step_by(NAME_MAX).fold(Value::TRUE, |all, (&char, at)| {
        let (has_ended, is_slash) = (m.at_most(length, Value::word(at)), m.is(char, b'/'));
        let own = m.or(has_ended, is_slash);
        m.and(all, own)
    })
}

/// The runtime refuses a path that is empty or too long, or that has too long a name in it.
fn decide_validity(m: &mut Machine, chars: &[Value], length: Value) -> Step {
    let last = m.plus(length, -1);
    let fits = m.below(last, Value::word(PATH_MAX - 1));
    let has_short_names = has_short_names(m, chars, length);
    if m.case(fits)? && !m.case(has_short_names)? {
        let has_slash = chars[..=NAME_MAX].iter().fold(Value::FALSE, |any, &char| {
            let is_slash = m.is(char, b'/');
            m.or(any, is_slash)
        });
        let is_one_name = m.not(has_slash);
        m.assume(is_one_name)?;
    }
    Ok(())
}

pub(crate) fn source_of(opened: Opened) -> Source {
    if opened.origin == Origin::Kept { Source::Kept(opened.number) } else { Source::File(opened.number) }
}

/// Makes what a file held before the program ran input, when the runtime first names it.
pub(crate) fn see(m: &mut Machine, opened: Opened) -> Step {
    m.depend(Uses::HISTORY);
    if m.part::<Library>().files.contains_key(&opened.file) {
        return Ok(());
    }
    let (source, file_use) = (source_of(opened), m.part::<Descriptors>().file_use);
    let contents = match opened.origin {
        Origin::Given if !m.is_present(&source)? => Contents::Absent,
        Origin::Kept if !opened.reads && !file_use.reads_back => Contents::Unseen,
        Origin::Given | Origin::Kept if file_use.needs_whole_files || opened.writes => {
            let chunk = m.take(&source, MAX_FILE, &ValueSet::all(8), None)?;
            m.end_source(&source);
            Contents::Given(chunk)
        }
        Origin::Given | Origin::Kept => Contents::Unopened,
        Origin::Own | Origin::Folder | Origin::Random | Origin::Zeros => Contents::Written(Vec::new()),
    };
    m.part::<Library>().files.insert(opened.file, File::new(contents));
    Ok(())
}

fn noted_file(m: &mut Machine) -> Step<Option<Opened>> {
    let opened = Opened::of(m.note()?);
    opened.map(|opened| see(m, opened)).transpose()?;
    Ok(opened)
}

/// A call that changes which names there are. Its first arguments are so many paths.
fn change(m: &mut Machine, call: &mut Call, paths: usize) -> Step<Returned> {
    for position in 0..paths {
        let pointer = m.pointer(call, position);
        path(m, pointer)?;
    }
    m.add_to_history(call.name);
    Ok(Returned::Observed)
}

fn chmod(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let mode = m.number(call, 1, 32)?;
    m.add_to_history(mode.bits);
    m.part::<Library>().changes_modes = true;
    change(m, call, usize::from(call.name == "chmod"))
}

fn mkdtemp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let template = m.pointer(call, 0);
    let length = m.text(template, 1, None)?.length;
    let object = m.access(template, length, Access::Write)?.object;
    m.add_to_history(call.name);
    m.depend(Uses::HISTORY);
    let is_made = m.result(call)? != 0;
    m.resync(object, Trust::Known);
    Ok(Returned::Value(if is_made { template } else { Value::NULL }))
}

fn access(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let pointer = m.pointer(call, 0);
    path(m, pointer)?;
    noted_file(m)?;
    Ok(Returned::Observed)
}

/// A fact about a file that was there before. `describe` in `runtime/files.c` has the same names and ranges.
fn fact_of(m: &mut Machine, file: u32, name: &'static str, most: u64, usual: u64) -> Step<Value> {
    if let Some(&known) = m.part::<Library>().files[&file].facts.get(name) {
        return Ok(known);
    }
    let value = fact(m, &Source::world(name, u64::from(file) + 1), (0, most), usual)?;
    m.part::<Library>().files.entry(file).and_modify(|own| _ = own.facts.insert(name, value));
    Ok(value)
}

/// The members of `struct stat` that are facts, each with its offset.
fn status(m: &mut Machine, file: u32, sees_links: bool) -> Step<[(u64, Value); 7]> {
    let (kind, rights) =
        (fact_of(m, file, "file-type", 5, 0)?, fact_of(m, file, "file-mode", 0o7777, 0o644)?);
    let mut mode = Value::word(libc::S_IFREG.into());
    for (bits, number) in
        [libc::S_IFDIR, libc::S_IFCHR, libc::S_IFIFO, libc::S_IFBLK, libc::S_IFSOCK].into_iter().zip(1u8..)
    {
        let is_it = m.is(kind, number);
        mode = m.ite(is_it, Value::word(bits.into()), mode);
    }
    mode = m.binary(Binary::Or, mode, rights);
    if sees_links {
        let is_link = fact_of(m, file, "file-is-link", 1, 0)?;
        let is_link = m.nonzero(is_link);
        mode = m.ite(is_link, Value::word((libc::S_IFLNK | 0o777).into()), mode);
    }
    let most = u64::from(u32::MAX);
    let (user, group) =
        (fact_of(m, file, "file-user", most - 1, 1000)?, fact_of(m, file, "file-group", most - 1, 1000)?);
    let [mode, user, group] = [mode, user, group].map(|value| m.resize(value, 32, false));
    let links = fact_of(m, file, "file-more-links", 65000, 0)?;
    let blocks = fact_of(m, file, "file-blocks", 1 << 31, 8)?;
    let inode = fact_of(m, file, "file-inode", 1 << 48, u64::from(file) + 2)?;
    Ok([
        (MODE, mode),
        (8, inode),
        (LINKS, links),
        (64, blocks),
        (28, user),
        (32, group),
        (88, fact_of(m, file, "file-time", most, 1_700_000_000)?),
    ])
}

fn stat(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let to = m.pointer(call, 1);
    let (object, offset) = m.region(to, Value::word(STAT_SIZE), Access::Write)?;
    let mut is_outside = false;
    if call.name.starts_with('f') {
        let handle = handle(m, call, 0)?;
        is_outside = stream_of(m, handle).is_none_or(|id| contents::stream(m, id).file.is_none());
    } else {
        let pointer = m.pointer(call, 0);
        path(m, pointer)?;
    }
    let opened = noted_file(m)?;
    if m.result(call)? != 0 {
        return Ok(Returned::Observed);
    }
    let mut bytes = [0; STAT_SIZE as usize];
    m.read_memory(to.u64(), &mut bytes);
    m.write_cells(object, offset, bytes.map(|byte| Cell::plain(byte, Trust::Guessed, 0)));
    let size = opened.map(|opened| contents::length(m, opened.file));
    if is_outside || size == Some(None) {
        m.approximate(
            GapKind::Concretised,
            format!("what `{}` says of this file was held as it was", call.name),
        );
    }
    size.flatten().into_iter().for_each(|size| m.write_value(object, offset + SIZE, size));
    if let Some(opened) = opened.filter(|opened| opened.origin == Origin::Given) {
        m.note_bound(checks::Bound::SteadyFiles);
        for (at, value) in status(m, opened.file, call.name.starts_with('l'))? {
            if at == MODE && m.part::<Library>().changes_modes {
                m.approximate(GapKind::Concretised, "after `chmod`, the mode of a file was held as it was");
            } else if at == LINKS {
                // The runtime adds the names that the file has now.
                let all = m.read_word(to.u64() + LINKS);
                let all = m.plus(value, all.wrapping_sub(value.u64()) as i64);
                m.write_value(object, offset + at, all);
            } else {
                m.write_value(object, offset + at, value);
            }
        }
    }
    Ok(Returned::Observed)
}
