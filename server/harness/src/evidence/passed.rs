//! What a call passes, as far as the code before it shows.

use ir::{Body, Definition, Op, Operand, Program, Raw, Rvalue};
use rustc_hash::FxHashMap;

/// How many definitions are followed back.
const DEEPEST: u32 = 10;

/// Tells one value from another within a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// The address of a variable.
    Address(Operand),
    /// What the call at this position has returned, or has stored through its argument.
    Made(usize),
    /// What a register or a variable holds after the instruction at this position, or on entry.
    Held(Operand, Option<usize>),
}

#[derive(Clone, Debug)]
pub enum Passed {
    Number(i64),
    Object {
        identity: Identity,
        size: u64,
        /// Of a string literal.
        text: Option<Vec<u8>>,
        /// Of a pointer variable.
        holds: Option<Box<Passed>>,
        /// Of an integer variable.
        counts: Option<Box<Passed>>,
    },
    Result {
        identity: Identity,
        function: String,
        arguments: Vec<Passed>,
    },
    /// Past this pointer, by the number.
    Beyond(Box<Passed>, Box<Passed>),
    Other(Identity),
}

/// What a call shows of a buffer and a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The number was computed from the buffer, or the buffer from the number.
    Derived,
    Equal,
    Exceeds,
    Unknown,
}

impl Passed {
    pub fn identity(&self) -> Option<Identity> {
        match *self {
            Passed::Object { identity, .. } | Passed::Result { identity, .. } | Passed::Other(identity) => {
                Some(identity)
            }
            Passed::Number(_) | Passed::Beyond(..) => None,
        }
    }

    pub fn is(&self, other: &Passed) -> bool {
        self.identity().is_some() && self.identity() == other.identity()
    }

    /// What a pointer variable holds, if this is its address, and else itself.
    pub fn held(&self) -> &Passed {
        if let Passed::Object { holds: Some(held), .. } = self { held } else { self }
    }

    /// The bytes that it points to.
    pub fn extent(&self) -> Option<u64> {
        match self {
            &Passed::Object { size: size @ 1.., .. } => Some(size),
            Passed::Result { function, arguments, .. } => match (&**function, &arguments[..]) {
                ("malloc", &[Passed::Number(size)]) => size.try_into().ok(),
                ("calloc", &[Passed::Number(count), Passed::Number(size)]) => {
                    count.checked_mul(size)?.try_into().ok()
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Of this buffer, whose elements have `unit` bytes.
    pub fn relation(&self, number: &Passed, unit: u64) -> Relation {
        let number = if let Passed::Object { counts: Some(count), .. } = number { count } else { number };
        let is_result = |passed: &Passed, names: &[&str], of: &Passed| {
            matches!(passed, Passed::Result { function, arguments, .. }
                if names.contains(&&**function) && arguments.iter().any(|argument| argument.is(of)))
        };
        if unit == 1
            && (is_result(number, &["strlen", "fread", "read", "recv"], self)
                || is_result(self, &["malloc"], number))
        {
            return Relation::Derived;
        }
        let (Some(extent), &Passed::Number(count @ 2..0x1_0000)) = (self.extent(), number) else {
            return Relation::Unknown;
        };
        let is_text = matches!(self, Passed::Object { text: Some(_), .. });
        match (count as u64).saturating_mul(unit) {
            bytes if bytes == extent || is_text && bytes + 1 == extent => Relation::Equal,
            bytes if bytes > extent => Relation::Exceeds,
            _ => Relation::Unknown,
        }
    }
}

/// Takes a value from its last definition in the order of the text.
pub struct Resolver<'a> {
    pub program: &'a Program,
    pub body: &'a Body,
    /// By register or slot: the instructions that may set it.
    writes: FxHashMap<Operand, Vec<usize>>,
}

impl<'a> Resolver<'a> {
    pub fn new(program: &'a Program, body: &'a Body) -> Resolver<'a> {
        let mut writes = FxHashMap::<_, Vec<_>>::default();
        for (pc, instr) in body.code.iter().enumerate() {
            let mut note = |place| writes.entry(place).or_default().push(pc);
            instr.op.defines().into_iter().for_each(|reg| note(Operand::Reg(reg)));
            match &instr.op {
                &Op::Store { address: slot @ Operand::Slot(_), .. } => note(slot),
                Op::Call(call) => call
                    .arguments
                    .iter()
                    .map(|argument| argument.operand())
                    .filter(|operand| matches!(operand, Operand::Slot(_)))
                    .for_each(note),
                _ => {}
            }
        }
        Resolver { program, body, writes }
    }

    /// The name of the function that the instruction calls.
    pub fn callee(&self, pc: usize) -> Option<&'a ir::Function> {
        let Op::Call(call) = &self.body.code[pc].op else { return None };
        if let Operand::Function(id) = call.callee { Some(self.program.function(id)) } else { None }
    }

    pub fn arguments(&self, pc: usize) -> Vec<Passed> {
        self.arguments_within(pc, DEEPEST)
    }

    fn arguments_within(&self, pc: usize, depth: u32) -> Vec<Passed> {
        let Op::Call(call) = &self.body.code[pc].op else { return Vec::new() };
        call.arguments.iter().map(|argument| self.within(argument.operand(), pc, depth)).collect()
    }

    pub fn value(&self, operand: Operand, pc: usize) -> Passed {
        self.within(operand, pc, DEEPEST)
    }

    pub fn last_write(&self, place: Operand, pc: usize) -> Option<usize> {
        let writes = self.writes.get(&place)?;
        writes[..writes.partition_point(|&write| write < pc)].last().copied()
    }

    fn within(&self, operand: Operand, pc: usize, depth: u32) -> Passed {
        let identity = Identity::Address(operand);
        match operand {
            Operand::Const(Raw(bits), ty) => Passed::Number(ty.signed(bits) as i64),
            Operand::Slot(slot) => {
                let ir::Slot { size, variable, .. } = &self.body.slots[slot.index()];
                let is_pointer = matches!(self.program.ty(variable.ty).kind, ir::TypeKind::Pointer(_));
                let holds = is_pointer.then(|| Box::new(self.contents(operand, pc, depth)));
                let is_integer = matches!(self.program.ty(variable.ty).kind, ir::TypeKind::Int { .. });
                let counts = is_integer.then(|| Box::new(self.contents(operand, pc, depth)));
                Passed::Object { identity, size: *size, text: None, holds, counts }
            }
            Operand::Global(id) => {
                let global = self.program.global(id);
                let text = match &global.definition {
                    Definition::Lowered(initial)
                        if global.name.is_empty() && global.read_only && global.align == 1 =>
                    {
                        initial.bytes.split(|&byte| byte == 0).next().map(<[u8]>::to_vec)
                    }
                    _ => None,
                };
                Passed::Object { identity, size: global.size, text, holds: None, counts: None }
            }
            Operand::Function(_) => Passed::Other(identity),
            Operand::Reg(_) => self.contents(operand, pc, depth),
        }
    }

    /// What a register or a slot holds.
    fn contents(&self, place: Operand, pc: usize, depth: u32) -> Passed {
        let write = self.last_write(place, pc);
        let other = Passed::Other(Identity::Held(place, write));
        let (Some(pc), Some(depth)) = (write, depth.checked_sub(1)) else { return other };
        match self.body.code[pc].op {
            Op::Assign { value: Rvalue::Use(from) | Rvalue::Cast(_, from) | Rvalue::Widen(from), .. }
            | Op::Assign {
                value: Rvalue::Offset { base: from, index: Operand::Const(Raw(0), _), .. }, ..
            }
            | Op::Store { value: from, .. } => self.within(from, pc, depth),
            Op::Assign { value: Rvalue::Offset { base, index, .. }, .. } => Passed::Beyond(
                Box::new(self.within(base, pc, depth)),
                Box::new(self.within(index, pc, depth)),
            ),
            Op::Assign { value: Rvalue::Narrow(_, ref member), .. } => match member.size {
                Operand::Const(Raw(size), _) => Passed::Object {
                    identity: Identity::Held(place, write),
                    size: size as u64,
                    text: None,
                    holds: None,
                    counts: None,
                },
                _ => other,
            },
            Op::Load { address: slot @ Operand::Slot(_), .. } => self.contents(slot, pc, depth),
            Op::Load { address: global @ Operand::Global(_), .. } => {
                Passed::Other(Identity::Held(global, None))
            }
            Op::Call(_) if matches!(place, Operand::Slot(_)) => Passed::Other(Identity::Made(pc)),
            Op::Call(_) => self.callee(pc).map_or(other, |callee| Passed::Result {
                identity: Identity::Made(pc),
                function: callee.name.trim_start_matches("__builtin_").to_owned(),
                arguments: self.arguments_within(pc, depth / 2),
            }),
            _ => other,
        }
    }
}
