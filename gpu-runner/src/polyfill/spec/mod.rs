//! What a user's function must compute.

pub mod modular;
pub mod modulus;
mod plain;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use limbwise_interp::{Batch, Outcomes, Program, Width};
use limbwise_lower::polyfill::{Function, IntType};
use modular::{Field, Modular};

#[derive(Clone, Debug)]
pub struct Spec {
    /// What follows `=` in `--fn`.
    pub name: String,
    /// It has no value where hand-written code often has none, such as for a zero divisor.
    pub program: Program,
    /// The same with Limbwise's rules for those inputs, if there are any.
    pub with_edges: Option<Program>,
    pub field: Option<Field>,
    /// The rows by which a function is recognised, and their results.
    pub ordinary: OnceLock<(Batch, Outcomes)>,
}

impl Spec {
    pub fn of_polyfill(name: &str, function: &Function) -> Self {
        let definition = function.definition().clone();
        let (program, with_edges) = match plain::program(function) {
            Some(plain) => (plain, Some(definition)),
            None => (definition, None),
        };
        Self { with_edges, ..Self::of_program(name, program) }
    }

    pub fn of_program(name: &str, program: Program) -> Self {
        Self {
            name: name.to_owned(),
            program,
            with_edges: None,
            field: None,
            ordinary: OnceLock::new(),
        }
    }

    pub fn of_field(field: Field) -> Result<Self, String> {
        let name = Modular::ALL.iter().find(|it| it.1 == field.op).map_or("", |it| it.0);
        Ok(Self { field: Some(field.clone()), ..Self::of_program(name, field.program()?) })
    }

    /// Whether it multiplies, where rare carries need the most rows.
    pub fn is_product(&self) -> bool {
        ["mul", "square", "_mont"].iter().any(|word| self.name.contains(word))
            || self.field.as_ref().is_some_and(|it| it.is_double)
    }
}

/// The functions of an unsigned polyfill, by their names without the type.
pub fn unsigned(width: Width) -> Vec<Spec> {
    let ty = format!("u{}", width.bits());
    let spec = |function: &Function| Spec::of_polyfill(&function.name()[ty.len() + 1..], function);
    Function::all(&[ty.parse().expect("it is a type")]).iter().map(spec).collect()
}

/// Our function of exactly this name.
pub fn polyfill_function(name: &str) -> Option<Function> {
    let types: BTreeSet<IntType> = name.split('_').filter_map(|word| word.parse().ok()).collect();
    Function::all(&Vec::from_iter(types)).into_iter().find(|function| function.name() == name)
}
