//! Attributes and metadata. Each is honoured, known to leave values alone, or refused.

use super::cursor::Cursor;
use super::diagnostic::{Fault, Parsed};
use super::lexer::{Kind, Token};
use super::literal;
use super::tables::Tables;
use super::types::{self, Type};
use crate::{Attributes, Value};

/// Words about linking and passing, found before a result's type or after a parameter's.
fn only_affects_the_abi(word: &str) -> bool {
    const WORDS: &str = "immarg private internal available_externally linkonce linkonce_odr weak \
        weak_odr external dso_local dso_preemptable default hidden protected dllexport";
    affects_passing(word) || WORDS.split(' ').any(|known| known == word)
}

/// Words that a call must have if its function does.
pub(super) fn affects_passing(word: &str) -> bool {
    let is_attribute = matches!(word, "signext" | "zeroext" | "noext" | "inreg");
    let is_for_gpus = matches!(word, "spir_func" | "spir_kernel" | "ptx_kernel" | "ptx_device");
    // A hexadecimal literal can end in `cc` too, and so can a name.
    let is_other =
        word.starts_with("u0x") || word.starts_with("s0x") || word.starts_with(['%', '@']);
    let convention = word.ends_with("cc") && !is_other || word.starts_with("amdgpu_");
    let numbered = word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok());
    is_attribute || is_for_gpus || convention || numbered
}

/// Function attributes that a straight-line integer function cannot break.
fn only_affects_code_generation(word: &str) -> bool {
    const WORDS: &str = "unnamed_addr local_unnamed_addr addrspace comdat section partition gc align \
        alignstack alwaysinline argmemonly builtin cold convergent denormal_fpenv \
        disable_sanitizer_instrumentation flatten fn_ret_thunk_extern hot hybrid_patchable \
        inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint jumptable memory minsize \
        mustprogress nobuiltin nocallback nocf_check nodivergencesource noduplicate nofree \
        noimplicitfloat noinline noipa nomerge nonlazybind nooutline noprofile norecurse noredzone \
        nosanitize_bounds nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug \
        optforfuzzing optnone optsize readnone readonly returns_twice safestack shadowcallstack \
        skipprofile speculatable speculative_load_hardening ssp sspreq sspstrong strictfp uwtable \
        vscale_range willreturn writeonly";
    word.starts_with("sanitize_") || WORDS.split(' ').any(|known| known == word)
}

/// Function attributes that can make a result undefined or replace it.
pub(super) fn changes_results(word: &str) -> bool {
    matches!(word, "noreturn" | "naked" | "nocreateundeforpoison" | "prologue")
}

pub(super) fn unmodelled(token: Token) -> Fault {
    token.outside(&format!("`{}`", token.text), "it could change a result")
}

/// The attributes of one parameter, argument or result.
#[derive(Default)]
pub(super) struct ParsedAttributes<'a> {
    noundef: bool,
    range: Option<(Token<'a>, Value, Value)>,
    /// `check` refuses it, unless a caller that checks it has taken it.
    pub returned: Option<Token<'a>>,
}

impl<'a> ParsedAttributes<'a> {
    /// Reads attributes up to the first token that is not one.
    pub fn parse(cursor: &mut Cursor<'a>) -> Parsed<Self> {
        let mut parsed = Self::default();
        parsed.extend(cursor).map(|()| parsed)
    }

    pub fn extend(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        loop {
            let token = cursor.peek();
            if token.kind == Kind::String {
                skip_string_attribute(cursor);
            } else if cursor.eat("noundef") {
                self.noundef = true;
            } else if cursor.eat("returned") {
                self.returned = Some(token);
            } else if cursor.eat("range") {
                self.parse_range(token, cursor)?;
            } else if cursor.eat("cc") {
                cursor.expect_kind(Kind::Word, "the number of a calling convention")?;
            } else if token.kind == Kind::Word && only_affects_the_abi(token.text) {
                cursor.take();
            } else {
                return Ok(());
            }
        }
    }

    /// Reads the `(i8 0, 9)` of an attribute or the `{i8 0, i8 9}` of metadata.
    fn parse_range(&mut self, token: Token<'a>, cursor: &mut Cursor) -> Parsed<()> {
        let is_metadata = token.kind == Kind::Metadata;
        cursor.expect(if is_metadata { "{" } else { "(" })?;
        let width = types::integer(cursor)?;
        let low = literal::in_code(cursor.take(), width)?;
        cursor.expect(",")?;
        if is_metadata {
            cursor.expect(&width.to_string())?;
        }
        let high = literal::in_code(cursor.take(), width)?;
        if cursor.at(",") || self.range.is_some_and(|(_, a, b)| (a, b) != (low, high)) {
            return Err(token.outside("a second range", "a value may have one"));
        }
        cursor.expect(if is_metadata { "}" } else { ")" })?;
        if low == high && (is_metadata || !low.is_zero()) {
            return Err(token.fault("the ends of this range must differ"));
        }
        self.range = Some((token, low, high));
        Ok(())
    }

    /// The attributes of a value of type `of`.
    pub fn check(self, of: &Type) -> Parsed<Attributes> {
        if let Some(token) = self.returned {
            return Err(unmodelled(token));
        }
        if let Some((token, low, _)) = self.range
            && *of != Type::Integer(low.width())
        {
            return Err(token.fault(format!("the range is {}, but the value is {of}", low.width())));
        }
        let range = self.range.map(|(_, low, high)| Box::new((low, high)));
        Ok(Attributes { noundef: self.noundef, range, is_poison: false })
    }
}

fn skip_string_attribute(cursor: &mut Cursor) {
    cursor.take();
    if cursor.eat("=") {
        cursor.take();
    }
}

/// Skips what follows the parentheses of a definition or a call.
pub(super) fn skip_function_attributes(cursor: &mut Cursor, tables: &Tables) -> Parsed<()> {
    loop {
        let token = cursor.peek();
        match token.kind {
            Kind::String => skip_string_attribute(cursor),
            Kind::Hash if !is_debug_record(token) => {
                if let Some(attribute) = tables.unmodelled_groups.get(cursor.take().text) {
                    return Err(unmodelled(*attribute));
                }
            }
            Kind::Word if changes_results(token.text) => return Err(unmodelled(token)),
            Kind::Word if token.text == "personality" => {
                cursor.take();
                cursor.expect("ptr")?;
                cursor.take();
            }
            Kind::Word if only_affects_code_generation(token.text) => {
                if cursor.take().text == "align" {
                    cursor.take();
                }
                cursor.skip_arguments()?;
            }
            _ => return Ok(()),
        }
    }
}

/// The first attribute of the group `{...}` that is not known to leave values alone.
pub(super) fn unmodelled_in_group<'a>(cursor: &mut Cursor<'a>) -> Parsed<Option<Token<'a>>> {
    cursor.expect("{")?;
    let mut found = None;
    while !cursor.eat("}") {
        let token = cursor.peek();
        if cursor.at_end() {
            return Err(token.unexpected("`}`"));
        } else if cursor.eat("=") {
            cursor.take();
            continue;
        } else if token.kind == Kind::Word && !only_affects_code_generation(token.text) {
            found = found.or(Some(token));
        }
        cursor.skip()?;
    }
    Ok(found)
}

pub(super) fn is_debug_record(token: Token) -> bool {
    token.text.starts_with("#dbg_")
}

/// Reads the `, !kind !node` pairs that end an instruction. Only a call has a `result` to promise
/// anything about. No other kind of metadata bears on an integer.
pub(super) fn attachments<'a>(
    cursor: &mut Cursor<'a>,
    tables: &Tables,
    mut result: Option<&mut ParsedAttributes<'a>>,
) -> Parsed<()> {
    while cursor.eat(",") {
        let kind = cursor.expect_kind(Kind::Metadata, "metadata or the end of the instruction")?;
        match (kind.text, &mut result) {
            ("!noundef", Some(result)) => result.noundef = true,
            ("!range", Some(result)) => {
                let node = cursor.peek();
                let mut tuple = *tables.metadata.get(node.text).unwrap_or(cursor);
                if !tuple.eat("!") {
                    return Err(node.fault(format!("`{}` is not defined as a range", node.text)));
                }
                result.parse_range(kind, &mut tuple)?;
            }
            ("!noundef" | "!range", None) => return Err(unmodelled(kind)),
            _ => {}
        }
        cursor.skip_metadata()?;
    }
    Ok(())
}
