//! Splits any `.ll` text into tokens, whether or not it is within the subset.

use std::ops::Range;

use super::diagnostic::{Fault, Parsed};
use super::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, a type, a number of any kind, a label or a `$comdat`.
    Word,
    /// `%x`, `%"x"` or `%0`.
    Local,
    /// `@x`, `@"x"` or `@0`.
    Global,
    /// `!x`, `!0`, or the `!` before a string or a tuple.
    Metadata,
    /// `#0` or `#dbg_value`.
    Hash,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, with any sigil and quotes.
    pub text: &'a str,
    pub start: usize,
    pub line: usize,
}

/// `%0` and `%"0"` are different values, and a quoted name need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Number(u32),
    Text(Vec<u8>),
}

impl Name {
    pub fn to_text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        }
    }
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn fault(&self, message: impl ToString) -> Fault {
        Fault { span: self.span(), message: message.to_string() }
    }

    pub fn unexpected(&self, wanted: &str) -> Fault {
        match self.kind {
            Kind::End => self.fault(format!("expected {wanted}, but the text ends")),
            _ => self.fault(format!("expected {wanted}, found `{}`", self.text)),
        }
    }

    /// Refuses valid LLVM that a program cannot hold.
    pub fn outside(&self, what: &str, why: &str) -> Fault {
        self.fault(format!("{what} is outside the subset: {why}"))
    }

    /// Refuses a number that is too long. One in a named type or in metadata is read at each
    /// use, which would otherwise take quadratic time.
    pub fn bounded(self) -> Parsed<Self> {
        limits::check_literal(self.text).map_err(|limit| self.fault(limit))?;
        Ok(self)
    }

    /// The name of a local, a global or a label.
    pub fn name(&self) -> Parsed<Name> {
        let text = self.text.strip_prefix(['%', '@']).unwrap_or(self.text);
        if let Some(quoted) = text.strip_prefix('"') {
            let bytes = unescape(quoted.strip_suffix('"').unwrap_or(quoted));
            if bytes.is_empty() || bytes.contains(&0) {
                return Err(self.fault("a name cannot be empty or hold a zero byte"));
            }
            Ok(Name::Text(bytes))
        } else if text.bytes().all(|byte| byte.is_ascii_digit()) {
            text.parse().map(Name::Number).map_err(|_| self.unexpected("a name or a 32-bit number"))
        } else {
            Ok(Name::Text(text.into()))
        }
    }
}

/// Resolves `\\` and `\XX`. Any other backslash stands for itself.
pub(super) fn unescape(text: &str) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match digit(high).zip(digit(low)) {
                Some((high, low)) => ((high * 16 + low) as u8, 3),
                None => (first, 1),
            },
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

/// Whether a name may hold this character without quotes.
pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '$' | '.' | '_')
}

pub struct Lexed<'a> {
    /// The last one is [`Kind::End`].
    pub tokens: Vec<Token<'a>>,
    /// From each `;` to the end of its line.
    pub comments: Vec<Token<'a>>,
}

/// Lexes `text`, which begins at byte `offset` and on line `line` of the source.
pub fn lex(text: &str, offset: usize, mut line: usize) -> Parsed<Lexed<'_>> {
    let (mut tokens, mut comments) = (Vec::new(), Vec::new());
    let mut end = Token { kind: Kind::End, text: "", start: offset, line };
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let start = offset + text.len() - rest.len();
        let (kind, length) = measure(first, rest)
            .map_err(|message| Fault { span: start..start + first.len_utf8(), message })?;
        let token =
            Token { kind: kind.unwrap_or(Kind::String), text: &rest[..length], start, line };
        if kind.is_some() {
            tokens.push(token);
            (end.start, end.line) = (start + length, line);
        } else if first == ';' {
            comments.push(token);
        }
        line += token.text.matches('\n').count();
        rest = &rest[length..];
    }
    tokens.push(end);
    Ok(Lexed { tokens, comments })
}

/// The kind and length of the token that `text` starts with; no kind for space and comments.
fn measure(first: char, text: &str) -> Result<(Option<Kind>, usize), String> {
    let run = |from: usize, part: fn(char) -> bool| {
        text[from..].find(|character| !part(character)).map_or(text.len(), |length| from + length)
    };
    let until = |from: usize, closer: &str| match text[from..].find(closer) {
        Some(length) => Ok(from + length + closer.len()),
        None => Err(format!("the closing `{closer}` is missing")),
    };
    let name =
        || if text[1..].starts_with('"') { until(2, "\"") } else { Ok(run(1, is_name_character)) };
    Ok(match first {
        ';' => (None, run(1, |character| character != '\n')),
        '/' if text.starts_with("/*") => (None, until(2, "*/")?),
        '"' => (Some(Kind::String), until(1, "\"")?),
        '%' => (Some(Kind::Local), name()?),
        '@' => (Some(Kind::Global), name()?),
        '!' => (Some(Kind::Metadata), run(1, |c| is_name_character(c) || c == '\\')),
        '#' => (Some(Kind::Hash), run(1, is_name_character)),
        '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | '=' | ',' | ':' | '*' | '|' | '^' => {
            (Some(Kind::Punctuation), 1)
        }
        _ if first.is_whitespace() => (None, run(0, char::is_whitespace)),
        _ if is_name_character(first) || first == '+' => {
            (Some(Kind::Word), run(1, |c| is_name_character(c) || c == '+'))
        }
        '\0' | char::REPLACEMENT_CHARACTER => {
            return Err(
                "this is not UTF-8 text: save it as UTF-8, or run `llvm-dis` on bitcode".into()
            );
        }
        _ => return Err(format!("unexpected character {first:?}")),
    })
}
