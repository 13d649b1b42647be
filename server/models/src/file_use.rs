//! What the text of a program says about how it uses files. This decides how closely they are followed.

use ir::{Definition, Op, Operand, Program, Raw};
use rustc_hash::FxHashSet;
use symbolic::{FileRole, hash};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FileUse {
    /// The program gets its files whole: it may ask for a file's size, move about in it, or has a function that
    /// opens one twice.
    pub needs_whole_files: bool,
    /// It plainly means to read what it writes. Where it does so without this, that is a gap.
    pub reads_back: bool,
    /// It can tell which error a call has met.
    pub names_errno: bool,
}

/// A call that opens a file in a constant mode.
struct Opening {
    path: Operand,
    reads: bool,
    writes: bool,
}

impl FileUse {
    pub fn of(program: &Program, role: impl Fn(&str) -> Option<FileRole>) -> FileUse {
        let roles: Vec<FileRole> =
            program.functions.iter().filter_map(|function| role(&function.name)).collect();
        let mut found = FileUse {
            needs_whole_files: roles.contains(&FileRole::Seeks),
            reads_back: roles.contains(&FileRole::Scratch),
            names_errno: program.functions.iter().any(|function| function.name == "__errno_location"),
        };
        let (mut read, mut written, mut read_in) = <(FxHashSet<_>, FxHashSet<_>, FxHashSet<_>)>::default();
        for (id, body) in program.bodies() {
            for Opening { path, reads, writes } in body.code.iter().filter_map(|at| opening(program, &at.op))
            {
                let path = literal(program, path).map_or_else(|| hash((id, path)), hash);
                read.extend(reads.then_some(path));
                written.extend(writes.then_some(path));
                found.needs_whole_files |= reads && !read_in.insert((id, path));
            }
        }
        found.reads_back |= !read.is_disjoint(&written);
        found
    }
}

fn opening(program: &Program, op: &Op) -> Option<Opening> {
    let Op::Call(call) = op else { return None };
    let (Operand::Function(callee), [path, mode, ..]) = (call.callee, &call.arguments[..]) else {
        return None;
    };
    let (reads, writes) = match (&*program.function(callee).name, mode.operand()) {
        ("fopen" | "fopen64", mode) => {
            let mode = literal(program, mode)?;
            let (reads, updates) = (mode.starts_with(b"r"), mode.contains(&b'+'));
            (reads || updates, !reads || updates)
        }
        ("open" | "open64", Operand::Const(Raw(flags), _)) => {
            let access = flags as i32 & libc::O_ACCMODE;
            (access != libc::O_WRONLY, access != libc::O_RDONLY)
        }
        _ => return None,
    };
    Some(Opening { path: path.operand(), reads, writes })
}

fn literal(program: &Program, operand: Operand) -> Option<&[u8]> {
    let Operand::Global(id) = operand else { return None };
    match &program.global(id).definition {
        Definition::Lowered(initial) if program.global(id).read_only => Some(&initial.bytes),
        _ => None,
    }
}
