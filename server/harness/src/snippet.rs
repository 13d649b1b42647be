//! One input as the few lines of C that a caller would write. A stub or a file is only named.

use ir::TypeId;
use rustc_hash::FxHashMap;

use crate::shape::{BlockId, Plan, Step};
use crate::spell;
use crate::types::Types;
use crate::values::{Filling, Invocation, Value};

struct Snippet<'a> {
    types: Types<'a>,
    lines: Vec<String>,
    /// The expression for the start of each block that has a variable.
    names: FxHashMap<BlockId, String>,
    /// The blocks that something else points into.
    shared: Vec<BlockId>,
}

impl Plan {
    pub fn snippet(&self, input: &instrument::Input) -> Vec<String> {
        let scenario = self.scenario(input);
        let mut snippet = Snippet {
            types: self.types(),
            lines: Vec::new(),
            names: FxHashMap::default(),
            shared: Vec::new(),
        };
        scenario.call.arguments.iter().for_each(|value| snippet.note_shared(value));
        for invocation in &scenario.set_up {
            let call = snippet.call(invocation);
            snippet.lines.push(format!("{call};"));
        }
        let call = snippet.call(&scenario.call);
        snippet.lines.push(match self.repeats {
            Some(success) => format!("while ({}) {{}}", success.condition(&call)),
            None => format!("{call};"),
        });
        snippet.lines
    }
}

impl Snippet<'_> {
    fn note_shared(&mut self, value: &Value) {
        match value {
            Value::Into(block, _) => self.shared.push(*block),
            Value::Items(_, items) | Value::Block(_, Filling::Items(items)) => {
                items.iter().for_each(|item| self.note_shared(item))
            }
            Value::Record(members) => members.iter().for_each(|(_, value)| self.note_shared(value)),
            Value::Handle(handle, _, calls) => {
                calls.iter().flat_map(|(_, call)| &call.arguments).for_each(|value| self.note_shared(value));
                self.shared.retain(|&block| block != handle.id);
            }
            _ => {}
        }
    }

    fn spelt(&self, ty: TypeId, name: &str) -> String {
        spell::declaration(self.types, ty, name).unwrap_or(format!("void *{name}"))
    }

    fn variable(&mut self, block: BlockId, wanted: &str) -> String {
        let is_taken =
            wanted.is_empty() || self.names.values().any(|name| name.trim_start_matches('&') == wanted);
        let name = if is_taken { format!("{wanted}_{}", block.0) } else { wanted.to_owned() };
        self.names.insert(block, name.clone());
        name
    }

    fn call(&mut self, invocation: &Invocation) -> String {
        let arguments = invocation.call.arguments.iter().zip(&invocation.arguments);
        let arguments: Vec<_> = arguments
            .map(|(slot, value)| match self.value(&slot.name, slot.ty, value) {
                list if self.types.is_record(slot.ty) && !matches!(value, Value::Result(_)) => {
                    format!("({}){list}", self.spelt(slot.ty, ""))
                }
                other => other,
            })
            .collect();
        format!("{}({})", invocation.call.function, arguments.join(", "))
    }

    fn list(&mut self, element: TypeId, items: &[Value]) -> String {
        let used = items
            .iter()
            .rposition(|item| !matches!(item, Value::Zero | Value::Number(0)))
            .map_or(0, |last| last + 1);
        let items: Vec<_> = items[..used].iter().map(|item| self.value("item", element, item)).collect();
        format!("{{{}}}", if items.is_empty() { "0".to_owned() } else { items.join(", ") })
    }

    fn value(&mut self, name: &str, ty: TypeId, value: &Value) -> String {
        match value {
            Value::Zero if self.types.pointee(ty).is_some() => "NULL".to_owned(),
            Value::Zero if self.types.is_number(ty) => "0".to_owned(),
            Value::Zero => "{0}".to_owned(),
            Value::Number(bits) => spell::number(self.types, ty, *bits),
            Value::Items(element, items) => self.list(*element, items),
            Value::Record(members) => {
                let set =
                    members.iter().filter(|(_, value)| !matches!(value, Value::Zero | Value::Number(0)));
                let set: Vec<_> = set
                    .map(|(slot, value)| {
                        format!(".{} = {}", slot.name, self.value(&slot.name, slot.ty, value))
                    })
                    .collect();
                format!("{{{}}}", if set.is_empty() { "0".to_owned() } else { set.join(", ") })
            }
            Value::Block(block, filling) => {
                let variable = self.shared.contains(&block.id).then(|| self.variable(block.id, name));
                let element = if self.types.is_void(block.element) {
                    "char".to_owned()
                } else {
                    self.spelt(block.element, "")
                };
                let made = match filling {
                    Filling::Bytes { bytes, is_text: true } if self.types.get(block.element).is_const => {
                        spell::string(bytes)
                    }
                    Filling::Bytes { bytes, is_text } => format!(
                        "({element}[{}]){{{}}}",
                        bytes.len() + usize::from(*is_text),
                        spell::string(bytes)
                    ),
                    Filling::Path(..) => "path".to_owned(),
                    Filling::Zeros(size) => format!("calloc({size}, 1)"),
                    Filling::Items(items) => {
                        format!("({element}[{}]){}", items.len(), self.list(block.element, items))
                    }
                };
                let Some(variable) = variable else { return made };
                self.lines.push(format!("{element} *{variable} = {made};"));
                variable
            }
            Value::Into(block, offset) => {
                let start = self.names.get(block).map_or("NULL", String::as_str);
                let unit = self.types.pointee(ty).map_or(1, |to| self.types.size(to).max(1));
                if *offset == 0 { start.to_owned() } else { format!("{start} + {}", offset / unit) }
            }
            Value::Receiver(block) => format!("&{}", self.names[block]),
            Value::Result(invocation) => self.call(invocation),
            Value::File(_) => "file".to_owned(),
            Value::Callback(_) => "stub".to_owned(),
            Value::Handle(handle, maker, calls) => {
                if let [(Step { gives_handle: true, .. }, only)] = &calls[..]
                    && !self.shared.contains(&handle.id)
                    && !self.names.is_empty()
                {
                    return self.call(only);
                }
                let assigns = |step: &Step| step.gives_handle || step.gives_object;
                let variable = self.variable(handle.id, name);
                let mut declaration =
                    Some(self.spelt(ty, &variable).replacen("const ", "", usize::from(calls.len() > 1)));
                if let Some(storage) = &maker.storage {
                    declaration = Some(self.spelt(storage.element, &variable).replacen("const ", "", 1));
                    self.names.insert(handle.id, format!("&{variable}"));
                }
                self.lines.extend(
                    declaration
                        .take_if(|_| !assigns(calls[0].0))
                        .map(|declared| format!("{declared} = {{0}};")),
                );
                for run in calls.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
                    let (call, rounds) = (self.call(&run[0].1), run.len());
                    let target = assigns(run[0].0)
                        .then(|| format!("{} = ", declaration.take().unwrap_or(variable.clone())));
                    let statement = format!("{}{call};", target.unwrap_or_default());
                    self.lines.push(if rounds > 1 {
                        format!("{statement} /* and so on, {rounds} times */")
                    } else {
                        statement
                    });
                }
                self.names[&handle.id].clone()
            }
        }
    }
}
