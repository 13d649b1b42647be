//! Respells statements. Those that tree-sitter lacks borrow the shape of another, and keep their own origin.

use super::{Kind, Speller};

impl Speller<'_> {
    pub(super) fn block(&mut self) {
        self.scoped(|this| this.braces(Self::block_item));
    }

    fn block_item(&mut self) {
        if self.starts_declaration() {
            self.declaration();
        } else if self.label() {
            self.write(";", self.next - 1);
        } else {
            self.statement();
        }
    }

    /// `case` becomes `while`, since tree-sitter has no ranges and lets a case swallow what follows it.
    fn label(&mut self) -> bool {
        if self.peek() == "case" {
            self.replace("while(");
            self.assignment();
            if self.peek() == "..." {
                self.replace(",");
                self.assignment();
            }
            self.replace(")");
        } else if self.token(1).text == ":" && (self.token(0).kind == Kind::Word || self.peek() == "default")
        {
            self.replace("x");
            self.copy(":");
        } else {
            return false;
        }
        true
    }

    fn statement(&mut self) {
        self.next = self.after_attributes(self.next);
        if self.label() {
            return self.nested(Self::statement);
        }
        let token = self.token(0);
        match token.text {
            "{" => self.block(),
            _ if token.kind != Kind::Keyword => self.expression_statement(),
            "switch" => {
                // tree-sitter wants braces here.
                self.condition();
                self.write("{", self.next);
                self.nested(Self::statement);
                self.write("}", self.next - 1);
            }
            "if" | "while" => {
                self.condition();
                self.nested(Self::statement);
                if token.text == "if" && self.copy("else") {
                    self.nested(Self::statement);
                }
            }
            "do" => {
                self.copy("do");
                self.nested(Self::statement);
                self.condition();
                self.copy(";");
            }
            "for" => _ = self.scoped(Self::for_loop),
            "goto" if self.token(1).text == "*" => {
                self.replace("return");
                self.advance();
                self.expression_statement();
            }
            "goto" => {
                self.copy("goto");
                self.replace("x");
                self.copy(";");
            }
            "return" | "break" | "continue" => {
                self.replace(token.text);
                self.expression_statement();
            }
            "asm" => self.assembly(),
            "__label__" | "_Static_assert" => {
                self.replace("break");
                self.skip_statement();
                self.write(";", self.next - 1);
            }
            _ => self.expression_statement(),
        }
    }

    /// It becomes a call, with its operands for arguments.
    fn assembly(&mut self) {
        self.replace("0(");
        while !self.at_end() && !self.skip("(") {
            self.advance();
        }
        let mut separator = "";
        while !self.at_end() && self.peek() != ")" {
            if self.peek() == "(" {
                self.write(std::mem::replace(&mut separator, ","), self.next);
                self.copy("(");
                self.expression();
                self.copy(")");
            } else {
                self.advance();
            }
        }
        self.copy(")");
        self.copy(";");
    }

    fn expression_statement(&mut self) {
        self.expression();
        self.copy(";");
    }

    /// A keyword and its bracketed expression.
    fn condition(&mut self) {
        self.replace(self.peek());
        self.copy("(");
        self.expression();
        self.copy(")");
    }

    fn for_loop(&mut self) {
        self.copy("for");
        self.copy("(");
        if self.starts_declaration() {
            self.declaration();
        } else {
            self.expression_statement();
        }
        self.expression_statement();
        self.expression();
        self.copy(")");
        self.statement();
    }
}
