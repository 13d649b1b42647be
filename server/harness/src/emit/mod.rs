//! Writes a plan as a C function that takes its values from the input. [`crate::values`] reads them in the same order.

mod handles;
pub mod layout;

use std::fmt::Write;

use ir::harness::{Fit, Kind, stage};
use ir::{TypeId, TypeKind};

use crate::callback::{Callback, Returns};
use crate::conventions;
use crate::shape::{Block, Call, Contents, Count, EARLY_ANSWERS, PATH, Plan, REPEATS, Shape, Slot, in_order};
use crate::types::Types;

/// What every harness starts with. It is added to preprocessed text, and so has no directive or comment.
pub const PRELUDE: &str = concat!(include_str!("../prelude.h"), include_str!("../answers.h"));

/// The harness of this function.
pub fn entry_name(function: &str) -> String {
    format!("__bp_check_{}", ir::ascii_name(function))
}

/// What a test expects of a call, once a run has shown it.
pub enum Observation {
    /// A number at this C expression over `result` and the parameters.
    Number {
        parameter: Option<usize>,
        member: Option<String>,
        offset: u64,
        ty: TypeId,
    },
    IsNull,
    /// What the result, or else this parameter, points to.
    Text(Option<usize>),
}

struct Writer<'a> {
    types: Types<'a>,
    name: String,
    declarations: String,
    locals: String,
    code: String,
    variables: u32,
    is_unsure: bool,
}

impl Plan {
    /// The harness, to follow [`PRELUDE`]. With `observes` it reports the results that a test can expect.
    pub fn harness(&self, observes: bool) -> String {
        let (name, [declarations, code]) = (entry_name(self.function()), Default::default());
        let locals = "int bp_round = 0, bp_stage = 0;\n".to_owned();
        let mut writer = Writer {
            types: self.types(),
            name,
            declarations,
            locals,
            code,
            variables: 0,
            is_unsure: self.is_unsure,
        };
        self.callbacks.iter().enumerate().for_each(|(index, callback)| writer.callback(index, callback));
        // A witness keeps its harness, whose offsets hold only as long as the structs stay as they are.
        for record in self.call.arguments.iter().map(|slot| writer.types.target(slot.ty).unwrap_or(slot.ty)) {
            let ir::Type { name, size, .. } = writer.types.get(record);
            if writer.types.fields(record).is_some() && !name.is_empty() {
                put!(
                    writer.declarations,
                    "_Static_assert(sizeof({name}) == {size}, \"{name} has changed: check again\");"
                );
            }
        }
        for id in 1..=self.blocks {
            put!(writer.locals, "char *bp_b{id} = 0; unsigned long bp_n{id} = 0;");
        }
        if self.assumes() {
            put!(writer.code, "bp_keep(0);");
        }
        if self.has_early_answers() {
            put!(writer.locals, "signed char bp_answers[{EARLY_ANSWERS}];");
            put!(writer.code, "__bp_number(bp_answers, 1, {EARLY_ANSWERS}, 0); ");
            put!(writer.code, "bp_early = bp_ranks = bp_answers; bp_early_count = bp_ranked = 0;");
        }
        for call in &self.set_up {
            let arguments = writer.arguments(call);
            writer.call(call, &arguments);
        }
        for (global, offset, size) in &self.state {
            put!(writer.code, "__bp_doubt((char *)&{global} + {offset}, {size});");
        }
        if self.has_handles {
            put!(writer.code, "__bp_prepare({});", stage::PREPARING);
        }
        let arguments = writer.arguments(&self.call);
        if self.has_handles {
            let releases =
                conventions::is_remover(self.function()) || conventions::is_destructor(self.function());
            let known = [
                (self.is_unsure, stage::UNSURE),
                (self.takes_data(), stage::FED),
                (releases, stage::RELEASES),
            ];
            let known: u64 = known.into_iter().filter_map(|(holds, bit)| holds.then_some(bit)).sum();
            put!(writer.code, "__bp_prepare(bp_stage | {known});");
        }
        if self.has_early_answers() {
            put!(writer.code, "bp_early = 0;");
        }
        if self.repeats.is_some() {
            put!(writer.code, "for (bp_round = 1;; bp_round++) {{");
        }
        let result = writer.call(&self.call, &arguments);
        if let Some(success) = self.repeats {
            put!(writer.code, "if (bp_round == {REPEATS} || !({})) break;", success.condition(&result));
            for (slot, name) in self.call.arguments.iter().zip(&arguments).skip(1) {
                writer.value(&slot.shape, slot.ty, &format!("(char *)&{name}"));
            }
            put!(writer.code, "}}");
        }
        if observes {
            writer.observe(self, &result, &arguments);
        }
        let Writer { name, declarations, locals, code, .. } = writer;
        format!("{declarations}void {name}(void) {{\n{locals}{code}}}\n")
    }

    pub(crate) fn observations(&self) -> Vec<Observation> {
        let types = self.types();
        let numbers = |parameter, ty: TypeId| -> Vec<Observation> {
            if types.is_number(ty) {
                return vec![Observation::Number { parameter, member: None, offset: 0, ty }];
            }
            let fields =
                types.fields(ty).filter(|_| !types.is_union(ty) && !types.is_file(ty)).unwrap_or_default();
            let fields = fields.iter().filter(|field| types.is_number(field.ty) && field.bits.is_none());
            let of = |field: &ir::Field| Observation::Number {
                parameter,
                member: Some(field.name.clone()),
                offset: field.offset,
                ty: field.ty,
            };
            fields.map(of).collect()
        };
        let behind = |parameter, to| match to {
            _ if types.is_char(to) => vec![Observation::Text(parameter)],
            _ => numbers(parameter, to),
        };
        let mut all = match types.pointee(self.call.result) {
            Some(to) => [Observation::IsNull].into_iter().chain(behind(None, to)).collect(),
            None => numbers(None, self.call.result),
        };
        for (position, slot) in self.call.arguments.iter().enumerate() {
            let written = types.target(slot.ty).filter(|&to| !types.get(to).is_const);
            all.extend(written.into_iter().flat_map(|to| behind(Some(position), to)));
        }
        all
    }
}

impl Writer<'_> {
    /// A type that is passed as this one is, and that needs no declaration but a record's.
    fn plain(&self, ty: TypeId) -> String {
        let (own, sign) = (self.types.get(ty), if self.types.is_signed(ty) { "signed" } else { "unsigned" });
        match (&own.kind, own.size) {
            (TypeKind::Void, _) => "void".to_owned(),
            (TypeKind::Record { .. }, _) => own.name.clone(),
            (TypeKind::Float, size) => {
                ["float", "double", "long double"][size.ilog2() as usize - 2].to_owned()
            }
            _ if self.types.target(ty).is_some() => "void *".to_owned(),
            (_, size) => {
                format!("{sign} {}", ["char", "short", "int", "long", "__int128"][size.ilog2() as usize])
            }
        }
    }

    fn variable(&mut self, ty: &str) -> String {
        self.variables += 1;
        put!(self.locals, "{ty} bp_v{};", self.variables);
        format!("bp_v{}", self.variables)
    }

    /// One byte, modulo `count`.
    fn pick(&mut self, count: usize) -> String {
        let choice = self.variable("unsigned char");
        put!(self.code, "__bp_number(&{choice}, 1, 1, 0); {choice} %= {count};");
        choice
    }

    /// Writes code for each item, of which `choice` picks one.
    fn alternatives<T>(&mut self, choice: &str, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            let test =
                if index + 1 < items.len() { format!("if ({choice} == {index}) ") } else { String::new() };
            put!(self.code, "{}{test}{{", if index > 0 { "else " } else { "" });
            write(self, item);
            put!(self.code, "}}");
        }
    }

    fn callback(&mut self, index: usize, callback: &Callback) {
        let parameters =
            callback.parameters.iter().enumerate().map(|(at, &ty)| format!("{} p{at}", self.plain(ty)));
        let mut parameters: Vec<String> = parameters.collect();
        parameters.extend((callback.variadic && !parameters.is_empty()).then(|| "...".to_owned()));
        let (result, body) = (self.plain(callback.result), callback.body.join("\n"));
        let body = match &callback.returns {
            Returns::Nothing => body,
            Returns::Pointer(pointer) => format!("{body}\nreturn {pointer};"),
            Returns::Number => {
                let number = self.number("&bp_result", callback.result, Kind::Field);
                let within = |at| format!("__bp_assume(bp_result <= p{at});");
                let number = number + &callback.limit.map(within).unwrap_or_default();
                let early = callback.early_return(self.types);
                format!("{result} bp_result;\n{body}\n{early}\n{number}\nreturn bp_result;")
            }
        };
        put!(
            self.declarations,
            "static {result} {}_callback{index}({}) {{\n{body}\n}}",
            self.name,
            parameters.join(", ")
        );
    }

    fn number(&self, to: &str, ty: TypeId, kind: Kind) -> String {
        let value = format!("*({} *)({to})", self.plain(ty));
        let condition = match &self.types.get(ty).kind {
            TypeKind::Bool => format!("{value} <= 1"),
            TypeKind::Enum { values } if (1..=64).contains(&values.len()) => {
                values.iter().map(|each| format!("({value} == {each}L)")).collect::<Vec<_>>().join(" | ")
            }
            _ => String::new(),
        };
        let assumption = if condition.is_empty() { condition } else { format!(" __bp_assume({condition});") };
        format!("__bp_number({to}, {}, 1, {});{assumption}", self.types.size(ty), kind as u8)
    }

    fn arguments(&mut self, call: &Call) -> Vec<String> {
        let mut names = vec![String::new(); call.arguments.len()];
        for (position, slot) in in_order(&call.arguments) {
            let name = self.variable(&self.plain(slot.ty));
            put!(self.code, "__builtin_memset((void *)&{name}, 0, sizeof {name});");
            self.value(&slot.shape, slot.ty, &format!("(char *)&{name}"));
            names[position] = name;
        }
        names
    }

    /// Gives the variable that holds the result. It is static, so that what the result reaches is no leak.
    fn call(&mut self, call: &Call, arguments: &[String]) -> String {
        let (result, mut callee) = (self.plain(call.result), call.function.clone());
        if let Some(symbol) = &call.symbol {
            let types: Vec<String> = call.arguments.iter().map(|slot| self.plain(slot.ty)).collect();
            callee = format!("__bp_call_{symbol}");
            put!(self.declarations, "{result} {callee}({}) __asm__(\"{symbol}\");", types.join(", "));
        }
        let invocation = format!("({callee})({})", arguments.join(", "));
        if self.types.is_void(call.result) {
            put!(self.code, "{invocation};");
            return String::new();
        }
        let name = self.variable(&format!("static {result}"));
        match self.types.get(call.result).kind {
            TypeKind::Pointer(_) => put!(self.code, "{name} = bp_keep((void *){invocation});"),
            // It may have constant members.
            TypeKind::Record { .. } => {
                put!(
                    self.code,
                    "{{ {result} bp_copy = {invocation}; __builtin_memcpy((void *)&{name}, &bp_copy, sizeof {name}); }}"
                )
            }
            _ => put!(self.code, "{name} = {invocation};"),
        }
        name
    }

    fn member(&mut self, record: TypeId, slot: &Slot, start: &str) {
        let to = layout::member(self.types.get(record), slot, start);
        let Shape::Bits { first, width, from, kind } = slot.shape else {
            return self.value(&slot.shape, slot.ty, &to);
        };
        let (whole, first) =
            (self.variable(&self.plain(slot.ty)), layout::first_bit(self.types.get(record), slot, first));
        let number = self.number(&format!("&{whole}"), slot.ty, kind);
        put!(self.code, "{number} bp_set_bits({to}, {first}, {width}, {whole} >> {from});");
    }

    /// Fills in the object at `to`, which holds zeros.
    fn value(&mut self, shape: &Shape, ty: TypeId, to: &str) {
        let (pointer, number) = (
            format!("*(void **)({to})"),
            format!("*({} *)({to})", if self.types.is_number(ty) { self.plain(ty) } else { String::new() }),
        );
        match shape {
            Shape::Zero => {}
            Shape::Missing if self.types.pointee(ty).is_some() => put!(self.code, "__bp_doubt({to}, 8);"),
            Shape::Missing => {
                // An array of such records may be long, and each doubt is a decision.
                let is_small = (1..=8).contains(&self.types.size(ty)) && self.types.is_union(ty);
                if is_small && self.types.size(ty).is_power_of_two() {
                    put!(self.code, "__bp_doubt({to}, {});", self.types.size(ty));
                }
            }
            Shape::Constant(value) => put!(self.code, "{number} = {value}UL;"),
            Shape::Number(kind) => put!(self.code, "{}", self.number(to, ty, *kind)),
            Shape::Bits { .. } => unreachable!("only a member has this shape"),
            Shape::Between(least, most) => {
                let within =
                    format!("__bp_assume(((long){number} >= {least}L) & ((long){number} <= {most}L));");
                put!(self.code, "{} {within}", self.number(to, ty, Kind::Data))
            }
            Shape::Round => put!(self.code, "{number} = bp_round;"),
            Shape::Receiver(block) => put!(self.code, "{pointer} = &bp_b{};", block.0),
            Shape::Result(call) => {
                let arguments = self.arguments(call);
                let result = self.call(call, &arguments);
                match self.types.target(ty) {
                    _ if self.types.is_record(ty) => {
                        put!(self.code, "__builtin_memcpy({to}, (void *)&{result}, sizeof {result});")
                    }
                    None => put!(self.code, "{number} = {result};"),
                    Some(_) => put!(self.code, "if (!{result}) return; {pointer} = {result};"),
                }
            }
            Shape::Array { element, count, kind } => {
                put!(self.code, "__bp_number({to}, {}, {count}, {});", self.types.size(*element), *kind as u8)
            }
            Shape::Items { element, items } => {
                for (index, item) in items.iter().enumerate() {
                    self.value(
                        item,
                        *element,
                        &format!("{to} + {index} * {}", layout::size(self.types.get(*element))),
                    );
                }
            }
            Shape::Record(slots) => {
                in_order(slots).for_each(|(_, slot)| self.member(ty, slot, to));
            }
            Shape::Choice(shapes) => {
                let choice = self.pick(shapes.len());
                self.alternatives(&choice, shapes, |this, shape| this.value(shape, ty, to));
                if matches!(shape.first(), Shape::Handle(_)) {
                    put!(self.code, "if (!{pointer}) bp_stage |= {};", stage::GUESSED);
                }
            }
            Shape::Block(block) => {
                self.block(block);
                put!(self.code, "{pointer} = bp_b{};", block.id.0);
            }
            Shape::Same { block, fit } => {
                let block = format!("bp_b{}", block.0);
                put!(
                    self.code,
                    "if (!{block}) __bp_assume(0); {pointer} = {block}; __bp_mark({block}, {}, \"\");",
                    *fit as u8
                )
            }
            Shape::LengthOf(block) => put!(self.code, "{number} = bp_n{};", block.0),
            Shape::Within(block) => {
                let within = format!("__bp_assume((unsigned long){number} <= bp_n{});", block.0);
                put!(self.code, "{} {within}", self.number(to, ty, Kind::Field))
            }
            Shape::Inside(block) => {
                let offset = self.pick(256);
                put!(self.code, "__bp_assume({offset} <= bp_n{0}); {pointer} = bp_b{0} + {offset};", block.0)
            }
            Shape::EndOf { block, unit } => {
                put!(self.code, "{pointer} = bp_b{0} + bp_n{0} * {unit};", block.0)
            }
            Shape::File { writes } => {
                let (name, mode) = if *writes {
                    ("/dev/null".to_owned(), "w")
                } else {
                    (format!("{PATH}-{}", self.code.len()), "r")
                };
                put!(self.code, "{pointer} = fopen(\"{name}\", \"{mode}\"); if (!{pointer}) __bp_assume(0);")
            }
            Shape::Callback(index) => put!(self.code, "{pointer} = (void *){}_callback{index};", self.name),
            Shape::Handle(handle) => {
                self.handle(handle);
                put!(self.code, "{pointer} = bp_b{};", handle.id.0);
            }
        }
    }

    /// A count that is not fixed is two bytes, counted from its least.
    fn count(&mut self, Count { least, most }: Count, length: &str) {
        if least == most {
            return put!(self.code, "{length} = {least};");
        }
        let count = self.variable("unsigned short");
        put!(self.code, "__bp_number(&{count}, 2, 1, 0); __bp_assume({count} <= {});", most - least);
        put!(self.code, "{length} = {count} + {least}UL;");
    }

    fn block(&mut self, block: &Block) {
        let (start, length) = (format!("bp_b{}", block.id.0), format!("bp_n{}", block.id.0));
        let (unit, size) =
            (self.types.size(block.element).max(1), layout::size(self.types.get(block.element)));
        match &block.contents {
            &Contents::Bytes { source, is_text, count: Count { least, most } } => {
                let size = self.variable("unsigned long");
                put!(
                    self.code,
                    "{start} = __bp_bytes({source}, {}, &{size}); {length} = {size};",
                    u8::from(is_text)
                );
                if most < i32::MAX as u64 {
                    put!(self.code, "__bp_assume({length} <= {most});");
                }
                if least > 0 {
                    put!(self.code, "__bp_assume({length} >= {least});");
                }
            }
            Contents::Literal(text) => {
                put!(self.code, "{start} = __builtin_strdup({});", crate::spell::string(text))
            }
            Contents::Numeral => {
                put!(self.code, "{start} = __builtin_calloc(3, 1); {length} = 2;");
                put!(self.code, "{start}[0] = '0' + bp_round / 10; {start}[1] = '0' + bp_round % 10;")
            }
            Contents::Path(name) => put!(self.code, "{start} = __builtin_strdup(\"{name}\");"),
            &Contents::Numbers { count, kind } => {
                self.count(count, &length);
                put!(self.code, "{start} = __bp_numbers({length}, {unit}, {}, {});", count.most, kind as u8);
            }
            &Contents::Zeros(count) => {
                self.count(count, &length);
                put!(self.code, "{start} = __builtin_calloc({length}, 1);");
            }
            Contents::Items { count, .. } => {
                self.count(*count, &length);
                put!(self.code, "{start} = __builtin_calloc({length}, {size});");
            }
        }
        let fit = if block.fit == Fit::Exact && unit > 1 { Fit::Counted } else { block.fit };
        put!(
            self.code,
            "__bp_mark({start}, {}, {});",
            layout::fit(self.types.get(block.element), fit),
            crate::spell::string(block.name.as_bytes())
        );
        let Contents::Items { count, items } = &block.contents else { return };
        for (index, item) in items.iter().enumerate().filter(|(_, item)| !matches!(item, Shape::Zero)) {
            put!(
                self.code,
                "{}{{",
                if count.is_fixed() { String::new() } else { format!("if ({length} > {index}) ") }
            );
            self.value(item, block.element, &format!("{start} + {index} * {size}"));
            put!(self.code, "}}");
        }
    }

    /// The first observation only says that the call has returned.
    fn observe(&mut self, plan: &Plan, result: &str, arguments: &[String]) {
        put!(self.code, "__bp_observe(0, 0);");
        let own = if self.types.pointee(plan.call.result).is_some() {
            result.to_owned()
        } else {
            format!("&{result}")
        };
        let start = |parameter: Option<usize>| parameter.map_or(own.clone(), |at| arguments[at].clone());
        for observation in plan.observations() {
            match observation {
                Observation::Number { parameter, offset, ty, .. } => {
                    put!(
                        self.code,
                        "__bp_observe((char *){} + {offset}, {});",
                        start(parameter),
                        self.types.size(ty)
                    )
                }
                Observation::Text(parameter) => put!(self.code, "__bp_observe({}, 0);", start(parameter)),
                Observation::IsNull => {
                    let flag = self.variable("char");
                    put!(self.code, "{flag} = !{result}; __bp_observe(&{flag}, 1);")
                }
            }
        }
    }
}
