//! Libraries as source code that people read and keep, in five languages.
//!
//! A kernel's WGSL shows the limb IR statement by statement, as a finding needs. This writer
//! simplifies: it has structs, scoped names, and no variable that is used only once.

mod body;
mod declarations;
mod expressions;
mod usage;
mod wrap;

use std::fmt;

pub use wrap::comment;

use crate::ir::{Function, Module, Ty};

/// A language in which polyfills are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lang {
    /// WGSL. Its 64-bit integers are an extension of naga's.
    Wgsl,
    /// GLSL 4.00 and later.
    Glsl,
    /// HLSL for shader model 5.0, or 6.0 with 64-bit limbs.
    Hlsl,
    /// The Metal Shading Language.
    Msl,
    /// Rust without `std`.
    Rust,
}

impl fmt::Display for Lang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wgsl => "wgsl",
            Self::Glsl => "glsl",
            Self::Hlsl => "hlsl",
            Self::Msl => "msl",
            Self::Rust => "rust",
        })
    }
}

/// Structs, constants and functions, each defined before its first use.
#[derive(Clone, Debug)]
pub struct Library {
    pub limb: Ty,
    /// The integer structs, with their comments and their numbers of limbs.
    pub integers: Vec<(String, String, u32)>,
    pub constants: Vec<Constant>,
    pub routines: Vec<Routine>,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    /// The name of its struct.
    pub record: String,
    pub limbs: Vec<u64>,
}

/// A function with what its source needs beyond the limb IR.
#[derive(Clone, Debug)]
pub struct Routine {
    pub function: Function,
    pub comment: String,
    pub role: Role,
    /// How several results are returned.
    pub bundle: Option<Bundle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Public,
    Helper,
    Entry,
}

/// A struct of results.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub name: String,
    /// What a caller names a variable of it.
    pub hint: &'static str,
    pub fields: Vec<String>,
}

impl Library {
    pub fn routine(&self, name: &str) -> Option<&Routine> {
        self.routines.iter().find(|routine| routine.function.name == name)
    }

    /// The same code, to be simulated or measured.
    pub fn module(&self) -> Module {
        let functions = self.routines.iter().map(|routine| routine.function.clone()).collect();
        Module { element: self.limb, functions }
    }

    /// Everything but the opening comment.
    pub fn source(&self, lang: Lang) -> String {
        let mut items = Vec::from_iter(lang.preamble(self.limb).map(str::to_owned));
        for (name, text, len) in &self.integers {
            let constants = self.constants.iter().filter(|constant| constant.record == *name);
            items.push(lang.documentation(text) + &lang.integer_struct(name, self.limb, *len));
            items.push(constants.map(|constant| lang.constant_item(constant, self.limb)).collect());
        }
        let mut bundles = Vec::new();
        for routine in &self.routines {
            let bundle = routine.bundle.as_ref().filter(|_| lang != Lang::Rust);
            if let Some(bundle) = bundle.filter(|bundle| !bundles.contains(&&bundle.name)) {
                bundles.push(&bundle.name);
                items.push(lang.bundle_struct(bundle, &routine.function));
            }
            items.push(body::write(self, routine, lang));
        }
        items.join("\n")
    }
}
