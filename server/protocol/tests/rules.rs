//! Refusals, and seeded random rules against their plain meaning.
//!
//! `BREACHPOINT_FUZZ_SECONDS` keeps the random test going for that long, and `BREACHPOINT_FUZZ_SEED` is its first seed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use breachpoint_protocol::{Automaton, Rule, with_built_in};
use fastrand::Rng;

const NAMES: [&str; 3] = ["open", "read_2", "_close"];
const CASES: u64 = 1500;

fn parse(file: &str) -> Result<Rule, String> {
    let file: BTreeMap<String, Vec<Rule>> = toml::from_str(file).map_err(|error| error.to_string())?;
    file.into_values().flatten().next_back().ok_or("there is no rule".to_owned())
}

fn rule(body: &str) -> Result<Rule, String> {
    parse(&format!("[[protocol]]\nname = 'first'\npattern = 'a'\n[[protocol]]\nname = 'p'\n{body}\n"))
}

#[test]
fn a_malformed_rule_is_refused_with_its_line_and_cause() {
    let deep = format!("pattern = '{}a{}'", "(".repeat(60), ")".repeat(60));
    let wide = format!("pattern = '{}'", (0..300).map(|n| format!("f{n} ")).collect::<String>());
    let cases = [
        ("pattern = 'open (read'", 6, "expected `)` at the end"),
        ("pattern = 'open | * close'", 6, "at character 8, but found `*`"),
        ("pattern = ''", 6, "expected a function's name"),
        ("pattern = 'a{3,2}'", 6, "a count from 3"),
        (&deep, 6, "nests more than"),
        ("always = 'a -> since b'", 6, "found `since`"),
        ("always = 'a b'", 6, "expected an operator"),
        ("pattern = 'a'\nkey = 0", 7, "`0` is no key"),
        ("pattern = 'a'\nkeys = { a = 'result' }", 7, "`result` is no key"),
        ("pattern = 'a'\nwhen = { a = 'ok' }", 7, "`ok` is no test"),
        ("patern = 'a'", 6, "unknown field `patern`"),
        ("", 4, "protocol `p`: it needs a `pattern`"),
        ("pattern = 'a'\nalways = 'a'", 4, "a `pattern` and a formula"),
        ("pattern = 'a'\nkeys = { b = 1 }", 4, "`b` has an entry"),
        ("pattern = 'a b'\nkeys = { b = 'none' }", 4, "either all"),
        ("at-exit = 'a && b'", 4, "no order of calls obeys it"),
        ("pattern = '(a | b)* a .{20}'", 4, "more than 1000 states"),
        (&wide, 4, "not 300"),
    ];
    for (body, line, cause) in cases {
        let error = rule(body).expect_err(body);
        assert!(error.contains(&format!("line {line},")) && error.contains(cause), "{body}: {error}");
    }
}

#[test]
fn equal_rules_have_equal_automata() {
    let states = |body| rule(body).unwrap().automaton.states();
    assert_eq!(states("pattern = 'open (read | write)* close'"), 3);
    assert_eq!(states("pattern = '(a | a a | a a a)*'"), 1);
    assert_eq!(states("always = 'send -> !logout since login'"), 2);
}

#[test]
fn built_in_rules_owe_nothing_and_yield_their_names() {
    let all = with_built_in(&[]);
    assert_eq!(all.iter().map(Rule::name).collect::<Vec<_>>(), ["stream", "descriptor", "mutex"]);
    assert!(all.iter().all(|rule| rule.is_built_in && !rule.automaton.has_obligations()));
    let own = parse("[[protocol]]\nname = 'stream'\npattern = 'fopen fclose'").unwrap();
    assert_eq!(with_built_in(&[own]).iter().filter(|rule| rule.is_built_in).count(), 2);
}

enum Pattern {
    Name(&'static str),
    Any,
    Sequence(Box<[Pattern; 2]>),
    Choice(Box<[Pattern; 2]>),
    Repeat(Box<Pattern>, usize, Option<usize>),
}

impl Pattern {
    fn random(rng: &mut Rng, depth: u32) -> Pattern {
        let pair = |rng: &mut Rng| Box::new([(); 2].map(|()| Pattern::random(rng, depth - 1)));
        match rng.u8(..if depth == 0 { 5 } else { 20 }) {
            0 => Pattern::Any,
            1..5 => Pattern::Name(NAMES[rng.usize(..3)]),
            5..11 => Pattern::Sequence(pair(rng)),
            11..15 => Pattern::Choice(pair(rng)),
            _ => {
                let min = rng.usize(..3);
                let max = rng.bool().then(|| min + rng.usize(..3));
                Pattern::Repeat(Box::new(Pattern::random(rng, depth - 1)), min, max)
            }
        }
    }

    /// With parentheses only where an operator that binds as tightly as `least` needs them.
    fn show(&self, least: u8) -> String {
        let (binds, text) = match self {
            Pattern::Name(name) => (3, (*name).to_owned()),
            Pattern::Any => (3, ".".to_owned()),
            Pattern::Choice(pair) => (0, format!("{}|{}", pair[0].show(0), pair[1].show(0))),
            Pattern::Sequence(pair) => (1, format!("{} {}", pair[0].show(1), pair[1].show(1))),
            Pattern::Repeat(inner, min, max) => {
                let sign = match (min, max) {
                    (0, None) => "*".to_owned(),
                    (1, None) => "+".to_owned(),
                    (0, Some(1)) => "?".to_owned(),
                    (_, None) => format!("{{{min},}}"),
                    (_, Some(max)) if max == min => format!("{{{min}}}"),
                    (_, Some(max)) => format!("{{{min}, {max}}}"),
                };
                (2, inner.show(3) + &sign)
            }
        };
        if binds < least { format!("({text})") } else { text }
    }

    /// Where in `calls` a match may end, if it starts at one of `starts`.
    fn ends(&self, calls: &[&str], starts: BTreeSet<usize>) -> BTreeSet<usize> {
        let past = |fits: &dyn Fn(&&str) -> bool| {
            starts.iter().filter(|&&at| calls.get(at).is_some_and(fits)).map(|at| at + 1).collect()
        };
        match self {
            Pattern::Name(name) => past(&|call| call == name),
            Pattern::Any => past(&|_| true),
            Pattern::Sequence(pair) => pair[1].ends(calls, pair[0].ends(calls, starts)),
            Pattern::Choice(pair) => pair.iter().flat_map(|one| one.ends(calls, starts.clone())).collect(),
            Pattern::Repeat(inner, min, max) => {
                let rounds = std::iter::successors(Some(starts), |ends| {
                    (!ends.is_empty()).then(|| inner.ends(calls, ends.clone()))
                });
                rounds.take(max.unwrap_or(min + calls.len()) + 1).skip(*min).flatten().collect()
            }
        }
    }
}

enum Formula {
    Word(&'static str),
    Unary(&'static str, Box<Formula>),
    /// By position in `BINARY`, which is how tightly it binds.
    Binary(usize, Box<[Formula; 2]>),
}

const BINARY: [&str; 4] = ["->", "||", "&&", "since"];

impl Formula {
    fn random(rng: &mut Rng, depth: u32) -> Formula {
        match rng.u8(..if depth == 0 { 6 } else { 24 }) {
            0 => Formula::Word(["true", "false"][rng.usize(..2)]),
            1..6 => Formula::Word(NAMES[rng.usize(..3)]),
            6..14 => {
                let operator = ["!", "previously", "once", "historically"][rng.usize(..4)];
                Formula::Unary(operator, Box::new(Formula::random(rng, depth - 1)))
            }
            _ => Formula::Binary(rng.usize(..4), Box::new([(); 2].map(|()| Formula::random(rng, depth - 1)))),
        }
    }

    fn show(&self, least: usize) -> String {
        match self {
            Formula::Word(word) => (*word).to_owned(),
            Formula::Unary(operator, inner) => format!("{operator} {}", inner.show(4)),
            &Formula::Binary(binds, ref pair) => {
                let (left, right) = if binds == 0 { (1, 0) } else { (binds, binds + 1) };
                let text = format!("{} {} {}", pair[0].show(left), BINARY[binds], pair[1].show(right));
                if binds < least { format!("({text})") } else { text }
            }
        }
    }

    /// At the last of the calls.
    fn holds(&self, calls: &[&str]) -> bool {
        let (end, at) = (calls.len(), |formula: &Formula, end: usize| formula.holds(&calls[..end]));
        match self {
            Formula::Word(word) => *word == "true" || calls.last() == Some(word),
            Formula::Unary("!", inner) => !at(inner, end),
            Formula::Unary("previously", inner) => end > 1 && at(inner, end - 1),
            Formula::Unary("once", inner) => (1..=end).any(|end| at(inner, end)),
            Formula::Unary(_, inner) => (1..=end).all(|end| at(inner, end)),
            Formula::Binary(0, pair) => !at(&pair[0], end) || at(&pair[1], end),
            Formula::Binary(1, pair) => at(&pair[0], end) || at(&pair[1], end),
            Formula::Binary(2, pair) => at(&pair[0], end) && at(&pair[1], end),
            Formula::Binary(_, pair) => {
                (1..=end).any(|from| at(&pair[1], from) && (from + 1..=end).all(|end| at(&pair[0], end)))
            }
        }
    }
}

/// Compares the rule with `obeys` on random calls, most of which the automaton allows.
fn compare(rng: &mut Rng, body: &str, obeys: impl Fn(&[&str]) -> bool) -> bool {
    let rule = match rule(body) {
        Ok(rule) => rule,
        Err(error) if error.contains("no order of calls") => {
            for _ in 0..20 {
                let calls: Vec<&str> = (0..rng.usize(..6)).map(|_| NAMES[rng.usize(..3)]).collect();
                assert!(!obeys(&calls), "{body} is obeyed by {calls:?}");
            }
            return false;
        }
        Err(error) => {
            assert!(error.contains("1000 states") || error.contains("functions, not 0"), "{body}: {error}");
            return false;
        }
    };
    let automaton = &rule.automaton;
    for _ in 0..12 {
        let (mut calls, mut state) = (Vec::new(), Some(Automaton::START));
        for _ in 0..8 {
            assert_eq!(
                state.is_some_and(|state| automaton.accepts(state)),
                obeys(&calls),
                "{body} on {calls:?}"
            );
            let allowed =
                state.filter(|_| rng.u8(..5) > 0).and_then(|state| rng.choice(automaton.allowed(state)));
            let function = allowed.unwrap_or_else(|| rng.usize(..rule.functions.len()));
            calls.push(rule.functions[function].name.as_str());
            state = state.and_then(|state| automaton.next(state, function));
        }
        // Until a call is refused, the rule can still be met.
        let Some(mut state) = state else { continue };
        while !automaton.accepts(state) {
            let function = automaton.owed(state)[0];
            calls.push(&rule.functions[function].name);
            state = automaton.next(state, function).unwrap();
        }
        assert!(obeys(&calls), "{body} on {calls:?}");
    }
    true
}

/// Damaged text is refused with a line, or gives a rule that survives being written and read again.
fn damage(rng: &mut Rng, body: &str) {
    const PIECES: [&str; 26] = [
        "(",
        ")",
        "|",
        "*",
        "+",
        "?",
        "{",
        "}",
        ",",
        "999",
        "4294967296",
        "{99}",
        ".",
        "!",
        "->",
        "-",
        "&&",
        " since ",
        " once ",
        "é",
        "\u{2003}",
        "\0",
        "'",
        "\n",
        "\nkey = '*1'\n",
        "\nwhen = { open = '<= -1' }\n",
    ];
    let mut text: Vec<char> = body.chars().collect();
    for _ in 0..rng.usize(1..5) {
        let at = rng.usize(..=text.len());
        let end = (at + rng.usize(..3)).min(text.len());
        let times = if rng.u8(..50) == 0 { rng.usize(..3000) } else { rng.usize(..3) };
        text.splice(at..end, PIECES[rng.usize(..PIECES.len())].repeat(times).chars());
    }
    let text = String::from_iter(text);
    match rule(&text) {
        Err(error) => assert!(error.contains("line "), "{text}: {error}"),
        Ok(rule) => assert_eq!(toml::from_str::<Rule>(&toml::to_string(&rule).unwrap()).unwrap(), rule),
    }
}

#[test]
fn random_rules_mean_what_they_say() {
    let setting = |name| std::env::var(name).map_or(0, |text| text.parse::<u64>().expect(name));
    let end = Instant::now() + Duration::from_secs(setting("BREACHPOINT_FUZZ_SECONDS"));
    let first = setting("BREACHPOINT_FUZZ_SEED");
    let (mut cases, mut compared) = (0, 0);
    while cases < CASES || Instant::now() < end {
        let seed = first.wrapping_add(cases);
        let outcome = std::panic::catch_unwind(|| one_case(&mut Rng::with_seed(seed)));
        compared += outcome.unwrap_or_else(|_| panic!("BREACHPOINT_FUZZ_SEED={seed} fails"));
        cases += 1;
    }
    println!(
        "{cases} seeds from {first}: {compared} rules compared with their meaning, {} damaged",
        4 * cases
    );
    assert!(compared > cases);
}

fn one_case(rng: &mut Rng) -> u64 {
    let pattern = Pattern::random(rng, 4);
    let [always, at_exit] = [(); 2].map(|()| Formula::random(rng, 3));
    let keys = "keys = { open = 'return', read_2 = 2, _close = 'out 1' }";
    let bodies = [
        format!("pattern = '{}'", pattern.show(0)),
        format!("always = '{}'\nat-exit = '{}'\n{keys}", always.show(0), at_exit.show(0)),
    ];
    bodies.iter().chain(&bodies).for_each(|body| damage(rng, body));
    let matches = |calls: &[&str]| pattern.ends(calls, BTreeSet::from([0])).contains(&calls.len());
    let holds =
        |calls: &[&str]| (1..=calls.len()).all(|end| always.holds(&calls[..end])) && at_exit.holds(calls);
    u64::from(compare(rng, &bodies[0], matches)) + u64::from(compare(rng, &bodies[1], holds))
}
