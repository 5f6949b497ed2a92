//! Errors that point into the source.

use std::{fmt, ops::Range};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// What is wrong, and at which bytes of the source.
#[derive(Debug)]
pub struct Fault {
    /// The bytes.
    pub span: Range<usize>,
    /// The cause.
    pub message: String,
}

/// How many bytes of a message are kept, and of its line on each side of the fault.
const EXCERPT: usize = 2048;

/// What was read, or why not.
pub type Parsed<T> = Result<T, Fault>;

/// Why a text is not a case. It prints the cause, the line, the column and the source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    line: usize,
    column: usize,
    message: String,
    source_line: String,
    /// The bytes of `source_line` to underline.
    span: Range<usize>,
}

impl ParseError {
    #[doc(hidden)]
    pub fn new(source: &str, Fault { span, message }: Fault) -> Self {
        let (before, after) = source.split_at(span.start);
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let end = span.start + after.find('\n').unwrap_or(after.len());
        let column = before[start..].chars().count() + 1;
        // A binary or generated file may be one huge line.
        let start = start.max(source.floor_char_boundary(span.start.saturating_sub(EXCERPT)));
        let end = end.min(source.floor_char_boundary(span.start + EXCERPT));
        let kept = message.floor_char_boundary(EXCERPT);
        let message =
            if kept < message.len() { format!("{}...", &message[..kept]) } else { message };
        Self {
            line: before.matches('\n').count() + 1,
            column,
            // The message quotes the source, and must not send control codes to a terminal.
            message: message.replace(char::is_control, "\u{fffd}"),
            source_line: source[start..end].to_owned(),
            span: span.start - start..span.end.min(end) - start,
        }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("line {}, column {}: {}", self.line, self.column, self.message);
        let snippet = Snippet::source(&self.source_line)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.span.clone()));
        let report = [Level::ERROR.no_name().primary_title(title).element(snippet)];
        f.write_str(&Renderer::plain().render(&report))
    }
}

impl std::error::Error for ParseError {}
