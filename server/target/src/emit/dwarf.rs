//! Describes a printed program's functions, variables, types and macros in DWARF 4, so that GDB shows it as its source.

use std::collections::BTreeSet;

use ir::{Body, Definition, FunctionId, Parameter, Point, Program, RegId, TypeId, TypeKind, Variable};
use rustc_hash::FxHashSet;

use super::Names;
use super::frame::Frame;
use super::place::Place;

/// What a build for the debugger has beside the program.
pub struct Debugging<'a> {
    pub entry: FunctionId,
    /// The run stops before this instruction, at the visit with this number.
    pub stop: (Point, u64),
    /// What the preprocessor lists for `-dM`.
    pub macros: &'a str,
}

/// The attributes, each with its form.
const NAME: [u8; 2] = [0x03, 0x08];
const TYPE: [u8; 2] = [0x49, 0x13];
const SIZE: [u8; 2] = [0x0b, 0x0f];
const LOW: [u8; 2] = [0x11, 0x01];
const HIGH: [u8; 2] = [0x12, 0x01];
const LOCATION: [u8; 2] = [0x02, 0x18];

#[derive(Clone, Copy)]
enum Entry {
    Unit = 1,
    Function,
    Parameter,
    Variable,
    Base,
    Void,
    Typedef,
    Pointer,
    Array,
    Length,
    Struct,
    Union,
    Member,
    BitField,
}

/// In the order of [`Entry`]: its tag, whether it has children, and its attributes.
const ABBREVIATIONS: [(u8, bool, &[[u8; 2]]); 14] = [
    (0x11, true, &[NAME, [0x13, 0x0b], LOW, HIGH, [0x10, 0x17], [0x43, 0x17]]),
    (0x2e, true, &[NAME, LOW, HIGH]),
    (0x05, false, &[NAME, TYPE, LOCATION]),
    (0x34, false, &[NAME, TYPE, LOCATION]),
    (0x24, false, &[NAME, SIZE, [0x3e, 0x0b]]),
    (0x3b, false, &[NAME]),
    (0x16, false, &[NAME, TYPE]),
    (0x0f, false, &[SIZE, TYPE]),
    (0x01, true, &[TYPE]),
    (0x21, false, &[[0x37, 0x0f]]),
    (0x13, true, &[NAME, SIZE]),
    (0x17, true, &[NAME, SIZE]),
    (0x0d, false, &[NAME, TYPE, [0x38, 0x0f]]),
    (0x0d, false, &[NAME, TYPE, [0x6b, 0x0f], [0x0d, 0x0f]]),
];

const C11: u8 = 0x1d;
const AT_ADDRESS: u8 = 0x03;
const FROM_FRAME_POINTER: u8 = 0x76;
/// Rounds down to a multiple of the constant that stands between them.
const ALIGNING: [u8; 2] = [0x11, 0x1a];

struct Writer<'a> {
    names: &'a Names,
    out: &'a mut String,
    program: &'a Program,
    named: FxHashSet<TypeId>,
    pending: Vec<TypeId>,
}

/// As the assembler reads a string.
pub fn text(text: &[u8]) -> String {
    let plain = |byte: &u8| (b' '..=b'~').contains(byte) && !b"\"\\".contains(byte);
    let bytes =
        text.iter().map(|byte| if plain(byte) { char::from(*byte).into() } else { format!("\\{byte:03o}") });
    format!("\"{}\"", bytes.collect::<Vec<String>>().concat())
}

/// The code must lie between the labels `.Lcode` and `.Lcode_end`.
pub fn describe(
    out: &mut String,
    (program, names): (&Program, &Names),
    debugging: &Debugging,
    frame_of: impl Fn(FunctionId, &Body) -> Frame,
) {
    put!(out, ".section .debug_line\n.Llines:\n.section .debug_abbrev\n.Labbreviations:");
    for (number, (tag, has_children, attributes)) in (1..).zip(ABBREVIATIONS) {
        put!(out, ".byte {number},{tag},{}", u8::from(has_children));
        attributes.iter().chain([&[0, 0]]).for_each(|[name, form]| put!(out, ".byte {name},{form}"));
    }
    let (file, unit) = {
        let function = program.function(debugging.stop.0.function);
        (function.span.file, function.unit)
    };
    put!(out, ".byte 0\n.section .debug_macinfo\n.Lmacros: .byte 3,0\n.uleb128 {}", file.0 + 1);
    for definition in debugging.macros.lines().filter_map(|line| line.strip_prefix("#define ")) {
        put!(out, ".byte 1,0\n.string {}", text(definition.as_bytes()));
    }
    put!(out, ".byte 4,0\n.section .debug_info\n.Lunit: .long .Lunit_end-.Lunit-4");
    put!(out, ".short 4\n.long .Labbreviations\n.byte 8,{}", Entry::Unit as u8);
    put!(out, ".string {}", text(program.files[file.index()].path.as_os_str().as_encoded_bytes()));
    put!(out, ".byte {C11}\n.quad .Lcode,.Lcode_end\n.long .Llines,.Lmacros");

    let mut writer = Writer { out, names, program, named: FxHashSet::default(), pending: Vec::new() };
    for (id, body) in program.bodies().filter(|(id, _)| program.function(*id).role != ir::Role::Generated) {
        writer.function(id, body, &frame_of(id, body));
    }
    // Of the static variables that share a name, that of the fault's own unit is seen.
    let (mut globals, mut seen) = (Vec::from_iter(program.globals.iter().enumerate()), BTreeSet::new());
    globals.sort_by_key(|(_, global)| global.unit != unit);
    for (index, global) in globals {
        let is_plain = matches!(global.definition, Definition::Lowered(_)) && !global.thread_local;
        if is_plain && !global.name.is_empty() && seen.insert(&global.name) {
            writer.start(Entry::Variable, &global.name);
            writer.refer(global.ty);
            put!(writer.out, ".byte 9,{AT_ADDRESS}\n.quad {}", names.global(index));
        }
    }
    // A macro may cast to any type that has a name.
    let mut names = BTreeSet::new();
    for (index, ty) in program.types.iter().enumerate() {
        let is_whole = !matches!(ty.kind, TypeKind::Record { fields: None, .. });
        if is_whole && !ty.name.is_empty() && names.insert(&ty.name) {
            writer.want(TypeId::new(index));
        }
    }
    while let Some(id) = writer.pending.pop() {
        writer.define(id);
    }
    put!(out, ".byte 0\n.Lunit_end:");
}

impl Writer<'_> {
    fn start(&mut self, entry: Entry, name: &str) {
        put!(self.out, ".byte {}\n.string {}", entry as u8, text(name.as_bytes()));
    }

    fn want(&mut self, id: TypeId) {
        self.pending.extend(self.named.insert(id).then_some(id));
    }

    fn refer(&mut self, id: TypeId) {
        self.want(id);
        put!(self.out, ".long .Lt{}-.Lunit", id.0);
    }

    fn local(&mut self, is_parameter: bool, variable: &Variable, offset: i64, align: u32) {
        self.start(if is_parameter { Entry::Parameter } else { Entry::Variable }, &variable.name);
        self.refer(variable.ty);
        put!(self.out, ".byte 2f-1f\n1: .byte {FROM_FRAME_POINTER}\n.sleb128 {offset}");
        if align > 16 {
            put!(self.out, ".byte {}\n.sleb128 -{align}\n.byte {}", ALIGNING[0], ALIGNING[1]);
        }
        put!(self.out, "2:");
    }

    fn function(&mut self, id: FunctionId, body: &Body, frame: &Frame) {
        self.start(Entry::Function, &self.program.function(id).name);
        put!(self.out, ".quad {0},.Le{0}", self.names.function(id));
        let mut locals = Vec::new();
        for (index, reg) in body.regs.iter().enumerate() {
            let own = RegId::new(index);
            if let (Some(variable), Some(Place::Frame(offset))) =
                (reg.variable.as_deref(), frame.home_if_any(own))
            {
                let is_own =
                    |parameter: &Parameter| matches!(*parameter, Parameter::Scalar(reg) if reg == own);
                locals.push((body.parameters.iter().any(is_own), variable, offset, 1));
            }
        }
        let slots = body.slots.iter().zip(&frame.slots);
        locals.extend(slots.map(|(slot, &offset)| (false, &slot.variable, offset, slot.align)));
        for (is_parameter, variable, offset, align) in locals {
            if !variable.name.is_empty() {
                self.local(is_parameter, variable, offset, align);
            }
        }
        put!(self.out, ".byte 0");
    }

    fn define(&mut self, id: TypeId) {
        let ty = self.program.ty(id);
        let tag = ["struct ", "union "].into_iter().find_map(|keyword| ty.name.strip_prefix(keyword));
        put!(self.out, ".Lt{}:", id.0);
        let is_derived =
            matches!(ty.kind, TypeKind::Pointer(_) | TypeKind::Array { .. } | TypeKind::Record { .. });
        if is_derived && tag.is_none() && !ty.name.is_empty() {
            self.start(Entry::Typedef, &ty.name);
            put!(self.out, ".long 1f-.Lunit\n1:");
        }
        let encoding = match ty.kind {
            TypeKind::Bool => 2,
            TypeKind::Float => 4,
            TypeKind::Int { signed } => (if signed { 5 } else { 7 }) + u8::from(ty.size == 1),
            TypeKind::Enum { ref values } => {
                if values.iter().any(|&value| value < 0) {
                    5
                } else {
                    7
                }
            }
            TypeKind::Void | TypeKind::Function { .. } | TypeKind::Other => {
                return self.start(Entry::Void, "void");
            }
            TypeKind::Pointer(to) => {
                put!(self.out, ".byte {}\n.uleb128 {}", Entry::Pointer as u8, ty.size);
                return self.refer(to);
            }
            TypeKind::Array { element, length } => {
                put!(self.out, ".byte {}", Entry::Array as u8);
                self.refer(element);
                return put!(
                    self.out,
                    ".byte {}\n.uleb128 {}\n.byte 0",
                    Entry::Length as u8,
                    length.unwrap_or(0)
                );
            }
            TypeKind::Record { is_union, ref fields } => {
                self.start(if is_union { Entry::Union } else { Entry::Struct }, tag.unwrap_or_default());
                put!(self.out, ".uleb128 {}", ty.size);
                fields.iter().flatten().for_each(|field| self.member(field));
                return put!(self.out, ".byte 0");
            }
        };
        self.start(Entry::Base, if ty.name.is_empty() { "enum" } else { &ty.name });
        put!(self.out, ".uleb128 {}\n.byte {encoding}", ty.size);
    }

    fn member(&mut self, field: &ir::Field) {
        self.start(if field.bits.is_some() { Entry::BitField } else { Entry::Member }, &field.name);
        self.refer(field.ty);
        match field.bits {
            Some((first, width)) => {
                put!(self.out, ".uleb128 {},{width}", 8 * field.offset + u64::from(first))
            }
            None => put!(self.out, ".uleb128 {}", field.offset),
        }
    }
}
