//! A position in a list of tokens.

use super::diagnostic::Parsed;
use super::lexer::{Kind, Token};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// Never empty: the cursor stays on the last token, which is [`Kind::End`].
    rest: &'a [Token<'a>],
    /// The line of the token that was taken last.
    line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        Self { rest: tokens, line: 0 }
    }

    pub fn peek(&self) -> Token<'a> {
        self.rest[0]
    }

    pub fn second(&self) -> Token<'a> {
        *self.rest.get(1).unwrap_or(&self.rest[0])
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.peek().line > self.line
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        if !self.at_end() {
            (self.rest, self.line) = (&self.rest[1..], token.line);
        }
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().unexpected(&format!("`{text}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, wanted: &str) -> Parsed<Token<'a>> {
        let token = self.take();
        if token.kind == kind { Ok(token) } else { Err(token.unexpected(wanted)) }
    }

    /// Reads `open`, items with commas between them, and `close`.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.peek().unexpected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Skips one token, or a bracket with all that it encloses.
    pub fn skip(&mut self) -> Parsed<()> {
        let mut open = Vec::new();
        loop {
            let token = self.take();
            match token.text {
                "(" => open.push((token, ")")),
                "[" => open.push((token, "]")),
                "{" => open.push((token, "}")),
                "<" => open.push((token, ">")),
                ")" | "]" | "}" | ">" | "" => match open.pop() {
                    Some((_, closer)) if closer == token.text => {}
                    Some((opener, closer)) => {
                        return Err(opener.fault(format!("the closing `{closer}` is missing")));
                    }
                    None => return Err(token.unexpected("a word or an opening bracket")),
                },
                _ => {}
            }
            if open.is_empty() {
                return Ok(());
            }
        }
    }

    /// Skips the `(...)` that comes next, if one does.
    pub fn skip_arguments(&mut self) -> Parsed<()> {
        if self.at("(") { self.skip() } else { Ok(()) }
    }

    /// Skips `!0`, `!{...}`, `!"text"` or `!Node(...)`.
    pub fn skip_metadata(&mut self) -> Parsed<()> {
        match self.expect_kind(Kind::Metadata, "metadata")?.text {
            "!" => self.skip(),
            _ => self.skip_arguments(),
        }
    }
}
