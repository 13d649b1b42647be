//! Runs tree-sitter on a respelled fragment, and reads its tree back against the tokens.

mod declaration;
mod expression;
mod statement;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::ast::{At, Declaration, Expr, Result, Stmt};
use super::lex::{Token, Tokens};
use super::spell::{Fragment, MAX_NESTING, Note};

pub struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    parser: tree_sitter::Parser,
    /// The names that stand after a unary `&`.
    addressed: FxHashSet<&'a str>,
    depth: u32,
}

struct Reader<'a, 'p> {
    parser: &'p mut Parser<'a>,
    fragment: &'p Fragment<'a>,
    notes: FxHashMap<usize, &'p Note<'a>>,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a Tokens<'a>) -> Parser<'a> {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar suits the library");
        Parser { tokens, parser, addressed: FxHashSet::default(), depth: 0 }
    }

    pub fn declarations(&mut self, fragment: &Fragment<'a>) -> Result<Vec<Declaration<'a>>> {
        self.read(fragment, |reader, root| {
            children(root).into_iter().map(|n| reader.declaration(n)).collect()
        })
    }

    /// A function's statements, and the names whose address it takes.
    pub fn body(&mut self, fragment: &Fragment<'a>) -> Result<(Vec<Stmt<'a>>, FxHashSet<&'a str>)> {
        self.addressed.clear();
        let statements = self.read(fragment, |reader, root| reader.block(reader.only_child(root)?))?;
        Ok((statements, std::mem::take(&mut self.addressed)))
    }

    fn operand(&mut self, fragment: &Fragment<'a>) -> Result<Expr<'a>> {
        self.read(fragment, |reader, root| reader.expression(reader.only_child(reader.only_child(root)?)?))
    }

    fn read<T>(
        &mut self,
        fragment: &Fragment<'a>,
        read: impl FnOnce(&mut Reader<'a, '_>, Node) -> Result<T>,
    ) -> Result<T> {
        let tree = self.parser.parse(&fragment.text, None).expect("the parser has a language");
        let notes = fragment.notes.iter().map(|(offset, note)| (*offset, note)).collect();
        let mut reader = Reader { parser: self, fragment, notes };
        let mut node = tree.root_node();
        if !node.has_error() {
            return read(&mut reader, node);
        }
        while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
            node = child;
        }
        reader.unknown(node)
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

impl<'a> Reader<'a, '_> {
    fn at(&self, node: Node) -> At {
        let origins = &self.fragment.origins;
        let origin = |byte: usize| origins[byte.min(origins.len() - 1)];
        let first = origin(node.start_byte());
        At { first, last: origin(node.end_byte().saturating_sub(1)).max(first) }
    }

    fn token(&self, node: Node) -> Token<'a> {
        self.parser.tokens.get(self.at(node).first)
    }

    fn unknown<T>(&self, node: Node) -> Result<T> {
        self.at(node).unsupported("syntax that Breachpoint does not know")
    }

    fn field<'t>(&self, node: Node<'t>, name: &str) -> Result<Node<'t>> {
        node.child_by_field_name(name).map_or_else(|| self.unknown(node), Ok)
    }

    fn only_child<'t>(&self, node: Node<'t>) -> Result<Node<'t>> {
        node.named_child(0).map_or_else(|| self.unknown(node), Ok)
    }

    /// Bounds the depth of the tree, which chains of operators reach with no bracket.
    fn nested<T>(&mut self, node: Node, read: fn(&mut Self, Node) -> Result<T>) -> Result<T> {
        if self.parser.depth > 4 * MAX_NESTING {
            return self.at(node).unsupported("an expression that is nested too deeply");
        }
        self.parser.depth += 1;
        let result = read(self, node);
        self.parser.depth -= 1;
        result
    }
}
