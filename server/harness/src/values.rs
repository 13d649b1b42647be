//! The arguments that a plan's harness makes from one input, and their description.

use instrument::{Input, Source};
use ir::TypeId;
use rustc_hash::FxHashMap;

use crate::shape::{
    Block, BlockId, Call, Contents, Count, EARLY_ANSWERS, Handle, Maker, Plan, REPEATS, Shape, Slot, Step,
    in_order,
};
use crate::spell;
use crate::types::Types;

/// How many elements a description shows.
const SHOWN: usize = 12;

pub enum Value<'p> {
    Zero,
    Number(u64),
    /// In place.
    Items(TypeId, Vec<Value<'p>>),
    Record(Vec<(&'p Slot, Value<'p>)>),
    Block(&'p Block, Filling<'p>),
    /// So many bytes into a block.
    Into(BlockId, u64),
    /// What there is to read in it, unless it is for writing.
    File(Option<Vec<u8>>),
    Callback(usize),
    Handle(&'p Handle, &'p Maker, Vec<(&'p Step, Invocation<'p>)>),
    Receiver(BlockId),
    Result(Invocation<'p>),
}

pub enum Filling<'p> {
    Bytes {
        bytes: Vec<u8>,
        is_text: bool,
    },
    /// The name of a file, and its contents if it exists.
    Path(&'p str, Option<Vec<u8>>),
    Zeros(u64),
    Items(Vec<Value<'p>>),
}

pub struct Invocation<'p> {
    pub call: &'p Call,
    pub arguments: Vec<Value<'p>>,
}

pub struct Scenario<'p> {
    /// What the stubs return while handles are made.
    pub early: Vec<u8>,
    pub set_up: Vec<Invocation<'p>>,
    pub call: Invocation<'p>,
    /// What the stubs return, one after another.
    pub rest: Vec<u8>,
}

struct Reader<'p, 'i> {
    types: Types<'p>,
    input: &'i Input,
    values: &'i [u8],
    files: u32,
    round: u64,
    lengths: FxHashMap<BlockId, u64>,
    names: FxHashMap<BlockId, &'p str>,
}

impl Plan {
    fn reader<'i>(&self, input: &'i Input) -> Reader<'_, 'i> {
        let values = input.get(&Source::Values).map_or(&[][..], Vec::as_slice);
        Reader {
            types: self.types(),
            input,
            values,
            files: 0,
            round: 0,
            lengths: FxHashMap::default(),
            names: FxHashMap::default(),
        }
    }

    pub(crate) fn scenario(&self, input: &Input) -> Scenario<'_> {
        self.reader(input).scenario(self)
    }

    /// What a finding on this input takes the caller to do, one line for each argument.
    pub fn assumptions(&self, input: &Input) -> Vec<String> {
        let mut reader = self.reader(input);
        let Scenario { set_up, call, .. } = reader.scenario(self);
        let mut lines: Vec<String> =
            set_up.iter().map(|call| format!("{} is called first", reader.call(call))).collect();
        let names: Vec<&str> = call.call.arguments.iter().map(|slot| &*slot.name).collect();
        let how_often = if self.repeats.is_some() { " again and again" } else { "" };
        lines.push(format!("{}({}) is called{how_often}", self.function(), names.join(", ")));
        let arguments = call.call.arguments.iter().zip(&call.arguments);
        lines.extend(
            arguments.map(|(slot, value)| format!("{} = {}", slot.name, reader.show(slot.ty, value))),
        );
        lines.extend(self.reasons.iter().cloned());
        lines
    }
}

impl<'p> Reader<'p, '_> {
    fn scenario(&mut self, plan: &'p Plan) -> Scenario<'p> {
        let early =
            (0..EARLY_ANSWERS).filter(|_| plan.has_early_answers()).map(|_| self.take(1) as u8).collect();
        let set_up = plan.set_up.iter().map(|call| self.invocation(call)).collect();
        let call = self.invocation(&plan.call);
        Scenario { early, set_up, call, rest: self.values.to_vec() }
    }

    fn take(&mut self, size: u64) -> u64 {
        let (own, rest) = self.values.split_at(self.values.len().min(size as usize));
        self.values = rest;
        own.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    fn rounds(&mut self) -> u32 {
        match self.take(1) as u32 {
            rounds @ ..=REPEATS => rounds,
            other => u32::from(other % 4 == 0),
        }
    }

    fn handle(&mut self, handle: &'p Handle) -> Value<'p> {
        fn among<T>(items: &[T], choice: u64) -> &T {
            &items[choice as usize % items.len()]
        }
        let maker = among(&handle.makers, if handle.makers.len() > 1 { self.take(1) } else { 0 });
        self.names.insert(handle.id, "it");
        let mut calls: Vec<_> = maker.calls.iter().map(|step| (step, self.invocation(&step.call))).collect();
        if let rounds @ 1.. = if handle.fillers.is_empty() { 0 } else { self.rounds() } {
            let filler = among(&handle.fillers, self.take(1));
            for round in 0..rounds {
                self.round = round.into();
                calls.push((filler, self.invocation(&filler.call)));
            }
        }
        for turn in &handle.turns {
            let Some(choice) = (self.take(1) % (turn.len() as u64 + 1)).checked_sub(1) else { break };
            let step = among(turn, choice);
            calls.push((step, self.invocation(&step.call)));
        }
        Value::Handle(handle, maker, calls)
    }

    fn slots(&mut self, slots: &'p [Slot]) -> Vec<Value<'p>> {
        let mut values: Vec<Value> = slots.iter().map(|_| Value::Zero).collect();
        in_order(slots).for_each(|(position, slot)| values[position] = self.value(&slot.shape, slot.ty));
        values
    }

    fn invocation(&mut self, call: &'p Call) -> Invocation<'p> {
        Invocation { call, arguments: self.slots(&call.arguments) }
    }

    fn numbers(&mut self, element: TypeId, count: u64) -> Vec<Value<'p>> {
        (0..count).map(|_| Value::Number(self.take(self.types.size(element).max(1)))).collect()
    }

    fn file(&mut self) -> Option<Vec<u8>> {
        self.files += 1;
        self.input.get(&Source::File(self.files - 1)).cloned()
    }

    fn value(&mut self, shape: &'p Shape, ty: TypeId) -> Value<'p> {
        let length = |block| self.lengths.get(block).copied().unwrap_or(0);
        match shape {
            Shape::Zero | Shape::Missing => Value::Zero,
            Shape::Constant(value) => {
                Value::Number(*value & u64::MAX >> (64 - 8 * self.types.size(ty).clamp(1, 8)))
            }
            Shape::Round => Value::Number(self.round),
            Shape::Receiver(block) => Value::Receiver(*block),
            Shape::Result(call) => Value::Result(self.invocation(call)),
            Shape::Number(_) | Shape::Between(..) | Shape::Within(_) => {
                Value::Number(self.take(self.types.size(ty)))
            }
            &Shape::Bits { width, from, .. } => {
                let (size, high) =
                    (self.types.size(ty), self.take(self.types.size(ty)) >> from << (64 - width));
                let bits = match self.types.is_signed(ty) {
                    true => (high as i64 >> (64 - width)) as u64,
                    false => high >> (64 - width),
                };
                Value::Number(bits & u64::MAX >> (64 - 8 * size))
            }
            &Shape::Array { element, count, .. } => Value::Items(element, self.numbers(element, count)),
            Shape::Items { element, items } => {
                Value::Items(*element, items.iter().map(|item| self.value(item, *element)).collect())
            }
            Shape::Record(slots) => {
                // C names the members of an anonymous struct or union as those of the one around it.
                let named = |(slot, value): (&'p Slot, _)| match value {
                    _ if !slot.name.is_empty() => vec![(slot, value)],
                    Value::Record(members) => members,
                    _ => Vec::new(),
                };
                Value::Record(slots.iter().zip(self.slots(slots)).flat_map(named).collect())
            }
            Shape::Choice(shapes) => {
                let choice = self.take(1) as usize % shapes.len();
                self.value(&shapes[choice], ty)
            }
            Shape::Block(block) => Value::Block(block, self.filling(block)),
            Shape::Same { block, .. } => Value::Into(*block, 0),
            Shape::LengthOf(block) => Value::Number(length(block)),
            Shape::Inside(block) => Value::Into(*block, self.take(1)),
            Shape::EndOf { block, unit } => Value::Into(*block, length(block) * unit),
            Shape::File { writes } => Value::File((!writes).then(|| self.file().unwrap_or_default())),
            Shape::Callback(index) => Value::Callback(*index),
            Shape::Handle(handle) => self.handle(handle),
        }
    }

    fn count(&mut self, block: &Block, count: Count) -> u64 {
        let count = if count.is_fixed() { count.least } else { (count.least + self.take(2)).min(count.most) };
        self.lengths.insert(block.id, count);
        count
    }

    fn filling(&mut self, block: &'p Block) -> Filling<'p> {
        self.names.insert(block.id, block.name.strip_prefix('*').unwrap_or(&block.name));
        match &block.contents {
            &Contents::Bytes { source, is_text, .. } => {
                let source = if source == 0 { Source::Stdin } else { Source::Argument(source) };
                let bytes = self.input.get(&source).into_iter().flatten().copied();
                let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0 || !is_text).collect();
                self.lengths.insert(block.id, bytes.len() as u64);
                Filling::Bytes { bytes, is_text }
            }
            Contents::Literal(text) => Filling::Bytes { bytes: text.clone(), is_text: true },
            Contents::Numeral => {
                self.lengths.insert(block.id, 2);
                Filling::Bytes { bytes: format!("{:02}", self.round).into_bytes(), is_text: true }
            }
            Contents::Path(name) => Filling::Path(name, self.file()),
            &Contents::Numbers { count: limits, .. } => {
                let count = self.count(block, limits);
                let mut numbers = self.numbers(block.element, limits.most);
                numbers.truncate(count as usize);
                if self.types.size(block.element) > 1 {
                    return Filling::Items(numbers);
                }
                let byte = |number: &Value| if let Value::Number(bits) = number { *bits as u8 } else { 0 };
                Filling::Bytes { bytes: numbers.iter().map(byte).collect(), is_text: false }
            }
            &Contents::Zeros(count) => Filling::Zeros(self.count(block, count)),
            Contents::Items { count, items } => {
                let count = self.count(block, *count) as usize;
                Filling::Items(items[..count].iter().map(|item| self.value(item, block.element)).collect())
            }
        }
    }

    fn call(&self, invocation: &Invocation) -> String {
        let arguments = invocation.call.arguments.iter().zip(&invocation.arguments);
        let arguments: Vec<String> = arguments.map(|(slot, value)| self.show(slot.ty, value)).collect();
        format!("{}({})", invocation.call.function, arguments.join(", "))
    }

    fn list(&self, element: TypeId, items: &[Value]) -> String {
        let mut shown: Vec<String> = items.iter().take(SHOWN).map(|item| self.show(element, item)).collect();
        shown.extend((items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN)));
        format!("{{{}}}", shown.join(", "))
    }

    fn show(&self, ty: TypeId, value: &Value) -> String {
        match value {
            Value::Zero if self.types.target(ty).is_some() => "NULL".to_owned(),
            Value::Zero if self.types.is_number(ty) => "0".to_owned(),
            Value::Zero => "{0}".to_owned(),
            Value::Number(bits) => spell::number(self.types, ty, *bits),
            Value::Items(element, items) => self.list(*element, items),
            Value::Record(members) => {
                let member = |(slot, value): &(&Slot, Value)| {
                    format!(".{} = {}", slot.name, self.show(slot.ty, value))
                };
                format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
            }
            Value::Block(_, Filling::Bytes { bytes, is_text: true }) => report::quote(bytes),
            Value::Block(_, Filling::Bytes { bytes, .. }) => {
                format!("{} (no terminator)", report::quote(bytes))
            }
            Value::Block(_, Filling::Path(name, None)) => format!("\"{name}\" (no such file)"),
            Value::Block(_, Filling::Path(_, Some(bytes))) | Value::File(Some(bytes)) => {
                format!("a file that holds {}", report::quote(bytes))
            }
            Value::Block(_, Filling::Zeros(size)) => {
                format!("a buffer of {}", report::text::count(*size, "byte"))
            }
            Value::Block(block, Filling::Items(_)) if block.is_blank() => "&{0}".to_owned(),
            Value::Block(block, Filling::Items(items)) if items.len() == 1 => {
                format!("&{}", self.show(block.element, &items[0]))
            }
            Value::Block(block, Filling::Items(items)) => self.list(block.element, items),
            Value::Into(block, 0) => self.names.get(block).copied().unwrap_or("it").to_owned(),
            Value::Into(block, offset) if self.lengths.get(block) != Some(offset) => {
                format!("{} + {offset}", self.names.get(block).copied().unwrap_or("it"))
            }
            Value::Into(block, _) => format!("the end of {}", self.names.get(block).copied().unwrap_or("it")),
            Value::File(None) => "a file open for writing".to_owned(),
            Value::Callback(_) => "a stub".to_owned(),
            Value::Receiver(_) => "&it".to_owned(),
            Value::Result(invocation) => self.call(invocation),
            Value::Handle(_, _, calls) => {
                let show = |run: &[(&Step, Invocation)]| match run {
                    [only] => self.call(&only.1),
                    _ => format!("{} and so on, {} times", self.call(&run[0].1), run.len()),
                };
                calls.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).map(show).collect::<Vec<_>>().join(", then ")
            }
        }
    }
}
