//! SQLite must give each translated condition the truth that the evaluator gives it.

use breachpoint_rows::{Fields, Translator};
use fastrand::Rng;
use instrument::database::{Field, Part, Value};
use rusqlite::types::Value as Sql;
use solver::{Binary, Compare, Evaluator, Kind, Model, Numeral, NumeralPart, Term, Terms, ValueSet};

const BINARY: [Binary; 13] = {
    use Binary::*;
    [
        Add,
        Sub,
        Mul,
        UnsignedDiv,
        SignedDiv,
        UnsignedRem,
        SignedRem,
        And,
        Or,
        Xor,
        ShiftLeft,
        UnsignedShiftRight,
        SignedShiftRight,
    ]
};
const TEXT_BYTES: usize = 4;

fn number(rng: &mut Rng) -> i64 {
    let edge = [0, 1 << 7, 1 << 31, 1 << 32, i64::MIN, rng.i64(..)][rng.usize(..6)];
    edge.wrapping_add(rng.i64(-3..=3))
}

struct Constructor {
    rng: Rng,
    terms: Terms,
    leaves: Vec<Term>,
}

impl Constructor {
    fn term(&mut self, width: u32, depth: u32) -> Term {
        let (choice, is_signed) = (self.rng.u8(..if depth == 0 { 3 } else { 10 }), self.rng.bool());
        let inner = match choice {
            0 => return self.terms.constant(number(&mut self.rng) as u128, width),
            1 | 2 => self.leaves[self.rng.usize(..self.leaves.len())],
            3 => {
                let (condition, a, b) =
                    (self.condition(depth - 1), self.term(width, depth - 1), self.term(width, depth - 1));
                self.terms.ite(condition, a, b)
            }
            4 => {
                let (high, low) = (self.term(8, depth - 1), self.term(32, depth - 1));
                let joined = self.terms.concat(high, low);
                self.terms.extract(joined, self.rng.u32(..8), 30)
            }
            _ => {
                let own = [8, 32, 64][self.rng.usize(..3)];
                let (a, b) = (self.term(own, depth - 1), self.term(own, depth - 1));
                self.terms.binary(BINARY[self.rng.usize(..BINARY.len())], a, b)
            }
        };
        self.terms.resize(inner, width, is_signed)
    }

    fn condition(&mut self, depth: u32) -> Term {
        let width = [8, 32, 64][self.rng.usize(..3)];
        let (a, b) = (self.term(width, depth), self.term(width, depth));
        let condition = match self.rng.usize(..5) {
            3 => self.terms.overflows(BINARY[self.rng.usize(..3)], self.rng.bool(), a, b),
            4 if depth > 0 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                self.terms.or(a, b)
            }
            op => {
                self.terms.compare([Compare::Equal, Compare::SignedLess, Compare::UnsignedLess][op % 3], a, b)
            }
        };
        self.terms.literal(condition, self.rng.bool())
    }
}

#[test]
fn sql_agrees_with_the_terms() {
    let (mut terms, mut fields, mut vars) = (Terms::default(), Fields::default(), Vec::new());
    let mut leaves: Vec<Term> = [(0, Part::Integer, 64, u64::MAX), (1, Part::Integer, 64, u64::MAX)]
        .into_iter()
        .chain([(2, Part::Length, 64, i32::MAX as u64), (2, Part::HasZeroByte, 1, 1), (2, Part::Code, 32, 5)])
        .chain((0..TEXT_BYTES).map(|at| (2, Part::Byte(at), 8, 255)))
        .zip(0..)
        .map(|((column, part, width, most), name)| {
            let term = terms.var(name, width, &ValueSet::between(0, most));
            let Kind::Var(var) = terms.kind(term) else { unreachable!() };
            fields.insert(var, (1, Field::Column(column, part)));
            vars.push(var);
            term
        })
        .collect();
    let text = &leaves[leaves.len() - TEXT_BYTES..];
    leaves.push(terms.numeral(Numeral { base: 10, is_signed: true }, NumeralPart::Value, text));
    let mut constructor = Constructor { rng: Rng::with_seed(1), terms, leaves };

    let (sqlite, others, mut translated) =
        (rusqlite::Connection::open_in_memory().unwrap(), Model::default(), 0);
    for _ in 0..4000 {
        let condition = constructor.condition(2);
        let mut translator = Translator::new(&constructor.terms, (&fields, 1), &others, 3, true);
        let Some(sql) = translator.condition(condition) else { continue };
        translated += 1;
        let mut statement =
            sqlite.prepare(&format!("SELECT {sql} FROM (SELECT ?1 AS c0, ?2 AS c1, ?3 AS c2)")).unwrap();
        for _ in 0..12 {
            let rng = &mut constructor.rng;
            let (a, b) = (number(rng), rng.bool().then(|| number(rng)));
            let bytes: Vec<u8> = (0..rng.usize(..6)).map(|_| b"\0 \x0b+-0179.ex"[rng.usize(..12)]).collect();
            let (code, bytes, third) = match rng.u8(..5) {
                0 => (5, Vec::new(), Sql::Null),
                1 => (1, (a % 1000).to_string().into_bytes(), Sql::Integer(a % 1000)),
                2 => (4, bytes.clone(), Sql::Blob(bytes)),
                _ => (3, bytes.clone(), Sql::Text(String::from_utf8(bytes).unwrap())),
            };
            let head = [a as u64, b.unwrap_or(0) as u64, bytes.len() as u64, bytes.contains(&0).into(), code];
            let values =
                head.into_iter().chain(bytes.iter().chain(&[0; TEXT_BYTES]).map(|&byte| byte.into()));
            let expected = Evaluator::default().holds(
                &constructor.terms,
                &vars.iter().copied().zip(values).collect(),
                condition,
            );
            let bound = translator.parameters.values().map(|value| match value {
                Value::Integer(number) => Sql::Integer(*number),
                Value::Blob(bytes) => Sql::Blob(bytes.clone()),
                other => panic!("no term here has the constant {other}"),
            });
            let all = [Sql::Integer(a), b.map_or(Sql::Null, Sql::Integer), third].into_iter().chain(bound);
            let all: Vec<Sql> = all.take(statement.parameter_count()).collect();
            let truth: Sql = statement.query_row(rusqlite::params_from_iter(&all), |row| row.get(0)).unwrap();
            assert_eq!(
                truth,
                Sql::Integer(expected.into()),
                "{}\n{sql}\n{all:?}",
                constructor.terms.show(condition)
            );
        }
    }
    assert!(translated > 2000, "only {translated} conditions have SQL");
}
