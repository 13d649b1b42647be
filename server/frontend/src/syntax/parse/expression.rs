//! Reads expressions.

use tree_sitter::Node;

use super::{Reader, children};
use crate::syntax::ast::*;
use crate::syntax::lex::Kind;

impl<'a> Reader<'a, '_> {
    pub(super) fn expression(&mut self, node: Node) -> Result<Expr<'a>> {
        self.nested(node, Self::unguarded_expression)
    }

    pub(super) fn optional(&mut self, node: Node, field: &str) -> Result<Option<Expr<'a>>> {
        node.child_by_field_name(field).map(|child| self.expression(child)).transpose()
    }

    pub(super) fn part(&mut self, node: Node, field: &str) -> Result<Box<Expr<'a>>> {
        self.expression(self.field(node, field)?).map(Box::new)
    }

    fn operator(&self, node: Node) -> Result<&'a str> {
        Ok(self.token(self.field(node, "operator")?).text)
    }

    fn typed(&mut self, node: Node) -> Result<Box<TypeName<'a>>> {
        self.type_name(self.field(node, "type")?).map(Box::new)
    }

    fn unguarded_expression(&mut self, node: Node) -> Result<Expr<'a>> {
        let (at, token) = (self.at(node), self.token(node));
        let kind = match node.kind() {
            "number_literal" => match token.kind {
                Kind::Number => ExprKind::Number(token.text),
                Kind::Character => ExprKind::Character,
                Kind::String => ExprKind::String,
                Kind::Punctuation => ExprKind::LabelAddress(self.parser.tokens.get(at.last).text),
                _ => ExprKind::Name(token.text),
            },
            "parenthesized_expression" => match self.only_child(node)? {
                block if block.kind() == "compound_statement" => ExprKind::Block(self.block(block)?),
                inner => return self.expression(inner),
            },
            "unary_expression" | "pointer_expression" | "update_expression" => {
                let operand = self.part(node, "argument")?;
                if let ("&", ExprKind::Name(name)) = (token.text, &operand.kind) {
                    self.parser.addressed.insert(name);
                }
                ExprKind::Prefix(token.text, operand)
            }
            "binary_expression" => {
                ExprKind::Binary(self.operator(node)?, self.part(node, "left")?, self.part(node, "right")?)
            }
            "comma_expression" => ExprKind::Binary(",", self.part(node, "left")?, self.part(node, "right")?),
            "assignment_expression" => {
                let operator = self.operator(node)?.trim_end_matches('=');
                ExprKind::Assign(operator, self.part(node, "left")?, self.part(node, "right")?)
            }
            "conditional_expression" => ExprKind::Conditional(
                self.part(node, "condition")?,
                self.optional(node, "consequence")?.map(Box::new),
                self.part(node, "alternative")?,
            ),
            "cast_expression" => ExprKind::Cast(self.typed(node)?, self.part(node, "value")?),
            "compound_literal_expression" => {
                ExprKind::Literal(self.typed(node)?, Box::new(self.initializer(self.field(node, "value")?)?))
            }
            "sizeof_expression" => match self.optional(node, "value")? {
                Some(operand) => ExprKind::Prefix(token.text, Box::new(operand)),
                None if matches!(token.text, "sizeof" | "_Alignof") => ExprKind::Prefix(
                    token.text,
                    Box::new(Expr { kind: ExprKind::Type(self.typed(node)?), at }),
                ),
                None => ExprKind::Type(self.typed(node)?),
            },
            "call_expression" => {
                let arguments = children(self.field(node, "arguments")?);
                let arguments =
                    arguments.into_iter().map(|node| self.expression(node)).collect::<Result<_>>()?;
                ExprKind::Call(self.part(node, "function")?, arguments)
            }
            "subscript_expression" => {
                ExprKind::Index(self.part(node, "argument")?, self.part(node, "index")?)
            }
            "field_expression" => match (self.operator(node)?, self.part(node, "argument")?) {
                (operator @ ("++" | "--"), operand) => ExprKind::Postfix(operator, operand),
                (operator, base) => ExprKind::Member {
                    base,
                    name: self.parser.tokens.get(at.last).text,
                    arrow: operator == "->",
                },
            },
            _ => return self.unknown(node),
        };
        Ok(Expr { kind, at })
    }
}
