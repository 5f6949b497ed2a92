//! The top level of a file: finds the functions and what they refer to, and skips the rest.

use super::attributes;
use super::cursor::Cursor;
use super::diagnostic::Parsed;
use super::intrinsic::split_intrinsic;
use super::lexer::{Kind, Token};
use super::tables::Tables;
use crate::Syntax;

/// What follows each `define`, and what the functions may refer to.
pub fn outline<'a>(tokens: &'a [Token<'a>]) -> Parsed<(Vec<Cursor<'a>>, Tables<'a>)> {
    let (mut cursor, mut tables) = (Cursor::new(tokens), Tables::default());
    let mut definitions = Vec::new();
    while !cursor.at_end() {
        if cursor.eat("define") {
            definitions.push(cursor);
            // The function's own parser gives a better error for whatever is wrong inside it.
            skip_definition(&mut cursor);
        } else {
            entity(&mut cursor, &mut tables)?;
        }
    }
    if definitions.is_empty() {
        return Err(cursor.peek().fault("no function is defined: expected `define`"));
    }
    Ok((definitions, tables))
}

/// Moves to the first `}` that a top-level entity or the end follows.
pub fn skip_definition(cursor: &mut Cursor) {
    let mut depth = 0_usize;
    while !cursor.at_end() && !cursor.at("define") {
        let token = cursor.take();
        match token.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if token.text == "}" && depth == 0 && at_entity_or_end(cursor) {
            return;
        }
    }
}

pub(super) fn at_entity_or_end(cursor: &Cursor) -> bool {
    let (first, second) = (cursor.peek(), cursor.second());
    match first.kind {
        Kind::End => true,
        Kind::Local | Kind::Global | Kind::Metadata => second.text == "=",
        _ => match first.text {
            "define" | "declare" | "attributes" | "source_filename" | "module" | "^" => true,
            "uselistorder" | "uselistorder_bb" => true,
            "target" => second.kind == Kind::Word,
            word => word.starts_with('$'),
        },
    }
}

/// Reads anything at the top level but a definition.
fn entity<'a>(cursor: &mut Cursor<'a>, tables: &mut Tables<'a>) -> Parsed<()> {
    if !at_entity_or_end(cursor) {
        return Err(cursor.peek().unexpected("`define`, `declare` or a `;` comment"));
    }
    let first = cursor.take();
    match first.kind {
        Kind::Local => {
            cursor.expect("=")?;
            cursor.expect("type")?;
            if tables.types.insert(first.name()?, *cursor).is_some() {
                return Err(first.fault(format!("`{}` is defined twice", first.text)));
            }
            cursor.skip()?;
        }
        Kind::Metadata => {
            cursor.expect("=")?;
            tables.metadata.insert(first.text, *cursor);
        }
        _ if first.text == "attributes" => {
            let group = cursor.expect_kind(Kind::Hash, "a group such as `#0`")?;
            cursor.expect("=")?;
            if let Some(attribute) = attributes::unmodelled_in_group(cursor)? {
                tables.unmodelled_groups.insert(group.text, attribute);
            }
        }
        _ if first.text == "declare" => return declaration(cursor, tables),
        _ => {}
    }
    skip_line(cursor)
}

/// Stopping at the end of the line keeps a mistyped `define` from being skipped too.
fn skip_line(cursor: &mut Cursor) -> Parsed<()> {
    while !cursor.at_line_end() && !cursor.at("define") {
        cursor.skip()?;
    }
    Ok(())
}

/// LLVM replaces the attributes declared for its own intrinsics, but it would honour those on ours.
fn declaration(cursor: &mut Cursor, tables: &mut Tables) -> Parsed<()> {
    let mut inside = *cursor;
    while cursor.peek().kind != Kind::Global {
        if cursor.at_end() || cursor.at("define") {
            return Err(cursor.peek().unexpected("the name of the declared function"));
        }
        cursor.skip()?;
    }
    let name = cursor.take().name()?.to_text();
    cursor.skip_arguments()?;
    skip_line(cursor)?;
    if let Some((Syntax::Limbwise, _)) = split_intrinsic(&name) {
        while inside.peek().start < cursor.peek().start {
            let token = inside.take();
            let promise = matches!(token.text, "noundef" | "range" | "returned");
            if promise || attributes::changes_results(token.text) {
                return Err(token
                    .outside(&format!("`{}` on a declaration", token.text), "put it on the call"));
            }
        }
    }
    tables.declared.insert(name);
    Ok(())
}
