//! A user's WGSL file, and the functions in it that are named as ours.

use std::collections::HashSet;

use limbwise_interp::Program;
use limbwise_lower::polyfill::Function;
use naga::valid::{Capabilities, FunctionInfo, GlobalUse, ValidationFlags, Validator};
use naga::{AddressSpace, Block, Handle, Module, Statement};

use super::shape::{Signature, declaration};
use super::{names, plain};

/// A hand-written polyfill in WGSL, of which at least one function can be tested.
#[derive(Debug)]
pub struct PolyfillFile {
    pub(super) path: String,
    pub(super) source: String,
    pub(super) entries: Vec<Entry>,
    near_misses: Vec<String>,
    needs_int64: bool,
}

/// One of the user's functions, with ours of that name.
#[derive(Debug)]
pub(super) struct Entry {
    pub function: Function,
    pub signature: Signature,
    /// The definition without its edge rules, if it has any.
    pub plain: Option<Program>,
    pub line: u32,
}

/// Why a file cannot be tested.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PolyfillError {
    /// It is not valid WGSL. This is naga's diagnostic.
    #[error("it is not valid WGSL:\n{}", .0.trim_end())]
    Invalid(String),
    /// It is valid, but needs an optional feature other than 64-bit integers, such as `f16`.
    #[error("take out what needs an optional feature other than 64-bit integers:\n{}", .0.trim_end())]
    NeedsFeature(String),
    /// Functions have our names and cannot be called as ours. There is a message for each.
    #[error("wrap or rename what has the name of a function that it is not:\n{}", .0.join("\n"))]
    Unfit(Vec<String>),
    /// No function has one of our names. These are the near misses.
    #[error(
        "no function in it has a name such as `u128_add`, so there is nothing to test{}",
        if .0.is_empty() { String::new() } else { format!("; it has {}", .0.join(", ")) }
    )]
    NoFunctions(Vec<String>),
}

impl PolyfillFile {
    /// Reads the text of a file. `path` only names it in messages.
    pub fn parse(path: &str, text: &str) -> Result<Self, PolyfillError> {
        let source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let module = naga::front::wgsl::parse_str(&source)
            .map_err(|it| PolyfillError::Invalid(it.emit_to_string_with_path(&source, path)))?;
        let validate = |capabilities| {
            Validator::new(ValidationFlags::all(), capabilities)
                .validate(&module)
                .map_err(|it| it.emit_to_string_with_path(&source, path))
        };
        validate(Capabilities::all()).map_err(PolyfillError::Invalid)?;
        let info = validate(Capabilities::default() | Capabilities::SHADER_INT64)
            .map_err(PolyfillError::NeedsFeature)?;

        let (mut entries, mut unfit) = (Vec::new(), Vec::new());
        let (mut named, mut others) = (Vec::new(), Vec::new());
        // naga puts each function before those that call it.
        let mut functions: Vec<_> = module.functions.iter().collect();
        let place = |handle| module.functions.get_span(handle).location(&source);
        functions.sort_by_cached_key(|(handle, _)| place(*handle).offset);
        for (handle, theirs) in functions {
            let name = theirs.name.as_deref().unwrap_or_default();
            let Some(function) = names::function(name) else {
                others.push((handle, name));
                continue;
            };
            named.push(handle);
            let line = place(handle).line_number;
            let signature = Signature::of(&module, theirs, &function)
                .map_err(|why| format!("{why}; it must be `{}`", declaration(&function)));
            match self_contained(&module, &info[handle]).and(signature) {
                Ok(signature) => {
                    let plain = plain::program(&function);
                    entries.push(Entry { function, signature, plain, line });
                }
                Err(why) => unfit.push(format!("{path}:{line}: {name}: {why}")),
            }
        }
        if !unfit.is_empty() {
            return Err(PolyfillError::Unfit(unfit));
        }
        let tested = tested(&module, &named);
        let called: HashSet<_> =
            module.functions.iter().flat_map(|(_, it)| callees(&it.body)).collect();
        let near_misses = (others.into_iter().filter(|(handle, _)| !tested.contains(handle)))
            .filter_map(|(handle, name)| near_miss(name, called.contains(&handle)))
            .collect();
        if entries.is_empty() {
            return Err(PolyfillError::NoFunctions(near_misses));
        }
        let needs_int64 = validate(Capabilities::default()).is_err();
        Ok(Self { path: path.to_owned(), source, entries, near_misses, needs_int64 })
    }

    /// The names of the functions that are tested, in the file's order.
    pub fn functions(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.function.name()).collect()
    }

    /// The functions that look like ours, or that nothing calls, and that no tested one calls. Each
    /// is a name, perhaps with the one of ours that it resembles.
    pub fn near_misses(&self) -> &[String] {
        &self.near_misses
    }

    /// Whether only an adapter with 64-bit integers can run it.
    pub fn needs_int64(&self) -> bool {
        self.needs_int64
    }

    /// A program for each function, named after it. It has no value for a zero divisor, `MIN / -1`,
    /// a count of the width or more, or a field that leaves the value.
    pub fn programs(&self) -> Vec<Program> {
        let program = |it: &Entry| it.plain.as_ref().unwrap_or(it.function.definition()).clone();
        self.entries.iter().map(program).collect()
    }

    /// A further program for each function that has such edge cases, with Limbwise's rules for them.
    pub fn edge_programs(&self) -> Vec<Program> {
        let with_edges = self.entries.iter().filter(|entry| entry.plain.is_some());
        with_edges.map(|entry| entry.function.definition().clone()).collect()
    }
}

/// The functions that a block calls, with or without a result.
fn callees(block: &Block) -> Vec<Handle<naga::Function>> {
    let of_statement = |statement: &Statement| match statement {
        Statement::Call { function, .. } => vec![*function],
        Statement::Block(block) => callees(block),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => {
            [callees(first), callees(second)].concat()
        }
        Statement::Switch { cases, .. } => cases.iter().flat_map(|it| callees(&it.body)).collect(),
        _ => Vec::new(),
    };
    block.iter().flat_map(of_statement).collect()
}

/// The functions that have our names, and all that those call, however indirectly.
fn tested(module: &Module, named: &[Handle<naga::Function>]) -> HashSet<Handle<naga::Function>> {
    let (mut tested, mut pending) = (HashSet::new(), named.to_vec());
    while let Some(handle) = pending.pop() {
        if tested.insert(handle) {
            pending.extend(callees(&module.functions[handle].body));
        }
    }
    tested
}

/// A warning about an untested function leaves out its helpers, unless they look like ours.
fn near_miss(name: &str, is_called: bool) -> Option<String> {
    (names::has_type_prefix(name) || !is_called).then(|| match names::suggestion(name) {
        Some(ours) => format!("{name} (is it {ours}?)"),
        None => name.to_owned(),
    })
}

/// A function that reads what the rest of its shader would have set up could only fail.
fn self_contained(module: &Module, info: &FunctionInfo) -> Result<(), String> {
    for (handle, global) in module.global_variables.iter() {
        let is_own = global.space == AddressSpace::Private
            && (global.init.is_some() || info[handle].contains(GlobalUse::WRITE));
        if !info[handle].is_empty() && !is_own {
            let name = global.name.as_deref().unwrap_or_default();
            return Err(format!("it uses `{name}`, which Limbwise cannot supply"));
        }
    }
    Ok(())
}
