//! Rules on the order of calls on an object. Each compiles to an automaton over the functions that it names.

mod automaton;
mod call;
mod formula;
mod pattern;
mod tokens;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use automaton::{Automaton, State};
pub use call::{Key, When};
use formula::Formula;
use pattern::Pattern;
use serde::de::{self, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};

/// A pattern is compiled over bytes, one for each function.
const MAX_FUNCTIONS: usize = 256;

/// A `[[protocol]]` table. Each text is parsed as it is read, so that an error has the line of that text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    name: String,
    pattern: Option<Pattern>,
    always: Option<Formula>,
    at_exit: Option<Formula>,
    key: Option<Key>,
    #[serde(default)]
    keys: BTreeMap<String, Key>,
    #[serde(default)]
    when: BTreeMap<String, When>,
    cwe: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "Written")]
pub struct Rule {
    written: Written,
    /// The automaton's letters are positions here.
    pub functions: Vec<Function>,
    pub automaton: Arc<Automaton>,
    pub is_built_in: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub key: Key,
    /// A call counts only if its result passes this.
    pub when: Option<When>,
}

impl Rule {
    pub fn name(&self) -> &str {
        &self.written.name
    }

    pub fn cwe(&self) -> Option<u32> {
        self.written.cwe
    }

    /// Whether some function makes the objects. Then those that it was not seen to make are left alone.
    pub fn has_constructor(&self) -> bool {
        self.functions.iter().any(|function| function.key.makes())
    }
}

/// The user's rules, and the built-in ones whose names they have not taken.
pub fn with_built_in(own: &[Rule]) -> Vec<Rule> {
    static BUILT_IN: LazyLock<Vec<Rule>> = LazyLock::new(|| {
        let file: BTreeMap<String, Vec<Rule>> =
            toml::from_str(include_str!("built_in.toml")).expect("the built-in rules are well formed");
        file.into_values().flatten().map(|rule| Rule { is_built_in: true, ..rule }).collect()
    });
    let kept = BUILT_IN.iter().filter(|rule| own.iter().all(|other| other.name() != rule.name()));
    own.iter().chain(kept).cloned().collect()
}

impl From<Rule> for Written {
    fn from(rule: Rule) -> Written {
        rule.written
    }
}

/// The rule is compiled inside the visitor, where an error still gets the line of this rule's own table.
impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Rule, D::Error> {
        deserializer.deserialize_map(Table)
    }
}

struct Table;

impl<'de> de::Visitor<'de> for Table {
    type Value = Rule;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a `[[protocol]]` table")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Rule, A::Error> {
        let written = Written::deserialize(MapAccessDeserializer::new(table))?;
        let refuse = |cause| de::Error::custom(format!("protocol `{}`: {cause}", written.name));
        let (functions, automaton) = compile(&written).map_err(refuse)?;
        Ok(Rule { written, functions, automaton: Arc::new(automaton), is_built_in: false })
    }
}

fn compile(written: &Written) -> Result<(Vec<Function>, Automaton), String> {
    let formulas = || written.always.iter().chain(&written.at_exit);
    let mut names: Vec<String> = match (&written.pattern, formulas().next()) {
        (Some(pattern), None) => pattern.names.clone(),
        (None, Some(_)) => formulas().flat_map(Formula::names).chain(written.keys.keys()).cloned().collect(),
        (Some(_), Some(_)) => return Err("it has a `pattern` and a formula; make two rules of it".to_owned()),
        (None, None) => return Err("it needs a `pattern`, or a formula in `always` or `at-exit`".to_owned()),
    };
    if written.pattern.is_none() {
        names.sort();
        names.dedup();
    }
    if !(1..=MAX_FUNCTIONS).contains(&names.len()) {
        return Err(format!("it must name from 1 to {MAX_FUNCTIONS} functions, not {}", names.len()));
    }
    if let Some(stray) = written.keys.keys().chain(written.when.keys()).find(|name| !names.contains(name)) {
        return Err(format!("`{stray}` has an entry in `keys` or `when`, but the rule does not name it"));
    }
    let function = |name: &String| Function {
        name: name.clone(),
        key: written.keys.get(name).copied().or(written.key).unwrap_or(Key::Argument(0)),
        when: written.when.get(name).copied(),
    };
    let functions: Vec<Function> = names.iter().map(function).collect();
    let unkeyed = functions.iter().filter(|function| function.key == Key::None).count();
    if unkeyed != 0 && unkeyed != functions.len() {
        return Err("either all of its functions have the key \"none\", or none has".to_owned());
    }
    let automaton = match &written.pattern {
        Some(pattern) => pattern.compile()?,
        None => formula::compile(written.always.as_ref(), written.at_exit.as_ref(), &names)?,
    };
    Ok((functions, automaton))
}
