//! Chooses a polyfill's functions, and writes its file.

use limbwise_interp::Program;

use super::linker::Linker;
use super::{Function, IntType, rust, user};
use crate::axes::Limb;
use crate::kernel::LOOP_BUDGET;
use crate::write::source::{Lang, Library, comment};
use crate::{Error, Lowering};

const NOT_CONSTANT_TIME: &str = "This code is not constant-time. Do not use it on secrets.";

/// A library of functions on wide integers.
///
/// ```
/// use limbwise_lower::polyfill::{Lang, Polyfill};
///
/// let polyfill = Polyfill::new(&["u128".parse()?]).only(&["add", "mul"])?;
/// assert!(polyfill.source(Lang::Wgsl).contains("fn u128_add(a: U128, b: U128) -> U128"));
/// # Ok::<(), limbwise_lower::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Polyfill {
    types: Vec<IntType>,
    limb: Limb,
    catalogue: Vec<Function>,
    /// Empty for all.
    ops: Vec<String>,
}

impl Polyfill {
    /// Every function of these types, on 32-bit limbs.
    pub fn new(types: &[IntType]) -> Self {
        let is_first = |(position, ty): &(usize, &IntType)| !types[..*position].contains(ty);
        let types = Vec::from_iter(types.iter().enumerate().filter(is_first).map(|(_, ty)| *ty));
        Self { catalogue: Function::all(&types), types, limb: Limb::U32, ops: Vec::new() }
    }

    /// Uses 64-bit limbs.
    pub fn with_u64_limbs(self) -> Self {
        Self { limb: Limb::U64, ..self }
    }

    /// Keeps only these functions, such as `add` or `u128_add`, and those that they call.
    pub fn only(self, ops: &[impl AsRef<str>]) -> Result<Self, Error> {
        let ops = Vec::from_iter(ops.iter().map(|op| op.as_ref().trim().to_owned()));
        match ops.iter().find(|op| !self.catalogue.iter().any(|it| has_name(it, op))) {
            None => Ok(Self { ops, ..self }),
            Some(unknown) => {
                let mut known = Vec::from_iter(self.catalogue.iter().map(|it| it.op.as_str()));
                known.sort_unstable();
                known.dedup();
                Err(Error::UnknownFunction(unknown.clone(), known.join(", ")))
            }
        }
    }

    /// The text of the library.
    pub fn source(&self, lang: Lang) -> String {
        let library = self.library(lang);
        let mut text = format!("{}\n{}", comment("//", &self.header(lang)), library.source(lang));
        if lang == Lang::Rust {
            let mut present = self.catalogue.clone();
            present.retain(|function| library.routine(&function.name()).is_some());
            text += &format!("\n{}", rust::impls(&self.types, &present, self.limb));
        }
        text
    }

    fn library(&self, lang: Lang) -> Library {
        let mut linker = Linker::new(lang, self.limb);
        self.types.iter().for_each(|ty| linker.declare(*ty));
        for function in &self.catalogue {
            if self.ops.is_empty() || self.ops.iter().any(|op| has_name(function, op)) {
                linker.require(&function.name(), &self.catalogue);
            }
        }
        linker.library
    }

    fn header(&self, lang: Lang) -> String {
        let types = Vec::from_iter(self.types.iter().map(IntType::to_string));
        let (bits, version) = (self.limb.bits(), env!("CARGO_PKG_VERSION"));
        let limb = if self.limb == Limb::U64 { " --limb u64" } else { "" };
        let ops = if self.ops.is_empty() { "" } else { " --ops " }.to_owned() + &self.ops.join(",");
        format!(
            "{} on {bits}-bit limbs, made by Limbwise {version} from the lowering that its fuzzer tests:\n\
             limbwise polyfill --type {} --lang {lang}{limb}{ops}\n\n\
             Layout: the lowest limb comes first, so the bytes are those of a little-endian host's \
             integer. Where the width does not fill the top limb, the spare bits are zero, in a negative \
             number too. Keep them so: with one set, a result is unspecified, though nothing undefined happens.\n\n\
             Every function is defined for every input. Arithmetic wraps, a / 0 is a, a % 0 is 0, \
             and a shift's count is taken modulo the width.\n\n\
             {NOT_CONSTANT_TIME}",
            types.join(", "),
            types.join(","),
        )
    }
}

/// A program as a readable compute shader: a function over a polyfill's structs, and an entry point
/// with the buffers of a [`Kernel`](crate::Kernel). Rust gets no entry point.
///
/// Of `lowering`, only a limb of 64 bits has an effect; any other gives 32.
pub fn shader(program: &Program, lang: Lang, lowering: Lowering) -> String {
    let limb = if lowering.limb == Limb::U64 { Limb::U64 } else { Limb::U32 };
    let mut linker = Linker::new(lang, limb);
    let name = user::add_function(&mut linker, program);
    if lang != Lang::Rust {
        let results = Vec::from_iter(program.result_widths().map(user::value_type));
        user::add_entry(&mut linker, name.clone(), &user::parameters(program), &results);
    }
    let mut header = format!(
        "{name} on {}-bit limbs, made by Limbwise {} from the lowering that its fuzzer tests.\n\n\
         The lowest limb comes first. Bits above a value's width must be zero, in a negative number \
         too. Where the function's result is poison or undefined, this code gives some value and \
         does nothing undefined.\n\n{NOT_CONSTANT_TIME}",
        limb.bits(),
        env!("CARGO_PKG_VERSION"),
    );
    if linker.library.module().loop_cost() > LOOP_BUDGET {
        header += "\n\nWarning: its loops may make more than 65,535 passes, after which Mesa 22's \
                   llvmpipe silently leaves them.";
    }
    let version = if lang == Lang::Glsl { "#version 450\n" } else { "" };
    format!("{version}{}\n{}", comment("//", &header), linker.library.source(lang))
}

fn has_name(function: &Function, name: &str) -> bool {
    function.op == name || function.name() == name
}
