//! Splits a function into parameters, blocks and statements, whatever its instructions are.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use limbwise_interp::parts::{Cursor, Kind, Name, Parsed, Token};

use super::Module;
use super::types::Type;

const TERMINATORS: &str =
    "ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable";

pub(super) struct Statement<'a> {
    pub name: Option<Name>,
    pub opcode: Token<'a>,
    /// What follows the opcode, and a cursor at its start.
    pub tokens: &'a [Token<'a>],
    pub cursor: Cursor<'a>,
    pub block: usize,
}

#[derive(Default)]
pub(super) struct Block {
    pub statements: Range<usize>,
    /// Only those that the entry block reaches.
    pub predecessors: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Body<'a> {
    pub parameters: Vec<(Name, Rc<Type>)>,
    pub statements: Vec<Statement<'a>>,
    pub blocks: Vec<Block>,
    /// The reachable blocks, each after all that dominate it.
    pub order: Vec<usize>,
    labels: HashMap<Name, usize>,
    next_number: u32,
}

impl<'a> Statement<'a> {
    pub fn is_terminator(&self) -> bool {
        TERMINATORS.split(' ').any(|it| it == self.opcode.text)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.opcode.text, "call" | "invoke" | "callbr")
    }

    /// Whether `cursor` has not yet left the statement.
    pub fn holds(&self, cursor: &Cursor) -> bool {
        self.tokens.last().is_some_and(|last| cursor.peek().start <= last.start)
    }

    /// The function that is called by name, and a cursor at its arguments.
    pub fn callee(&self) -> Option<(Token<'a>, Cursor<'a>)> {
        let mut cursor = self.cursor;
        while self.is_call() && self.holds(&cursor) {
            if cursor.peek().kind == Kind::Global && cursor.second().text == "(" {
                return Some((cursor.take(), cursor));
            }
            cursor.skip().ok()?;
        }
        None
    }

    pub fn calls(&self, prefix: &str) -> bool {
        self.callee().is_some_and(|(callee, _)| callee.text.starts_with(prefix))
    }

    /// The local names that it mentions. Some may be those of types or blocks.
    pub fn locals(&self) -> impl Iterator<Item = (Token<'a>, Name)> + use<'a> {
        let locals = self.tokens.iter().filter(|token| token.kind == Kind::Local);
        locals.filter_map(|token| Some((*token, token.name().ok()?)))
    }

    fn has_result(&self) -> bool {
        match self.is_call() {
            true => !self
                .tokens
                .iter()
                .take_while(|it| it.kind != Kind::Global)
                .any(|it| it.text == "void"),
            false => !self.is_terminator() && !matches!(self.opcode.text, "store" | "fence"),
        }
    }
}

impl<'a> Body<'a> {
    /// Reads the tokens in `range`, from a function's parameters to its closing brace.
    pub fn parse(module: &Module<'a>, range: Range<usize>) -> Parsed<Self> {
        let mut body = Self::default();
        let mut cursor = Cursor::new(&module.tokens[range.start..]);
        let mut parameters = cursor;
        let closer = module.tokens[range.end - 1];
        // The header may hold braces too, so the body is the group that ends the function.
        let mut inside = cursor;
        while cursor.peek().start <= closer.start && !cursor.at_end() {
            if cursor.at("define") {
                break;
            }
            inside = cursor;
            skip_before(&mut cursor, closer)?;
        }
        if !inside.eat("{") {
            return Err(closer.unexpected("a body in `{` and `}`"));
        }
        parameters.list(["(", ")"], |cursor| body.parameter(module, cursor))?;
        while !inside.at("}") {
            body.block(module, &mut inside)?;
        }
        if body.blocks.is_empty() {
            return Err(closer.unexpected("an instruction"));
        }
        body.link()?;
        Ok(body)
    }

    fn name(&mut self, written: Option<Token>) -> Parsed<Name> {
        let name = written.map_or(Ok(Name::Number(self.next_number)), |token| token.name())?;
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    fn parameter(&mut self, module: &Module<'a>, cursor: &mut Cursor<'a>) -> Parsed<()> {
        if cursor.eat("...") {
            return Ok(());
        }
        let (of, mut written) = (module.types.parse(cursor)?, None);
        while !cursor.at(",") && !cursor.at(")") {
            written = Some(cursor.peek()).filter(|token| token.kind == Kind::Local);
            cursor.skip()?;
        }
        let name = self.name(written)?;
        self.parameters.push((name, of));
        Ok(())
    }

    fn block(&mut self, module: &Module<'a>, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let start = cursor.peek();
        let label = (cursor.second().text == ":").then(|| cursor.take());
        cursor.eat(":");
        let name = self.name(label)?;
        if self.labels.insert(name, self.blocks.len()).is_some() {
            return Err(start.fault(format!("`{}` is defined twice", start.text)));
        }
        let first = self.statements.len();
        while !self.statements[first..].last().is_some_and(Statement::is_terminator) {
            self.statement(module, cursor)?;
        }
        while cursor.eat("uselistorder") {
            skip_statement(cursor, start)?;
        }
        self.blocks.push(Block { statements: first..self.statements.len(), ..Block::default() });
        Ok(())
    }

    fn statement(&mut self, module: &Module<'a>, cursor: &mut Cursor<'a>) -> Parsed<()> {
        if cursor.peek().text.starts_with("#dbg_") {
            cursor.take();
            return cursor.skip_arguments();
        }
        let written = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
        if written.is_some() {
            cursor.expect("=")?;
        }
        if matches!(cursor.peek().text, "tail" | "musttail" | "notail") {
            cursor.take();
        }
        let opcode = cursor.expect_kind(Kind::Word, "an instruction")?;
        let start = *cursor;
        skip_statement(cursor, opcode)?;
        let tokens = &module.tokens[module.position(&start)..module.position(cursor)];
        let block = self.blocks.len();
        let mut statement = Statement { name: None, opcode, tokens, cursor: start, block };
        if written.is_some() || statement.has_result() {
            statement.name = Some(self.name(written)?);
        }
        self.statements.push(statement);
        Ok(())
    }

    fn successors(&self, block: usize) -> Parsed<Vec<usize>> {
        let tokens = self.statements[self.blocks[block].statements.end - 1].tokens;
        let find = |label: Token| {
            let block = self.labels.get(&label.name()?).copied();
            block.ok_or_else(|| label.fault(format!("there is no block `{}`", label.text)))
        };
        tokens.windows(2).filter(|it| it[0].text == "label").map(|it| find(it[1])).collect()
    }

    /// Finds the predecessors, and the reverse postorder.
    fn link(&mut self) -> Parsed<()> {
        let mut seen = vec![false; self.blocks.len()];
        seen[0] = true;
        let mut stack = vec![(0, self.successors(0)?)];
        while let Some((block, successors)) = stack.last_mut() {
            let Some(next) = successors.pop() else {
                self.order.push(*block);
                stack.pop();
                continue;
            };
            self.blocks[next].predecessors.push(*block);
            if !std::mem::replace(&mut seen[next], true) {
                stack.push((next, self.successors(next)?));
            }
        }
        self.order.reverse();
        Ok(())
    }
}

/// Skips a token or a bracket, but never reads past `last`, so that unclosed ones take linear time.
fn skip_before(cursor: &mut Cursor, last: Token) -> Parsed<()> {
    let (start, mut depth) = (*cursor, 0_usize);
    loop {
        match cursor.take().text {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            // This checks that the brackets match.
            return { start }.skip();
        } else if cursor.at_end() || cursor.peek().start > last.start {
            return Err(start.peek().fault("this bracket is not closed"));
        }
    }
}

/// Moves to where the next statement, the next label or the closing brace starts.
fn skip_statement<'a>(cursor: &mut Cursor<'a>, mut previous: Token<'a>) -> Parsed<()> {
    loop {
        let (token, second) = (cursor.peek(), cursor.second());
        let continues = previous.text == ","
            || token.kind == Kind::Punctuation
            || matches!(token.text, "to" | "unwind" | "cleanup" | "catch" | "filter" | "label");
        if token.text == "}"
            || second.text == ":"
            || token.kind == Kind::Local && second.text == "="
            || matches!(token.text, "ret" | "br" | "store" | "switch" | "unreachable" | "call")
            || cursor.at_line_end() && !continues
        {
            return Ok(());
        }
        previous = token;
        cursor.skip()?;
    }
}
