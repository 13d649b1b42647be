//! Names objects and values in the user's own terms.

use ir::{Op, Rvalue, Span, TypeId, TypeKind};

use crate::fault::Access;
use crate::machine::Machine;
use crate::memory::{Name, Trust};
use crate::state::Frame;
use crate::value::{ObjectId, Provenance, Value};

const SHOWN_VARIABLES: usize = 12;

/// What a pointer is bounded by.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    /// Empty for memory that has no name.
    variable: String,
    noun: String,
    /// The size of an element, for an array.
    element: Option<u64>,
    pub place: Option<(Span, String)>,
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Subject {
    /// Whether it is declared as an array of characters.
    pub fn is_text(&self) -> bool {
        self.element == Some(1)
    }

    pub fn name(&self, size: u64) -> String {
        if self.variable.is_empty() {
            format!("the {size}-byte {}", self.noun)
        } else {
            self.variable.clone()
        }
    }

    pub fn overrun(&self, access: Access, offset: i64, length: u64, size: u64) -> String {
        let (verb, name) = (access.verb(), self.name(size));
        if self.element == Some(length) && offset % length as i64 == 0 && !self.variable.is_empty() {
            let elements = count(size / length, "element");
            return format!("{verb} {name}[{}], but {name} has {elements}", offset / length as i64);
        }
        let from = if offset == 0 { String::new() } else { format!(" at offset {offset}") };
        let preposition = match (offset, access) {
            (0, Access::Read) => "from",
            (0, Access::Write) => "to",
            _ => "of",
        };
        let start = format!("{verb} {}{from} {preposition} {name}", count(length, "byte"));
        if self.variable.is_empty() {
            start
        } else {
            format!("{start}, but {name} has {}", count(size, "byte"))
        }
    }
}

fn named(m: &Machine, name: &str, ty: TypeId, span: Span, unnamed: &str) -> Subject {
    let program = m.cx.program;
    let element = match program.ty(ty).kind {
        TypeKind::Array { element, .. } => Some(program.ty(element).size).filter(|&size| size > 0),
        _ => None,
    };
    let words =
        if name.is_empty() { format!("the {unnamed} is here") } else { format!("{name} is declared here") };
    let place = Some((span, words)).filter(|_| !program.files[span.file.index()].is_system);
    Subject { variable: name.to_owned(), noun: unnamed.to_owned(), element, place }
}

/// What messages call the object, and where it comes from.
pub fn describe(m: &Machine, id: ObjectId) -> (String, Option<(Span, String)>) {
    let subject = subject(m, Provenance::Object(id));
    (subject.name(m.object(id).size.u64()), subject.place)
}

pub(crate) fn subject(m: &Machine, provenance: Provenance) -> Subject {
    let program = m.cx.program;
    let of = |variable: &ir::Variable| named(m, &variable.name, variable.ty, variable.span, "temporary");
    if let Some(id) = provenance.member()
        && let Op::Assign { value: Rvalue::Narrow(_, member), .. } =
            &program.instr(m.cx.common.members.get(id.0).point).op
    {
        let own = of(&member.variable);
        let whole = provenance.object().filter(|_| member.variable.name.ends_with(']'));
        // A row has no declaration of its own.
        return whole
            .map_or(own.clone(), |id| Subject { place: subject(m, Provenance::Object(id)).place, ..own });
    }
    let Some(object) = provenance.object().map(|id| m.state.memory.object(id)) else {
        return Subject { variable: "memory".to_owned(), ..Subject::default() };
    };
    let instr = object.made.map(|point| program.instr(point));
    let body = object.made.and_then(|point| program.function(point.function).body());
    let noun = match (object.name, instr.map(|instr| &instr.op), body) {
        (Name::Global(id), ..) => {
            let global = program.global(id);
            return named(m, &global.name, global.ty, global.span, "literal");
        }
        (Name::Slot { slot, .. }, _, Some(body)) => return of(&body.slots[slot.index()].variable),
        (Name::Alloca { .. }, Some(Op::Alloca { array: Some(array), .. }), _) => return of(array),
        (Name::Alloca { .. }, ..) => "stack block",
        (Name::Heap(_), ..) => "heap block",
        _ => "buffer",
    };
    let place = instr.map(|instr| (instr.span, format!("the {noun} is allocated here")));
    Subject {
        variable: object.label.as_deref().unwrap_or_default().to_owned(),
        noun: noun.to_owned(),
        element: None,
        place,
    }
}

/// The scalar variables that a site or a model has set. Where there are many, those declared last are kept.
pub(super) fn variables(m: &Machine, frame: &Frame) -> Vec<(String, String)> {
    let Some(body) = m.cx.program.function(frame.function).body() else { return Vec::new() };
    let in_registers = body.regs.iter().zip(&frame.regs).filter(|(_, register)| register.value.uninit == 0);
    let in_registers =
        in_registers.filter_map(|(reg, register)| Some((reg.variable.as_deref()?, register.value)));
    let in_memory = body.slots.iter().zip(&frame.slots);
    let in_memory =
        in_memory.filter_map(|(slot, &id)| Some((&slot.variable, number_in(m, &slot.variable, id?)?)));
    let mut all: Vec<_> =
        in_registers.chain(in_memory).filter(|(variable, _)| !variable.name.is_empty()).collect();
    all.sort_by_key(|(variable, _)| variable.span);
    let shown = all.split_off(all.len().saturating_sub(SHOWN_VARIABLES));
    shown.into_iter().map(|(variable, value)| (variable.name.clone(), show(m, variable.ty, value))).collect()
}

/// The value of a number whose address is taken, as for `scanf`.
fn number_in(m: &Machine, variable: &ir::Variable, id: ObjectId) -> Option<Value> {
    let (ty, object) = (m.cx.program.ty(variable.ty), m.state.memory.object(id));
    let is_number =
        matches!(ty.kind, TypeKind::Int { .. } | TypeKind::Enum { .. } | TypeKind::Bool | TypeKind::Float);
    let cells = (is_number && ty.size <= 8 && object.death.is_none()).then(|| object.cells(0, ty.size))?;
    let bits = cells.iter().rev().fold(0, |bits, cell| bits << 8 | u128::from(cell.byte));
    let is_set = cells.iter().all(|cell| cell.uninit == 0 && cell.trust != Trust::Unknown);
    is_set.then(|| Value::new(bits, 8 * ty.size as u32))
}

fn show(m: &Machine, ty: TypeId, value: Value) -> String {
    match (&m.cx.program.ty(ty).kind, value.provenance.object()) {
        (TypeKind::Pointer(_), Some(id)) => {
            let object = m.state.memory.object(id);
            let name = subject(m, Provenance::Object(id)).name(object.size.u64());
            format!("byte {} of {name}", value.u64().wrapping_sub(object.base) as i64)
        }
        (TypeKind::Pointer(_), None) if value.bits == 0 => "NULL".to_owned(),
        (TypeKind::Float, _) if value.width == 32 => f32::from_bits(value.bits as u32).to_string(),
        (TypeKind::Float, _) if value.width == 64 => f64::from_bits(value.u64()).to_string(),
        (TypeKind::Pointer(_) | TypeKind::Float, _) => format!("{:#x}", value.bits),
        (TypeKind::Int { signed: true } | TypeKind::Enum { .. }, _) => {
            solver::signed(value.bits, value.width).to_string()
        }
        _ => value.bits.to_string(),
    }
}
