//! A user's library, and the functions in it that can be tested.

use std::sync::Mutex;

use limbwise_interp::{Batch, Program};

use super::binding::Binding;
use super::discover::{Discovered, discover};
use super::library::shape::Signature;
use super::library::{Callable, Language, Library, SourceFile, wgsl};
use super::request::{Request, Wanted};
use super::spec::modular::Operands;
use super::spec::{Spec, polyfill_function};
use super::{convention, operands};
use crate::{Adapter, Runner, lock};

/// A hand-written polyfill, of which at least one function can be tested.
#[derive(Debug)]
pub struct PolyfillFile {
    pub(super) path: String,
    pub(super) library: Library,
    pub(super) found: Discovered,
    includes: Vec<String>,
    near_misses: Vec<String>,
}

/// One of the user's functions, with what it must compute.
#[derive(Debug)]
pub struct Entry {
    pub callable: Callable,
    pub signature: Signature,
    /// Its programs have the function's name.
    pub spec: Spec,
    pub binding: Binding,
    /// What it is, for the reader of a finding.
    pub about: String,
    /// The smallest input so far whose result was right but not below the modulus, with its size.
    pub unreduced: Mutex<Option<(u64, String)>>,
}

impl Entry {
    pub fn new(
        callable: &Callable,
        signature: Signature,
        mut spec: Spec,
        binding: Binding,
        about: String,
    ) -> Self {
        spec.program = spec.program.renamed(&callable.name);
        spec.with_edges = spec.with_edges.map(|program| program.renamed(&callable.name));
        Self {
            callable: callable.clone(),
            signature,
            spec,
            binding,
            about,
            unreduced: Mutex::default(),
        }
    }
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
        "no function in it has a name such as `u128_add`, so there is nothing to test without --fn{}",
        if .0.is_empty() { String::new() } else { format!("; it has {}", .0.join(", ")) }
    )]
    NoFunctions(Vec<String>),
    /// Another reason.
    #[error("{0}")]
    Other(String),
}

impl PolyfillFile {
    /// Reads the text of a WGSL file whose functions are named as Limbwise's. `path` only names it in messages.
    pub fn parse(path: &str, text: &str) -> Result<Self, PolyfillError> {
        Self::by_names(&[(path.to_owned(), text.into())])
    }

    fn by_names(files: &[SourceFile]) -> Result<Self, PolyfillError> {
        let (library, module) = wgsl::read(&super::library::texts(files)?)?;
        let (entries, near_misses) = convention::entries(&library, &module)?;
        Ok(Self {
            near_misses,
            ..Self::new(files, library, Discovered { entries, ..Discovered::default() })
        })
    }

    fn new(files: &[SourceFile], library: Library, found: Discovered) -> Self {
        let mut paths = files.iter().map(|file| file.0.clone());
        Self {
            path: paths.next().unwrap_or_default(),
            includes: paths.collect(),
            library,
            found,
            near_misses: Vec::new(),
        }
    }

    /// The names of the functions that are tested, in the file's order.
    pub fn functions(&self) -> Vec<String> {
        self.found.entries.iter().map(|entry| entry.callable.name.clone()).collect()
    }

    /// The functions that look like ours, or that nothing calls, and that no tested one calls. Each
    /// is a name, perhaps with the one of ours that it resembles.
    pub fn near_misses(&self) -> &[String] {
        &self.near_misses
    }

    /// Whether only an adapter with 64-bit integers can run it.
    pub fn needs_int64(&self) -> bool {
        self.library.needs_int64
    }

    /// A program for each function, named after it. It has no value for a zero divisor, `MIN / -1`,
    /// a count of the width or more, or a field that leaves the value.
    pub fn programs(&self) -> Vec<Program> {
        self.found.entries.iter().map(|entry| entry.spec.program.clone()).collect()
    }

    /// A further program for each function that has such edge cases, with Limbwise's rules for them.
    pub fn edge_programs(&self) -> Vec<Program> {
        self.found.entries.iter().filter_map(|entry| entry.spec.with_edges.clone()).collect()
    }
}

#[doc(hidden)]
impl PolyfillFile {
    /// Reads the first file, which may use the others. If it has to run functions to bind them, it calls
    /// `adapters` once, and takes the first that can.
    pub fn read<E: From<PolyfillError>>(
        files: &[SourceFile],
        request: &Request,
        adapters: impl FnOnce() -> Result<(Runner, Vec<Adapter>), E>,
    ) -> Result<Self, E> {
        let (mut request, is_unasked) =
            (request.clone(), request.functions.is_empty() && !request.is_auto);
        if is_unasked && Language::of(&files[0].0) == Language::Wgsl {
            return Ok(Self::by_names(files)?);
        }
        let mut file = Self::new(files, Library::read(files)?, Discovered::default());
        if is_unasked {
            let ours =
                file.library.functions.iter().filter(|it| polyfill_function(&it.name).is_some());
            request.functions = ours
                .map(|it| (it.name.clone(), Wanted { name: it.name.clone(), program: None }))
                .collect();
            request.functions.first().ok_or(PolyfillError::NoFunctions(Vec::new()))?;
        }
        let (runner, adapters) = adapters()?;
        let adapter = adapters.iter().find(|adapter| file.lack(adapter).is_none());
        let lack = || {
            PolyfillError::Other(format!(
                "it needs an adapter with {}",
                adapters.iter().find_map(|it| file.lack(it)).unwrap_or("a driver")
            ))
        };
        file.found = discover(
            &file.library,
            &request,
            &mut runner.supervise(adapter.ok_or_else(lack)?.clone()),
        )?;
        Ok(file)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// What an adapter would need to run it.
    pub fn lack(&self, adapter: &Adapter) -> Option<&'static str> {
        let spirv = (self.library.is_spirv() && !adapter.spirv).then_some("SPIR-V passthrough");
        spirv.or((self.needs_int64() && !adapter.int64).then_some("64-bit integers"))
    }

    /// One job's rows for one of its programs.
    pub fn inputs(&self, program: &Program, seed: u64) -> Option<Batch> {
        let entry = self.entry(program.name())?;
        Some(operands::aimed(
            &entry.spec,
            program,
            self.found.request.limb_bits.unwrap_or(32),
            seed,
        ))
    }

    /// The functions that `--fn auto` did not match, each with the reason.
    pub fn unmatched(&self) -> &[String] {
        &self.found.unmatched
    }

    pub fn warnings(&self) -> &[String] {
        &self.found.warnings
    }

    /// A sentence for each function that has given a result that was right but not below the modulus.
    pub fn notes(&self) -> Vec<String> {
        let note = |entry: &Entry| {
            Some(format!(
                "{} is right modulo p, but not always below it: {}",
                entry.callable.name,
                lock(&entry.unreduced).as_ref()?.1
            ))
        };
        self.found.entries.iter().filter_map(note).collect()
    }

    /// The options, without their dashes, that say all that was worked out. If `--results` was left to
    /// `--fn auto`, it is the strictest that holds so far, or with `as_run`, what is being applied.
    pub fn options(&self, as_run: bool) -> Vec<(String, String)> {
        let Request {
            modulus, r_bits, operands, is_congruent, limb_bits, is_highest_first, ..
        } = &self.found.request;
        let entries = self.found.entries.iter().filter(|_| limb_bits.is_some());
        let fields = || entries.clone().filter_map(|entry| entry.spec.field.as_ref());
        let is_congruent = if as_run {
            self.is_congruent()
        } else {
            is_congruent.unwrap_or(!self.notes().is_empty())
        };
        let modular = [
            ("modulus", modulus.as_ref().map(ToString::to_string)),
            (
                "r-bits",
                r_bits
                    .filter(|bits| fields().any(|it| it.op.uses_r() && it.width.bits() != *bits))
                    .map(|it| it.to_string()),
            ),
            (
                "operands",
                (*operands != Operands::Below).then(|| format!("{operands:?}").to_lowercase()),
            ),
            ("results", Some(if is_congruent { "congruent" } else { "exact" }.into())),
        ];
        let limbs = [
            ("limb-bits", limb_bits.map(|bits| bits.to_string())),
            (
                "limb-order",
                is_highest_first.map(|it| if it { "highest-first" } else { "lowest-first" }.into()),
            ),
        ];
        let includes = self.includes.iter().map(|path| ("include", Some(path.clone())));
        let functions = entries
            .clone()
            .map(|it| ("fn", Some(format!("{}={}", it.callable.name, it.spec.name))));
        let all = includes
            .chain(functions)
            .chain(modular.into_iter().filter(|_| fields().next().is_some()))
            .chain(limbs);
        all.filter_map(|(option, value)| Some((option.to_owned(), value?))).collect()
    }

    pub(super) fn is_congruent(&self) -> bool {
        self.found.request.is_congruent.unwrap_or(self.found.request.is_auto)
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Entry> {
        self.found.entries.iter().find(|entry| entry.callable.name == name)
    }
}
