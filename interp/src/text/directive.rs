//! The comments that make a file a case: `run:`, `lowering:` and `dialect:`.

use std::collections::HashMap;
use std::sync::Arc;

use super::case::{Case, Run, without_comment};
use super::cursor::Cursor;
use super::diagnostic::{Fault, Parsed};
use super::lexer::{self, Kind, Token};
use super::{limits, literal};
use crate::{Dialect, Error, Outcome, Program, Value, Width};

/// What the directives before this one have said.
#[derive(Default)]
pub(super) struct Earlier {
    /// Whether `run:` lines may have vectors and `poison` arguments.
    pub is_exact: bool,
    dialect: Option<Dialect>,
    /// How many arguments and results the `run:` lines have.
    values: usize,
    /// What a word such as `poison` means for so many fields. Lines share it, so that a short line
    /// takes little memory however large the struct is.
    filled: HashMap<(Outcome, usize), Arc<[Outcome]>>,
}

/// Adds what a comment says to `case`, if the comment is a directive.
pub(super) fn apply(comment: Token, case: &mut Case, earlier: &mut Earlier) -> Parsed<()> {
    let text = comment.text.trim_start_matches(|c: char| c == ';' || is_blank(c));
    let (keyword, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    if let Some(meant) = mistyped(keyword, rest) {
        return Err(comment.fault(format!("this is no directive; did you mean `; {meant}:`?")));
    }
    // rustc puts a function's path above it, and its crate may be called `run`.
    if rest.starts_with("::") {
        return Ok(());
    }
    let after_colon = rest.trim_start_matches(is_blank).strip_prefix(':');
    let rest = after_colon.unwrap_or(rest).trim_start_matches(is_blank);
    let start = comment.span().end - rest.len();
    let setting = Token { text: without_comment(rest), start, ..comment };

    // Other spellings are prose, or LLVM's `RUN:`, unless what follows has a directive's shape.
    let is = |name: &str, has_shape: bool| {
        (keyword == name && after_colon.is_some())
            || (keyword.eq_ignore_ascii_case(name) && has_shape)
    };
    let one_word = after_colon.is_some() && setting.text.split_whitespace().count() == 1;
    let first_word = rest.split_whitespace().next().unwrap_or_default();
    let states_a_result = first_word.contains('(') && rest.contains('=');
    let names_a_function = rest.starts_with('@') && (after_colon.is_some() || rest.contains("=="));
    if is("run", names_a_function || states_a_result) {
        let tokens = lexer::lex(rest, start, comment.line)?.tokens;
        let tokens = if earlier.is_exact { without_grouping(&tokens) } else { tokens };
        let run = run(&mut Cursor::new(&tokens), case, earlier)?;
        earlier.values += run.arguments.len() + run.expected.len();
        limits::check_run_values(earlier.values).map_err(|limit| comment.fault(limit))?;
        case.runs.push(run);
    } else if is("lowering", first_word.contains('=')) {
        if setting.text.is_empty() {
            return Err(comment.fault("expected a lowering such as `limb=u32`"));
        } else if case.lowering().is_some() {
            return Err(comment.fault("a case has at most one `lowering:` line"));
        }
        case.set_lowering(setting.text);
    } else if is("dialect", one_word) {
        let named =
            setting.text.parse().map_err(|error: Error| setting.fault(error.to_string()))?;
        match earlier.dialect.replace(named) {
            None => case.rewrite(named).map_err(|cause| setting.fault(cause))?,
            Some(earlier) if earlier == named => {}
            Some(_) => return Err(comment.fault("a case has at most one `dialect:`")),
        }
    } else {
        return Ok(());
    }
    refuse_second_run(Token { text: rest, ..setting })
}

/// White space, or a character without width, as text that is copied from a web page has.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// The directive that a comment has the shape of, if its keyword or its colon is nearly right.
fn mistyped(keyword: &str, rest: &str) -> Option<&'static str> {
    let (word, setting) = (
        keyword.to_ascii_lowercase(),
        rest.trim_start_matches(|c: char| c != '@' && !c.is_alphanumeric()),
    );
    let marks = rest[..rest.len() - setting.len()].replace(is_blank, "");
    let first_word = setting.split_whitespace().next().unwrap_or_default();
    let is_near_run =
        (word.starts_with("ru") && word.len() <= 4) || ["rn", "rnu", "urn"].contains(&&*word);
    let meant = match word.get(..5) {
        _ if is_near_run && first_word.starts_with('@') && setting.contains("==") => "run",
        Some("lower") if marks.contains(':') && first_word.contains('=') => "lowering",
        Some("diale") if marks.contains(':') && setting.trim_end().parse::<Dialect>().is_ok() => {
            "dialect"
        }
        _ => return None,
    };
    (word != meant || !["", ":"].contains(&&*marks)).then_some(meant)
}

/// The comment that may end a directive must not hide a second `run:`.
fn refuse_second_run(directive: Token) -> Parsed<()> {
    let is_run = |text: &str| {
        let keyword = text.split_once('@').map(|(before, _)| before.trim_matches([' ', '\t', ':']));
        keyword.is_some_and(|keyword| keyword.eq_ignore_ascii_case("run")) && text.contains("==")
    };
    if directive.text.split(';').skip(1).any(is_run) {
        return Err(directive.fault("a line holds one directive: give each `run:` its own"));
    }
    Ok(())
}

/// The number of a `; loop-bound:` line.
pub(super) fn loop_bound(comments: &[Token], most: u32) -> Parsed<Option<u32>> {
    let stated = |comment: &Token| {
        let text = comment.text.trim_start_matches(|c: char| c == ';' || is_blank(c));
        let number = without_comment(text.strip_prefix("loop-bound:")?).parse().ok();
        let fault = || comment.fault(format!("a loop bound is a number from 0 to {most}"));
        Some(number.filter(|number| *number <= most).ok_or_else(fault))
    };
    comments.iter().find_map(stated).transpose()
}

/// A program has scalars alone, so the brackets of vectors, arrays and inner structs are dropped, and
/// so is a vector's type. Those around the whole result become braces.
fn without_grouping<'a>(mut tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut kept, mut open) = (Vec::<Token>::new(), Vec::new());
    while let [first, rest @ ..] = tokens {
        let closer =
            ["<", "[", "{"].iter().position(|it| *it == first.text).map(|at| [">", "]", "}"][at]);
        tokens = rest;
        if first.text == "<"
            && matches!(rest, [_, x, _, end, ..] if (x.text, end.text) == ("x", ">"))
        {
            tokens = &rest[4..];
        } else if let Some(closer) = closer {
            let is_whole = kept.last().is_some_and(|last| last.text == "=");
            open.push((closer, is_whole));
            kept.extend(is_whole.then_some(Token { text: "{", ..*first }));
        } else if let Some((_, is_whole)) = open.pop_if(|it| it.0 == first.text) {
            kept.extend(is_whole.then_some(Token { text: "}", ..*first }));
        } else {
            kept.push(*first);
        }
    }
    kept
}

/// Reads `@f(1, 2) == 3`.
fn run(cursor: &mut Cursor, case: &Case, earlier: &mut Earlier) -> Parsed<Run> {
    let token = cursor.expect_kind(Kind::Global, "a call such as `@f(1, 2) == 3`")?;
    let function = token.name()?.to_text();
    let undefined = || token.fault(format!("`{}` is not defined in this file", token.text));
    let program = case.program(&function).ok_or_else(undefined)?;
    let argument: fn(&mut Cursor, Width) -> _ = match earlier.is_exact {
        true => |cursor, width| {
            if cursor.second().text == "poison" {
                cursor.eat(&width.to_string());
            }
            if cursor.eat("poison") { Ok(None) } else { value(cursor, width).map(Some) }
        },
        false => |cursor, width| value(cursor, width).map(Some),
    };
    let given = one_each(cursor, ["(", ")"], "argument", program.parameter_widths(), argument)?;
    let poisoned = (0..given.len()).filter(|at| given[*at].is_none()).collect();
    let or_zero = |(given, width): (&Option<Value>, _)| given.unwrap_or(Value::zero(width));
    let arguments = given.iter().zip(program.parameter_widths()).map(or_zero).collect();
    if cursor.second().text != "=" || !cursor.eat("=") {
        return Err(cursor.peek().unexpected("`==` and the expected result"));
    }
    cursor.take();
    let expected = expectation(cursor, program, earlier)?;
    cursor.expect_kind(Kind::End, "the end of the line")?;
    Ok(Run { function, arguments, poisoned, expected, line: token.line })
}

fn expectation(cursor: &mut Cursor, of: &Program, earlier: &mut Earlier) -> Parsed<Arc<[Outcome]>> {
    let (first, fields) = (of.width(of.results()[0]), of.results().len());
    let each = if cursor.at("{") {
        return Ok(one_each(cursor, ["{", "}"], "field", of.result_widths(), field)?.into());
    } else if cursor.eat("ub") {
        Outcome::Ub
    } else if fields == 1 {
        return Ok([field(cursor, first)?].into());
    } else if cursor.at("poison") || cursor.at("unspecified") {
        field(cursor, first)?
    } else {
        return Err(cursor.peek().unexpected(&format!("{fields} fields in braces")));
    };
    Ok(Arc::clone(
        earlier.filled.entry((each, fields)).or_insert_with(|| vec![each; fields].into()),
    ))
}

/// Reads a list with one item for each of `widths`.
fn one_each<T>(
    cursor: &mut Cursor,
    brackets: [&str; 2],
    noun: &str,
    mut widths: impl ExactSizeIterator<Item = Width>,
    item: fn(&mut Cursor, Width) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let (open, wanted) = (cursor.peek(), widths.len());
    let miscount = |at: Token, found: &str| -> Fault {
        let plural = if wanted == 1 { "" } else { "s" };
        at.fault(format!("expected {wanted} {noun}{plural}, found {found}"))
    };
    let items = cursor.list(brackets, |cursor| {
        let width = widths.next().ok_or_else(|| miscount(cursor.peek(), "more"))?;
        item(cursor, width)
    })?;
    if items.len() < wanted { Err(miscount(open, &items.len().to_string())) } else { Ok(items) }
}

fn field(cursor: &mut Cursor, width: Width) -> Parsed<Outcome> {
    if cursor.at("ub") {
        Err(cursor.peek().fault("`ub` is the outcome of a whole run: write `== ub`"))
    } else if cursor.eat("poison") {
        Ok(Outcome::Poison)
    } else if cursor.eat("unspecified") {
        Ok(Outcome::Unspecified)
    } else {
        value(cursor, width).map(Outcome::Value)
    }
}

/// Reads an integer, which may follow its type as it does in the IR.
fn value(cursor: &mut Cursor, width: Width) -> Parsed<Value> {
    if let Ok(written) = cursor.peek().text.parse::<Width>() {
        let token = cursor.take();
        if written != width {
            return Err(token.fault(format!("this value is {width}, not {written}")));
        }
    }
    literal::in_directive(cursor.take(), width)
}
