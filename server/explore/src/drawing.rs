//! The execution tree as Graphviz, with its interpolants and merge edges.

use std::fmt::Write;

use ir::Program;
use rustc_hash::FxHashMap;
use solver::Terms;
use symbolic::DecisionKind;

use crate::summary::Summary;
use crate::tree::{Kind, Node};

/// Later nodes are left out: Graphviz could not lay them out.
const MAX_NODES: usize = 3000;
const SHOWN_LITERALS: usize = 3;

#[derive(Default)]
pub struct Drawing {
    decisions: Vec<(u64, ir::Point, DecisionKind)>,
    interpolants: FxHashMap<u64, String>,
    merge_points: Vec<u64>,
    lines: Vec<String>,
}

/// How a side of a node ends.
#[derive(Clone, Copy)]
pub enum Leaf {
    Exit,
    Fault(&'static str),
    Infeasible,
    /// By the interpolant of this node.
    Merged(u64),
    Cut,
}

impl Drawing {
    fn edge(&mut self, parent: &Node, side: bool, to: &str) -> bool {
        let label = if let Kind::Decision { .. } = parent.kind { side.to_string() } else { String::new() };
        let has_room = self.lines.len() < MAX_NODES;
        if let Kind::Root { .. } = parent.kind {
            self.lines.push(format!("n{} [label=start, shape=plaintext]", parent.serial));
        }
        self.lines.extend(has_room.then(|| format!("n{} -> {to} [label=\"{label}\"]", parent.serial)));
        has_room
    }

    pub fn node(&mut self, parent: &Node, side: bool, node: &Node) {
        match (self.edge(parent, side, &format!("n{}", node.serial)), &node.kind) {
            (true, &Kind::Decision { point, kind, .. }) => self.decisions.push((node.serial, point, kind)),
            (true, _) => self.merge_points.push(node.serial),
            (false, _) => {}
        }
    }

    pub fn leaf(&mut self, parent: &Node, side: bool, leaf: Leaf) {
        let name = format!("end{}", self.lines.len());
        if !self.edge(parent, side, &name) {
            return;
        }
        let (label, colour) = match leaf {
            Leaf::Exit => ("exit", "black"),
            Leaf::Fault(kind) => (kind, "red"),
            Leaf::Infeasible => ("infeasible", "gray50"),
            Leaf::Merged(_) => ("merged", "blue"),
            Leaf::Cut => ("cut short", "orange"),
        };
        self.lines.push(format!("{name} [label=\"{label}\", shape=plaintext, fontcolor={colour}]"));
        if let Leaf::Merged(serial) = leaf {
            self.lines.push(format!("{name} -> n{serial} [style=dashed, color=blue, constraint=false]"));
        }
    }

    pub fn interpolant(&mut self, terms: &Terms, serial: u64, summary: &Summary) {
        let mut label = format!("interpolant on {} values", summary.reads.len());
        let mut shown: Vec<String> =
            summary.core_literals.iter().map(|core_literal| terms.show(core_literal.literal)).collect();
        shown.dedup();
        shown.iter().take(SHOWN_LITERALS).for_each(|core_literal| _ = write!(label, "\\n{core_literal}"));
        if shown.len() > SHOWN_LITERALS {
            _ = write!(label, "\\nand {} more", shown.len() - SHOWN_LITERALS);
        }
        self.interpolants.insert(serial, label);
    }

    pub fn finish(self, program: &Program) -> String {
        let mut text =
            "digraph tree {\n  node [fontname=sans, fontsize=10]; edge [fontname=sans, fontsize=9];\n"
                .to_owned();
        for (serial, point, kind) in self.decisions {
            let what = match kind {
                DecisionKind::Branch(_) => "branch",
                DecisionKind::Check(key) => key.check.kind(),
                DecisionKind::Case | DecisionKind::Split(_) => "case",
                DecisionKind::Capacity(_) => "capacity",
                DecisionKind::Assumption => "assumption",
            };
            _ = writeln!(text, "  n{serial} [label=\"{what}\\nline {}\"];", program.instr(point).span.line);
        }
        for serial in self.merge_points {
            _ = match self.interpolants.get(&serial) {
                Some(label) => writeln!(text, "  n{serial} [shape=box, color=blue, label=\"{label}\"];"),
                None => writeln!(text, "  n{serial} [shape=point];"),
            };
        }
        self.lines.iter().for_each(|line| _ = writeln!(text, "  {line};"));
        text + "}\n"
    }
}
