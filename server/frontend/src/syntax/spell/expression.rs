//! Respells expressions and initialisers.

use super::{Kind, Speller};

impl Speller<'_> {
    pub(super) fn expression(&mut self) {
        self.assignment();
        while self.copy(",") {
            self.assignment();
        }
    }

    /// An expression up to the next comma that no bracket or `?` holds.
    pub(super) fn assignment(&mut self) {
        let mut start = self.reserve();
        let mut after_operand = false;
        let mut conditions = 0;
        loop {
            let token = self.token(0);
            match token.text {
                ")" | "]" | "{" | "}" | ";" | "..." => return,
                "," | ":" if conditions == 0 => return,
                "__extension__" => self.advance(),
                "," | ":" | "?" => {
                    conditions += i32::from(token.text == "?") - i32::from(token.text == ":");
                    self.replace(token.text);
                    (start, after_operand) = (self.reserve(), false);
                }
                "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
                    // Without brackets, `*--p = 1` is read as an assignment to `p`.
                    self.enclose(start);
                    self.replace(token.text);
                    (start, after_operand) = (self.reserve(), false);
                }
                "(" if after_operand => self.nested(Self::arguments),
                "(" => self.nested(|this| after_operand = this.bracket()),
                "[" => self.nested(Self::subscript),
                "." | "->" => {
                    self.replace(token.text);
                    self.replace("x");
                }
                // As a member it binds tighter than any prefix, which tree-sitter's own `++` does not.
                "++" | "--" if after_operand => self.replace(".x"),
                "sizeof" | "_Alignof" => self.nested(|this| after_operand = this.size()),
                "__real__" | "__imag__" => self.replace("~"),
                "&&" if !after_operand => {
                    self.replace("0");
                    self.attach("0", self.next);
                    self.advance();
                    after_operand = true;
                }
                _ if token.kind == Kind::Punctuation => {
                    self.replace(token.text);
                    after_operand = false;
                }
                _ if matches!(token.kind, Kind::Keyword | Kind::End) => return,
                _ => {
                    self.leaf();
                    after_operand = true;
                }
            }
        }
    }

    fn leaf(&mut self) {
        let is_string = |this: &Self| this.token(0).kind == Kind::String;
        let joins = is_string(self);
        self.replace("0");
        if joins && is_string(self) {
            while is_string(self) {
                self.advance();
            }
            self.attach("0", self.next - 1);
        }
    }

    /// Says whether it made an operand, which a cast does not.
    fn bracket(&mut self) -> bool {
        self.copy("(");
        if self.starts_type(0) {
            self.type_name();
            self.copy(")");
            return self.literal_braces();
        }
        if self.peek() == "{" {
            self.block();
        } else {
            self.expression();
        }
        self.copy(")");
        true
    }

    fn literal_braces(&mut self) -> bool {
        let is_literal = self.peek() == "{";
        if is_literal {
            self.initializer();
        }
        is_literal
    }

    /// Says whether it took its operand too.
    fn size(&mut self) -> bool {
        let start = self.reserve();
        self.replace("sizeof");
        let takes_type = self.peek() == "(" && self.starts_type(1);
        // Without brackets, `sizeof(int) * 2` may be read as the size of a cast.
        if takes_type && !self.bracket() {
            self.enclose(start);
        }
        takes_type
    }

    fn subscript(&mut self) {
        self.copy("[");
        let start = self.reserve();
        self.assignment();
        if self.copy(",") {
            self.expression();
            self.enclose(start);
        }
        self.copy("]");
    }

    /// Builtins take types as arguments, and `_Generic` has colons: all become plain arguments.
    fn arguments(&mut self) {
        let is_offsetof = self.tokens.get(self.next - 1).text == "__builtin_offsetof";
        self.copy("(");
        for position in 0.. {
            if self.peek() == "default" {
                self.replace("0");
            } else if is_offsetof && position == 1 {
                // A member may have the name of a typedef.
                self.assignment();
            } else {
                self.type_or_expression(Self::assignment);
            }
            if !matches!(self.peek(), "," | ":") {
                break;
            }
            self.replace(",");
        }
        self.copy(")");
    }

    /// A type is written as a `sizeof` whose origin is no such keyword.
    pub(super) fn type_or_expression(&mut self, expression: fn(&mut Self)) {
        if !self.starts_type(0) {
            return expression(self);
        }
        self.write("sizeof(", self.next);
        self.type_name();
        self.write(")", self.next - 1);
    }

    pub(super) fn initializer(&mut self) {
        if self.peek() == "{" { self.braces(Self::element) } else { self.assignment() }
    }

    fn element(&mut self) {
        let first = self.next;
        if self.token(0).kind == Kind::Word && self.token(1).text == ":" {
            self.replace(".x");
            self.advance();
        }
        loop {
            if self.copy(".") {
                self.replace("x");
            } else if self.copy("[") {
                self.assignment();
                if self.copy("...") {
                    self.assignment();
                }
                self.copy("]");
            } else {
                break;
            }
        }
        if self.next != first {
            self.write("=", self.next);
            self.skip("=");
        }
        self.initializer();
        self.copy(",");
    }
}
