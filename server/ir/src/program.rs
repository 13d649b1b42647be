//! A program: one translation unit, or several after linking.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Abi, Body, FunctionId, GlobalId, Handler, Instr, Op, Operand, Point, Span, Type, TypeId, UnitId,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// That of the first unit.
    pub abi: Abi,
    pub units: Vec<Unit>,
    pub files: Vec<File>,
    pub types: Vec<Type>,
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// Where a run may start. Each takes no arguments and ends by calling `exit`.
    pub entries: Vec<FunctionId>,
    pub handlers: Vec<Handler>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    /// Absolute.
    pub path: PathBuf,
    pub is_system: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub path: PathBuf,
    /// Present when something in the unit could not be lowered.
    pub native_code: Option<Arc<NativeCode>>,
    /// The compiler's options that change what the code means, and that the lowering has left out.
    pub unhonoured: std::collections::BTreeSet<String>,
}

/// C text that defines a unit's `Native` functions and globals under their `symbol`s, as the user wrote them.
/// Whatever else it defines is weak, so that the lowered definitions win at link time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NativeCode {
    pub text: Vec<u8>,
    pub compiler: PathBuf,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Internal,
    External,
    /// Yields to an `External` definition: weak symbols and tentative definitions.
    Weak,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Definition<T> {
    Lowered(T),
    /// Stays as written in its unit's [`NativeCode`], and runs concretely. `mentions` holds the functions and
    /// globals that its text names.
    Native {
        reason: String,
        mentions: Vec<Operand>,
    },
    /// Declared only: a library has it, or nobody does.
    External,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The name in C. Models go by it.
    pub name: String,
    /// The name for the linker: an `asm` label, or for an internal function one that no other unit uses.
    pub symbol: String,
    pub linkage: Linkage,
    pub unit: UnitId,
    /// The whole definition, or the declaration where there is none.
    pub span: Span,
    pub ty: TypeId,
    pub role: Role,
    pub definition: Definition<Body>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Ordinary,
    /// Runs before `main`, lowest priority first.
    Constructor(u32),
    Destructor(u32),
    /// Written by Breachpoint, such as an entry. It is never the place of a finding.
    Generated,
}

/// A variable of static storage, a string literal or a compound literal at file scope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    /// Empty for a literal.
    pub name: String,
    /// As [`Function::symbol`].
    pub symbol: String,
    pub linkage: Linkage,
    pub unit: UnitId,
    pub span: Span,
    pub ty: TypeId,
    pub size: u64,
    pub align: u32,
    pub read_only: bool,
    pub thread_local: bool,
    pub definition: Definition<Initial>,
}

/// The contents of a global at start-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Initial {
    /// Bytes past the end of this vector are zero.
    pub bytes: Vec<u8>,
    pub addresses: Vec<Address>,
}

/// So many `bytes` at `offset` that hold the address of `of` (a global or a function) plus `addend`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub offset: u64,
    pub bytes: u32,
    pub of: Operand,
    pub addend: i64,
}

impl<T> Definition<T> {
    /// What a native definition names. Any other gives nothing.
    pub fn mentions(&self) -> &[Operand] {
        if let Definition::Native { mentions, .. } = self { mentions } else { &[] }
    }
}

impl Global {
    /// The addresses in its first contents, if it is lowered.
    pub fn addresses(&self) -> &[Address] {
        if let Definition::Lowered(initial) = &self.definition { &initial.addresses } else { &[] }
    }
}

impl Function {
    pub fn body(&self) -> Option<&Body> {
        match &self.definition {
            Definition::Lowered(body) => Some(body),
            _ => None,
        }
    }
}

impl Program {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types[id.index()]
    }

    pub fn instr(&self, point: Point) -> &Instr {
        let body = self.function(point.function).body().expect("a point lies in a lowered function");
        &body.code[point.pc.index()]
    }

    /// Where one side of a two-way branch goes on. Any other instruction gives itself.
    pub fn beyond(&self, branch: Point, side: bool) -> Point {
        let &Op::Branch { then, otherwise, .. } = &self.instr(branch).op else { return branch };
        Point { pc: if side { then } else { otherwise }, ..branch }
    }

    /// The lowered functions with their bodies.
    pub fn bodies(&self) -> impl Iterator<Item = (FunctionId, &Body)> {
        self.functions.iter().enumerate().filter_map(|(i, f)| Some((FunctionId::new(i), f.body()?)))
    }

    /// The functions whose address lowered code or data holds, other than to call them by name.
    pub fn addressed_functions(&self) -> BTreeSet<FunctionId> {
        let mut addressed = BTreeSet::new();
        let mut note = |operand| {
            if let Operand::Function(id) = operand {
                addressed.insert(id);
            }
        };
        for instr in self.bodies().flat_map(|(_, body)| &body.code) {
            match &instr.op {
                Op::Call(call) => call.arguments.iter().for_each(|argument| note(argument.operand())),
                op => op.for_each_operand(&mut note),
            }
        }
        self.globals.iter().flat_map(Global::addresses).for_each(|address| note(address.of));
        addressed
    }

    /// Whether the user wrote this function, as opposed to a system header or Breachpoint.
    pub fn is_users(&self, id: FunctionId) -> bool {
        let function = self.function(id);
        function.role != Role::Generated && !self.files[function.span.file.index()].is_system
    }
}

/// The name in characters that any assembler and linker accept.
pub fn ascii_name(name: &str) -> String {
    let spell =
        |c: char| if c.is_ascii_alphanumeric() || c == '_' { c.into() } else { format!("_U{:x}_", c as u32) };
    name.chars().map(spell).collect()
}
