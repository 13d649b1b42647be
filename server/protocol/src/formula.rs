//! Past-time temporal formulas over function names. A state is what the formulas must remember of the past.

use serde::{Deserialize, Serialize};

use crate::automaton::Automaton;
use crate::tokens::Tokens;

/// Operands are positions of earlier nodes.
#[derive(Clone, Debug, PartialEq)]
enum Node {
    Constant(bool),
    Call(String),
    Not(usize),
    And(usize, usize),
    Or(usize, usize),
    Previously(usize),
    Once(usize),
    Historically(usize),
    Since(usize, usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Formula {
    text: String,
    /// The last is the whole formula.
    nodes: Vec<Node>,
}

impl From<Formula> for String {
    fn from(formula: Formula) -> String {
        formula.text
    }
}

impl TryFrom<String> for Formula {
    type Error = String;

    fn try_from(text: String) -> Result<Formula, String> {
        let mut parser = Parser { tokens: Tokens::new(&text), nodes: Vec::new() };
        let parsed = parser.implication().and_then(|_| parser.tokens.finish());
        parsed.map_err(|cause| format!("malformed formula: {cause}"))?;
        Ok(Formula { nodes: parser.nodes, text })
    }
}

/// What each temporal node carries to the next call, and whether the formula holds now.
type Past = (Vec<bool>, bool);

impl Formula {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.nodes.iter().filter_map(|node| if let Node::Call(name) = node { Some(name) } else { None })
    }

    fn start(&self) -> Past {
        let carried: Vec<bool> =
            self.nodes.iter().map(|node| matches!(node, Node::Historically(_))).collect();
        let holds = self.step(&carried, None).1;
        (carried, holds)
    }

    /// With no `call`, the truth before any call.
    fn step(&self, before: &[bool], call: Option<&str>) -> Past {
        let (mut now, mut carried) = (Vec::<bool>::new(), Vec::new());
        for (node, &past) in self.nodes.iter().zip(before) {
            let holds = match *node {
                Node::Constant(holds) => holds,
                Node::Call(ref name) => Some(name.as_str()) == call,
                Node::Not(a) => !now[a],
                Node::And(a, b) => now[a] && now[b],
                Node::Or(a, b) => now[a] || now[b],
                _ if call.is_none() => past,
                Node::Previously(_) => past,
                Node::Once(a) => past || now[a],
                Node::Historically(a) => past && now[a],
                Node::Since(a, b) => now[b] || past && now[a],
            };
            now.push(holds);
            carried.push(match *node {
                Node::Previously(a) => now[a],
                Node::Once(_) | Node::Historically(_) | Node::Since(..) => holds,
                _ => false,
            });
        }
        (carried, now.last() == Some(&true))
    }
}

/// `always` must hold at each call, and `at_exit` at the last.
pub fn compile(
    always: Option<&Formula>,
    at_exit: Option<&Formula>,
    names: &[String],
) -> Result<Automaton, String> {
    let truth = Formula { text: String::new(), nodes: vec![Node::Constant(true)] };
    let (always, at_exit) = (always.unwrap_or(&truth), at_exit.unwrap_or(&truth));
    let step = |(invariant, (last, _)): &(Vec<bool>, Past), function: usize| {
        let call = Some(names[function].as_str());
        let (invariant, holds) = always.step(invariant, call);
        holds.then(|| (invariant, at_exit.step(last, call)))
    };
    Automaton::of((always.start().0, at_exit.start()), names.len(), step, |(_, (_, holds))| *holds)
}

struct Parser<'t> {
    tokens: Tokens<'t>,
    nodes: Vec<Node>,
}

type Parsed = Result<usize, String>;

impl Parser<'_> {
    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        self.tokens.descend()?;
        let inner = parse(self)?;
        self.tokens.ascend();
        Ok(inner)
    }

    fn implication(&mut self) -> Parsed {
        let premise = self.chain("||", Node::Or, |this| {
            this.chain("&&", Node::And, |this| this.chain("since", Node::Since, Self::unary))
        })?;
        if !self.tokens.eat("->")? {
            return Ok(premise);
        }
        let (unless, conclusion) = (self.add(Node::Not(premise)), self.nested(Self::implication)?);
        Ok(self.add(Node::Or(unless, conclusion)))
    }

    fn chain(
        &mut self,
        sign: &str,
        node: fn(usize, usize) -> Node,
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut left = operand(self)?;
        while self.tokens.eat(sign)? {
            let right = operand(self)?;
            left = self.add(node(left, right));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let operator: fn(usize) -> Node = match self.tokens.peek() {
            "!" => Node::Not,
            "previously" => Node::Previously,
            "once" => Node::Once,
            "historically" => Node::Historically,
            _ => return self.atom(),
        };
        self.tokens.take()?;
        let operand = self.nested(Self::unary)?;
        Ok(self.add(operator(operand)))
    }

    fn atom(&mut self) -> Parsed {
        if self.tokens.eat("(")? {
            let inner = self.nested(Self::implication)?;
            self.tokens.expect(")")?;
            return Ok(inner);
        }
        if !self.tokens.is_at_name() || self.tokens.peek() == "since" {
            return Err(self.tokens.expected("a function's name, `!` or `(`"));
        }
        let node = match self.tokens.take()? {
            "true" => Node::Constant(true),
            "false" => Node::Constant(false),
            name => Node::Call(name.to_owned()),
        };
        Ok(self.add(node))
    }
}
