//! Cuts a program into parts that are assembled one by one, so that an edit costs only the parts that it changes.

use ir::{FunctionId, Program};

use super::Names;

/// About so many instructions make a part. Each costs a start of the assembler.
const USUAL: u64 = 4000;

/// Whether a cut follows a function depends on its name and size alone, so an edit elsewhere moves none. A small
/// program stays whole.
pub fn of(program: &Program, names: &Names) -> Vec<Vec<FunctionId>> {
    let mut functions: Vec<_> = program.bodies().map(|(id, body)| (id, body.code.len() as u64)).collect();
    if functions.iter().map(|&(_, size)| size).sum::<u64>() < 2 * USUAL {
        return Vec::new();
    }
    functions.sort_by_key(|&(id, _)| {
        let function = program.function(id);
        (program.files[function.span.file.index()].path.as_os_str(), function.span.line)
    });
    let parts = functions.split_inclusive(|&(id, size)| names.function(id).key % USUAL < size);
    parts.map(|part| part.iter().map(|&(id, _)| id).collect()).collect()
}
