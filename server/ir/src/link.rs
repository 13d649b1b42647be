//! Joins translation units into one program, and drops what no entry reaches.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::rename::Rename;
use crate::*;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("`{name}` is defined in both {} and {}", first.display(), second.display())]
    Duplicate { name: String, first: PathBuf, second: PathBuf },
}

/// Resolves symbols as the linker does. Units keep their order.
pub fn link(units: impl IntoIterator<Item = Program>) -> Result<Program, LinkError> {
    let mut program = Program::default();
    let mut files = FxHashMap::default();
    let (mut functions, mut globals) = (Symbols::default(), Symbols::default());
    for unit in units {
        let first_unit = program.units.len() as u32;
        program.abi = if first_unit == 0 { unit.abi } else { program.abi };
        program.handlers.extend(unit.handlers);
        program.units.extend(unit.units);
        let mut intern = |file: File| {
            *files.entry(file.path.clone()).or_insert_with(|| {
                program.files.push(file);
                FileId::new(program.files.len() - 1)
            })
        };
        let moved = Moved {
            files: unit.files.into_iter().map(&mut intern).collect(),
            first_type: program.types.len() as u32,
            functions: unit.functions.iter().map(|f| functions.place(&f.symbol, f.linkage)).collect(),
            globals: unit.globals.iter().map(|g| globals.place(&g.symbol, g.linkage)).collect(),
        };
        let is_moved = !moved.stays();
        for mut ty in unit.types {
            moved.in_type(&mut ty);
            program.types.push(ty);
        }
        for (mut function, &place) in unit.functions.into_iter().zip(&moved.functions) {
            if is_moved {
                moved.in_function(&mut function);
            }
            function.unit.0 += first_unit;
            resolve(&mut program.functions, place, function, &program.units, |f| {
                (Strength::of(&f.definition, f.linkage), 0, &f.name, f.unit)
            })?;
        }
        for (mut global, &place) in unit.globals.into_iter().zip(&moved.globals) {
            moved.in_global(&mut global);
            global.unit.0 += first_unit;
            resolve(&mut program.globals, place, global, &program.units, |g| {
                (Strength::of(&g.definition, g.linkage), g.size, &g.name, g.unit)
            })?;
        }
        program.entries.extend(unit.entries.into_iter().map(|entry| moved.function(entry)));
    }
    Ok(program)
}

/// Gives each symbol its index in the linked table.
#[derive(Default)]
struct Symbols {
    shared: FxHashMap<String, usize>,
    count: usize,
}

impl Symbols {
    fn place(&mut self, symbol: &str, linkage: Linkage) -> usize {
        let place = match linkage {
            Linkage::Internal => self.count,
            _ => *self.shared.entry(symbol.to_owned()).or_insert(self.count),
        };
        self.count = self.count.max(place + 1);
        place
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeaklyDeclared,
    Declared,
    Weak,
    Strong,
}

impl Strength {
    fn of<T>(definition: &Definition<T>, linkage: Linkage) -> Strength {
        match (definition, linkage) {
            (Definition::External, Linkage::Weak) => Strength::WeaklyDeclared,
            (Definition::External, _) => Strength::Declared,
            (_, Linkage::Weak) => Strength::Weak,
            _ => Strength::Strong,
        }
    }
}

/// Keeps the stronger of two claims to one symbol; of equals the larger, and then the first.
fn resolve<T>(
    table: &mut Vec<T>,
    place: usize,
    new: T,
    units: &[Unit],
    claim: fn(&T) -> (Strength, u64, &String, UnitId),
) -> Result<(), LinkError> {
    let Some(old) = table.get_mut(place) else {
        table.push(new);
        return Ok(());
    };
    let ((old_strength, old_size, name, first), (strength, size, _, second)) = (claim(old), claim(&new));
    if old_strength == Strength::Strong && strength == Strength::Strong {
        let path = |unit: UnitId| units[unit.index()].path.clone();
        return Err(LinkError::Duplicate { name: name.clone(), first: path(first), second: path(second) });
    }
    if (strength, size) > (old_strength, old_size) {
        *old = new;
    }
    Ok(())
}

struct Moved {
    files: Vec<FileId>,
    first_type: u32,
    functions: Vec<usize>,
    globals: Vec<usize>,
}

impl Moved {
    /// As the first unit does, which may be a whole program.
    fn stays(&self) -> bool {
        let stay = |places: &[usize]| places.iter().copied().eq(0..places.len());
        self.first_type == 0
            && stay(&self.functions)
            && stay(&self.globals)
            && self.files.iter().map(|file| file.index()).eq(0..self.files.len())
    }
}

impl Rename for Moved {
    fn function(&self, id: FunctionId) -> FunctionId {
        FunctionId::new(self.functions[id.index()])
    }

    fn global(&self, id: GlobalId) -> GlobalId {
        GlobalId::new(self.globals[id.index()])
    }

    fn file(&self, id: FileId) -> FileId {
        self.files[id.index()]
    }

    fn ty(&self, id: TypeId) -> TypeId {
        TypeId(id.0 + self.first_type)
    }
}

impl Program {
    /// Drops the functions and globals that no entry and no handler reaches, which renumbers the rest.
    ///
    /// Native code is compiled whole, so the native definitions of a unit stay or go together.
    pub fn prune(&mut self) {
        let mut natives = vec![Vec::new(); self.units.len()];
        for (index, function) in self.functions.iter().enumerate() {
            if let Definition::Native { .. } = function.definition {
                natives[function.unit.index()].push(Operand::Function(FunctionId::new(index)));
            }
        }
        for (index, global) in self.globals.iter().enumerate() {
            if let Definition::Native { .. } = global.definition {
                natives[global.unit.index()].push(Operand::Global(GlobalId::new(index)));
            }
        }
        let (functions, globals) = self.reach(&mut natives);
        for (unit, unreached) in self.units.iter_mut().zip(natives) {
            if !unreached.is_empty() {
                unit.native_code = None;
            }
        }
        let kept = Kept {
            functions: keep(&mut self.functions, &functions),
            globals: keep(&mut self.globals, &globals),
        };
        self.functions.iter_mut().for_each(|function| kept.in_function(function));
        self.globals.iter_mut().for_each(|global| kept.in_global(global));
        self.entries.iter_mut().for_each(|entry| *entry = kept.function(*entry));
    }

    /// Marks what the entries reach, and empties the `natives` of each unit whose native code they need.
    fn reach(&self, natives: &mut [Vec<Operand>]) -> (Vec<bool>, Vec<bool>) {
        let mut functions = vec![false; self.functions.len()];
        let mut globals = vec![false; self.globals.len()];
        let mut work: Vec<Operand> = self.entries.iter().copied().map(Operand::Function).collect();
        let is_handler = |function: &Function| self.handlers.iter().any(|own| own.symbol == function.symbol);
        let handlers = self.functions.iter().enumerate().filter(|(_, function)| is_handler(function));
        work.extend(handlers.map(|(index, _)| Operand::Function(FunctionId::new(index))));
        while let Some(operand) = work.pop() {
            let (unit, mentions) = match operand {
                Operand::Function(id) if !std::mem::replace(&mut functions[id.index()], true) => {
                    let function = self.function(id);
                    for instr in function.body().iter().flat_map(|body| &body.code) {
                        instr.op.for_each_operand(|operand| work.push(operand));
                    }
                    let Definition::Native { mentions, .. } = &function.definition else { continue };
                    (function.unit, mentions)
                }
                Operand::Global(id) if !std::mem::replace(&mut globals[id.index()], true) => {
                    let global = self.global(id);
                    work.extend(global.addresses().iter().map(|address| address.of));
                    let Definition::Native { mentions, .. } = &global.definition else { continue };
                    (global.unit, mentions)
                }
                _ => continue,
            };
            work.extend(mentions);
            work.append(&mut natives[unit.index()]);
        }
        (functions, globals)
    }
}

/// Retains the marked items, and returns the new index of each.
fn keep<T>(items: &mut Vec<T>, marked: &[bool]) -> Vec<usize> {
    let mut marks = marked.iter();
    items.retain(|_| marks.next() == Some(&true));
    marked.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + usize::from(kept)))).collect()
}

struct Kept {
    functions: Vec<usize>,
    globals: Vec<usize>,
}

impl Rename for Kept {
    fn function(&self, id: FunctionId) -> FunctionId {
        FunctionId::new(self.functions[id.index()])
    }

    fn global(&self, id: GlobalId) -> GlobalId {
        GlobalId::new(self.globals[id.index()])
    }
}
