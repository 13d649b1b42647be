//! Reads declarations, declarators and initialisers.

use tree_sitter::Node;

use super::{Note, Reader, children};
use crate::syntax::ast::*;
use crate::syntax::lex::Kind;
use crate::syntax::spell;

impl<'a> Reader<'a, '_> {
    pub(super) fn declaration(&mut self, node: Node) -> Result<Declaration<'a>> {
        if !matches!(node.kind(), "declaration" | "field_declaration") {
            return self.unknown(node);
        }
        let specifiers = self.specifiers(self.field(node, "type")?)?;
        let mut declarators: Vec<Declarator> = Vec::new();
        for child in children(node).into_iter().skip(1) {
            match declarators.last_mut() {
                Some(last) if child.kind() == "bitfield_clause" => {
                    last.width = Some(self.expression(self.only_child(child)?)?);
                }
                _ => declarators.push(self.declarator(Some(child))?),
            }
        }
        Ok(Declaration { at: self.at(node), specifiers, declarators })
    }

    pub(super) fn type_name(&mut self, node: Node) -> Result<TypeName<'a>> {
        Ok(TypeName {
            specifiers: self.specifiers(self.field(node, "type")?)?,
            declarator: self.declarator(node.child_by_field_name("declarator"))?,
        })
    }

    fn specifiers(&mut self, node: Node) -> Result<Specifiers<'a>> {
        let Some(&Note::Specifiers(note)) = self.notes.get(&node.start_byte()) else {
            return self.unknown(node);
        };
        let members = match node.child_by_field_name("body").map(children) {
            None => None,
            Some(members) if node.kind() == "enum_specifier" => {
                let enumerator =
                    |node| Ok((self.word(self.field(node, "name")?), self.optional(node, "value")?));
                Some(Members::Enum(members.into_iter().map(enumerator).collect::<Result<_>>()?))
            }
            Some(members) => Some(Members::Record(
                members.into_iter().map(|n| self.declaration(n)).collect::<Result<_>>()?,
            )),
        };
        Ok(Specifiers {
            at: self.at(node),
            keywords: note.keywords.clone(),
            name: note.name,
            operand: note.operand.as_ref().map(|text| self.parser.operand(text)).transpose()?.map(Box::new),
            members,
            attributes: self.attributes(&note.attributes)?,
            type_attributes: self.attributes(&note.type_attributes)?,
        })
    }

    fn attributes(&mut self, attributes: &[spell::Attribute<'a>]) -> Result<Vec<Attribute<'a>>> {
        let read = |attribute: &spell::Attribute<'a>| {
            let argument = attribute.argument.as_ref().map(|text| self.parser.operand(text)).transpose()?;
            Ok(Attribute { name: attribute.name, argument })
        };
        attributes.iter().map(read).collect()
    }

    fn word(&self, node: Node) -> Word<'a> {
        Word { text: self.token(node).text, at: self.at(node) }
    }

    fn declarator(&mut self, mut next: Option<Node>) -> Result<Declarator<'a>> {
        let mut declarator = Declarator::default();
        if let Some(&Note::Declarator(attributes)) = next.and_then(|node| self.notes.get(&node.start_byte()))
        {
            declarator.attributes = self.attributes(attributes)?;
        }
        while let Some(node) = next {
            next = node.child_by_field_name("declarator");
            match node.kind().trim_start_matches("abstract_") {
                "identifier" | "field_identifier" => {
                    declarator.name = (self.token(node).kind == Kind::Word).then(|| self.word(node));
                }
                "init_declarator" => {
                    declarator.initializer = Some(self.initializer(self.field(node, "value")?)?)
                }
                "parenthesized_declarator" => next = node.named_child(0),
                "pointer_declarator" => declarator.steps.push(self.pointer(node)),
                "array_declarator" => declarator.steps.push(Step::Array(self.optional(node, "size")?)),
                "function_declarator" => {
                    declarator.steps.push(self.function(self.field(node, "parameters")?)?)
                }
                _ => return self.unknown(node),
            }
        }
        Ok(declarator)
    }

    fn pointer(&self, node: Node) -> Step<'a> {
        let after = self.parser.tokens.list.iter().skip(self.at(node).first as usize + 1);
        let has =
            |word| after.clone().take_while(|token| token.kind == Kind::Keyword).any(|t| t.text == word);
        Step::Pointer { is_const: has("const"), is_volatile: has("volatile"), is_atomic: has("_Atomic") }
    }

    fn function(&mut self, list: Node) -> Result<Step<'a>> {
        let mut nodes = children(list);
        let variadic = nodes.pop_if(|node| node.kind() == "variadic_parameter").is_some();
        let parameters = nodes.into_iter().map(|node| self.type_name(node)).collect::<Result<_>>()?;
        Ok(Step::Function { parameters, variadic })
    }

    pub(super) fn initializer(&mut self, node: Node) -> Result<Initializer<'a>> {
        if node.kind() != "initializer_list" {
            return self.expression(node).map(Initializer::Expr);
        }
        let elements = children(node).into_iter().map(|node| self.element(node)).collect::<Result<_>>()?;
        Ok(Initializer::List(elements, self.at(node)))
    }

    fn element(&mut self, node: Node) -> Result<Element<'a>> {
        if node.kind() != "initializer_pair" {
            return Ok(Element { designators: Vec::new(), value: self.initializer(node)? });
        }
        let mut nodes = children(node);
        nodes.pop();
        let designator = |node: Node| {
            let first = self.only_child(node)?;
            Ok(match node.kind() {
                "field_designator" => Designator::Member(self.word(first)),
                _ => Designator::Range(self.expression(first)?, self.optional(node, "end")?),
            })
        };
        let designators = nodes.into_iter().map(designator).collect::<Result<_>>()?;
        Ok(Element { designators, value: self.initializer(self.field(node, "value")?)? })
    }
}
