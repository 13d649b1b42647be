//! Reads statements. The first token tells a statement from one whose shape it borrowed.

use tree_sitter::Node;

use super::{Reader, children};
use crate::syntax::ast::*;
use crate::syntax::machine::lies_in_memory;

impl<'a> Reader<'a, '_> {
    pub(super) fn block(&mut self, node: Node) -> Result<Vec<Stmt<'a>>> {
        children(node).into_iter().map(|node| self.statement(node)).collect()
    }

    fn child_statement(&mut self, node: Node, field: &str) -> Result<Box<Stmt<'a>>> {
        self.statement(self.field(node, field)?).map(Box::new)
    }

    fn last_statement(&mut self, node: Node) -> Result<Box<Stmt<'a>>> {
        self.statement(children(node).pop().map_or_else(|| self.unknown(node), Ok)?).map(Box::new)
    }

    fn statement(&mut self, node: Node) -> Result<Stmt<'a>> {
        let (at, first) = (self.at(node), self.token(node).text);
        let kind = match (node.kind(), first) {
            ("declaration", _) => StmtKind::Declaration(Box::new(self.declaration(node)?)),
            ("compound_statement", _) => StmtKind::Block(self.block(node)?),
            ("expression_statement" | "return_statement", _) => {
                match (first, node.named_child(0).map(|value| self.expression(value)).transpose()?) {
                    ("return", value) => StmtKind::Return(value),
                    ("asm", Some(Expr { kind: ExprKind::Call(_, operands), .. })) => {
                        for Expr { kind, at } in &operands {
                            let constraint = self.parser.tokens.bytes(at.first.saturating_sub(2));
                            if let (ExprKind::Name(name), true) = (kind, lies_in_memory(constraint)) {
                                self.parser.addressed.insert(name);
                            }
                        }
                        StmtKind::Asm(operands)
                    }
                    ("goto", Some(target)) => StmtKind::ComputedGoto(target),
                    (_, value) => value.map_or(StmtKind::Empty, StmtKind::Expr),
                }
            }
            ("if_statement", _) => StmtKind::If(
                *self.part(node, "condition")?,
                self.child_statement(node, "consequence")?,
                node.child_by_field_name("alternative")
                    .map(|clause| self.last_statement(clause))
                    .transpose()?,
            ),
            ("switch_statement", _) => {
                StmtKind::Switch(*self.part(node, "condition")?, self.child_statement(node, "body")?)
            }
            ("while_statement", "case") => match (*self.part(node, "condition")?, self.last_statement(node)?)
            {
                (Expr { kind: ExprKind::Binary(",", low, high), .. }, body) => {
                    StmtKind::Case(*low, Some(*high), body)
                }
                (value, body) => StmtKind::Case(value, None, body),
            },
            ("while_statement" | "do_statement" | "for_statement", _) => StmtKind::Loop(Box::new(Loop {
                start: node
                    .child_by_field_name("initializer")
                    .map(|start| self.loop_start(start))
                    .transpose()?,
                condition: self.optional(node, "condition")?,
                step: self.optional(node, "update")?,
                body: *self.child_statement(node, "body")?,
                tests_first: first != "do",
            })),
            ("labeled_statement", _) => StmtKind::Label(first, self.last_statement(node)?),
            ("goto_statement", _) => StmtKind::Goto(self.parser.tokens.get(at.first + 1).text),
            ("continue_statement", _) => StmtKind::Continue,
            ("break_statement", "__label__") => StmtKind::LocalLabels,
            ("break_statement", "_Static_assert") => StmtKind::Empty,
            ("break_statement", _) => StmtKind::Break,
            ("function_definition", _) => return at.unsupported(crate::NESTED_FUNCTION),
            _ => return self.unknown(node),
        };
        Ok(Stmt { kind, at })
    }

    fn loop_start(&mut self, node: Node) -> Result<Stmt<'a>> {
        if node.kind() == "declaration" {
            return self.statement(node);
        }
        Ok(Stmt { kind: StmtKind::Expr(self.expression(node)?), at: self.at(node) })
    }
}
