//! The functions and the comments of a buffer, by a syntax tree that follows each edit.

use std::ops::{Range, RangeInclusive};

use tree_sitter::{InputEdit, Node, Parser, Point, Tree};

use crate::text::Text;

/// A larger buffer has no outline.
const MOST_BYTES: usize = 4 << 20;

pub struct Function {
    pub name: String,
    /// That of the name, and all of the definition's. They count from 0.
    pub line: u32,
    pub lines: RangeInclusive<u32>,
}

#[derive(Default)]
pub struct Outline {
    tree: Option<Tree>,
    pub functions: Vec<Function>,
}

fn point(text: &Text, offset: usize) -> Point {
    let (row, column) = text.place(offset);
    Point { row, column }
}

fn function(node: Node, text: &Text) -> Option<Function> {
    let mut name = node.child_by_field_name("declarator")?;
    while name.kind() != "identifier" {
        name = name.child_by_field_name("declarator").or_else(|| name.named_child(0))?;
    }
    let line = |offset| text.place(offset).0 as u32;
    Some(Function {
        name: text.as_str().get(name.byte_range())?.to_owned(),
        line: line(name.start_byte()),
        lines: line(node.start_byte())..=line(node.end_byte()),
    })
}

impl Outline {
    pub fn of(text: &Text) -> Outline {
        let mut outline = Outline::default();
        outline.parse(text);
        outline
    }

    /// The bytes in `replaced` of the old text have become those up to `end` in the new.
    pub fn edit(&mut self, (old, new): (&Text, &Text), replaced: Range<usize>, end: usize) {
        if let Some(tree) = &mut self.tree {
            tree.edit(&InputEdit {
                start_byte: replaced.start,
                old_end_byte: replaced.end,
                new_end_byte: end,
                start_position: point(old, replaced.start),
                old_end_position: point(old, replaced.end),
                new_end_position: point(new, end),
            });
        }
        self.parse(new);
    }

    fn parse(&mut self, text: &Text) {
        let mut parser = Parser::new();
        let is_ready =
            text.as_str().len() <= MOST_BYTES && parser.set_language(&tree_sitter_c::LANGUAGE.into()).is_ok();
        self.tree = is_ready.then(|| parser.parse(text.as_str(), self.tree.as_ref())).flatten();
        self.functions.clear();
        let mut pending = Vec::from_iter(self.tree.as_ref().map(Tree::root_node));
        while let Some(node) = pending.pop() {
            match node.kind() {
                "function_definition" => self.functions.extend(function(node, text)),
                "declaration" | "type_definition" => {}
                _ => pending.extend(node.named_children(&mut node.walk())),
            }
        }
        self.functions.sort_by_key(|function| function.line);
    }

    /// Whether a comment has begun before this byte, and goes on past it.
    pub fn is_in_comment(&self, offset: usize) -> bool {
        let node = self
            .tree
            .as_ref()
            .and_then(|tree| tree.root_node().descendant_for_byte_range(offset, offset + 1));
        node.is_some_and(|node| node.kind() == "comment" && node.start_byte() < offset)
    }
}
