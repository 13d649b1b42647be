//! Respells specifiers, declarators and attributes, and keeps track of typedef names.

use super::{At, Attribute, Kind, Name, Note, Specifiers, Speller};

/// What the name in a declarator is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Declares {
    Object,
    Typedef,
    Member,
    /// The name may be absent.
    Parameter,
}

fn is_type_keyword(word: &str) -> bool {
    matches!(word, "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned")
        || matches!(word, "_Bool" | "__int128" | "__auto_type")
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "restrict" | "_Atomic")
}

fn is_modifier(word: &str) -> bool {
    is_qualifier(word)
        || matches!(word, "typedef" | "extern" | "static" | "auto" | "register" | "inline")
        || matches!(word, "_Noreturn" | "_Thread_local" | "_Complex" | "__extension__")
}

impl<'a> Speller<'a> {
    /// The first token from `index` on that belongs to no attribute.
    pub(super) fn after_attributes(&self, mut index: u32) -> u32 {
        loop {
            index = match self.tokens.get(index).text {
                "__extension__" => index + 1,
                "__attribute__" => self.after_group(index + 1),
                "[" if self.tokens.get(index + 1).text == "[" => self.after_group(index),
                _ => return index,
            };
        }
    }

    pub(super) fn starts_type(&self, ahead: u32) -> bool {
        let token = self.tokens.get(self.after_attributes(self.next + ahead));
        match token.kind {
            Kind::Keyword => {
                is_type_keyword(token.text)
                    || is_modifier(token.text)
                    || matches!(token.text, "struct" | "union" | "enum" | "typeof" | "_Alignas")
            }
            _ => self.is_typedef(token),
        }
    }

    pub(super) fn starts_declaration(&self) -> bool {
        self.starts_type(0) && !(self.token(0).kind == Kind::Word && self.token(1).text == ":")
    }

    /// Says whether a semicolon ended it.
    pub(super) fn declaration(&mut self) -> bool {
        let declares = if self.specifiers() { Declares::Typedef } else { Declares::Object };
        loop {
            (self.parameters, self.identifiers) = (None, None);
            self.named_declarator(declares);
            if self.copy("=") {
                self.initializer();
            }
            if !self.copy(",") {
                return self.copy(";");
            }
        }
    }

    pub(super) fn type_name(&mut self) {
        self.specifiers();
        self.declarator(Declares::Parameter, &mut Vec::new());
    }

    /// Says whether `typedef` is among them.
    fn specifiers(&mut self) -> bool {
        let (first, offset) = (self.next, self.out.text.len() + 1);
        let mut found = Specifiers::default();
        let mut has_type = false;
        loop {
            self.attributes(&mut found.attributes);
            let token = self.token(0);
            match token.text {
                _ if !has_type && self.is_typedef(token) => {
                    found.name = Some(token.text);
                    self.advance();
                }
                _ if token.kind != Kind::Keyword => break,
                "struct" | "union" | "enum" if !has_type => self.tagged(&mut found, first),
                "typeof" | "_Atomic" if self.token(1).text == "(" => {
                    found.keywords.push(token.text);
                    self.advance();
                    found.operand = Some(self.bracketed_operand());
                }
                word if is_type_keyword(word) || is_modifier(word) => {
                    found.keywords.push(word);
                    self.advance();
                    has_type |= is_type_keyword(word);
                    continue;
                }
                _ => break,
            }
            has_type = true;
        }
        if self.out.text.len() < offset {
            self.write("in", first);
            self.attach("t", self.next.saturating_sub(1).max(first));
        }
        let is_typedef = found.keywords.contains(&"typedef");
        self.out.notes.push((offset, Note::Specifiers(found)));
        is_typedef
    }

    /// In brackets, since tree-sitter takes no binary operator outside a function without them.
    fn operand(&mut self) {
        self.write("(", self.next);
        self.nested(|this| this.type_or_expression(Self::expression));
        self.write(");", self.next);
    }

    fn bracketed_operand(&mut self) -> super::Fragment<'a> {
        let after = self.after_group(self.next);
        self.advance();
        let operand = self.fragment(Self::operand);
        self.next = self.next.max(after);
        operand
    }

    fn tagged(&mut self, found: &mut Specifiers<'a>, first: u32) {
        let keyword = self.peek();
        found.keywords.push(keyword);
        self.advance();
        self.attributes(&mut found.type_attributes);
        if self.token(0).kind == Kind::Word {
            found.name = Some(self.peek());
            self.advance();
        }
        if keyword == "enum" && self.peek() == ":" && self.starts_type(1) {
            self.advance();
            found.operand = Some(self.fragment(Self::operand));
        }
        if self.peek() != "{" {
            return;
        }
        if self.scopes.len() == 1 {
            self.names.extend(found.name.map(Name::Tag));
        }
        self.write(keyword, first);
        self.braces(if keyword == "enum" { Self::enumerator } else { Self::member });
        while self.peek() == "__attribute__" {
            self.gnu_attributes(&mut found.type_attributes);
        }
    }

    fn enumerator(&mut self) {
        let name = self.token(0);
        self.replace("x");
        self.attributes(&mut Vec::new());
        if self.copy("=") {
            self.assignment();
        }
        self.declare(name, false);
        self.copy(",");
    }

    fn member(&mut self) {
        self.skip("__extension__");
        if matches!(self.peek(), ";" | "_Static_assert") {
            return self.skip_statement();
        }
        self.specifiers();
        loop {
            self.named_declarator(Declares::Member);
            if !self.copy(",") {
                break;
            }
        }
        self.write(";", self.next);
        self.skip(";");
    }

    fn named_declarator(&mut self, declares: Declares) {
        let offset = self.out.text.len() + 1;
        let mut attributes = Vec::new();
        self.declarator(declares, &mut attributes);
        if declares == Declares::Member && self.copy(":") {
            self.assignment();
        }
        if self.skip("asm") {
            attributes.push(Attribute { name: "asm", argument: Some(self.bracketed_operand()) });
        }
        self.attributes(&mut attributes);
        if !attributes.is_empty() {
            self.out.notes.push((offset, Note::Declarator(attributes)));
        }
    }

    fn declarator(&mut self, declares: Declares, attributes: &mut Vec<Attribute<'a>>) {
        self.attributes(attributes);
        while self.copy("*") {
            self.qualifiers(attributes);
        }
        let token = self.token(0);
        let inside = self.tokens.get(self.after_attributes(self.next + 1));
        if token.kind == Kind::Word {
            self.replace("x");
            if declares != Declares::Member {
                self.declare(token, declares == Declares::Typedef);
            }
        } else if token.text == "("
            && (declares != Declares::Parameter
                || !(self.starts_type(1) || matches!(inside.text, ")" | "...")))
        {
            // In a parameter, tree-sitter takes `(x)` for a list of types.
            let is_name = self.token(1).kind == Kind::Word && self.token(2).text == ")";
            let pass = |this: &mut Self, text| if is_name { this.skip(text) } else { this.copy(text) };
            pass(self, "(");
            self.nested(|this| this.declarator(declares, attributes));
            pass(self, ")");
        } else if declares != Declares::Parameter {
            // Its origin is no word, which marks it as no name.
            self.write("x", self.next);
        }
        loop {
            self.attributes(attributes);
            if self.copy("[") {
                while self.skip("static") || is_qualifier(self.peek()) && self.skip(self.peek()) {}
                if self.token(1).text == "]" {
                    self.skip("*");
                }
                self.nested(Self::expression);
                self.copy("]");
            } else if self.copy("(") {
                let outer = self.parameters.take();
                let scope = self.scoped(Self::parameter_list);
                self.parameters = outer.or(Some(scope));
                self.copy(")");
            } else {
                return;
            }
        }
    }

    fn parameter_list(&mut self) {
        let first = self.next;
        let is_old = self.token(0).kind == Kind::Word && !self.starts_type(0);
        while self.peek() != ")" && !self.copy("...") {
            self.type_name();
            if !self.copy(",") {
                break;
            }
        }
        if is_old {
            self.identifiers = Some(At { first, last: self.next - 1 });
        }
    }

    fn qualifiers(&mut self, attributes: &mut Vec<Attribute<'a>>) {
        self.attributes(attributes);
        while self.token(0).kind == Kind::Keyword && is_qualifier(self.peek()) {
            self.advance();
            self.attributes(attributes);
        }
    }

    fn attributes(&mut self, found: &mut Vec<Attribute<'a>>) {
        loop {
            match self.peek() {
                "__attribute__" => self.gnu_attributes(found),
                "[" if self.token(1).text == "[" => self.attribute_list(found),
                "_Alignas" => {
                    self.advance();
                    found.push(Attribute { name: "aligned", argument: Some(self.bracketed_operand()) });
                }
                _ => return,
            }
        }
    }

    fn gnu_attributes(&mut self, found: &mut Vec<Attribute<'a>>) {
        self.advance();
        self.attribute_list(found);
    }

    /// Reads the doubled brackets, and keeps the attributes that bear on what the code does.
    fn attribute_list(&mut self, found: &mut Vec<Attribute<'a>>) {
        let after = self.after_group(self.next);
        self.next = after.min(self.next + 2);
        while self.next < after {
            let name = self.peek().trim_matches('_');
            self.next = self.after_group(self.next);
            if matches!(name, "aligned" | "packed" | "mode" | "vector_size" | "ext_vector_type")
                || matches!(name, "noreturn" | "weak" | "alias" | "constructor" | "destructor" | "cleanup")
                || matches!(name, "transparent_union" | "scalar_storage_order" | "ms_abi" | "ifunc")
                || matches!(name, "section" | "optimize" | "interrupt" | "isr")
            {
                found.push(Attribute {
                    name,
                    argument: (self.peek() == "(").then(|| self.bracketed_operand()),
                });
            }
        }
    }
}
