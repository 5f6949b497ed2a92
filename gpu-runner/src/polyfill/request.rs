//! What a user says of their functions.

use limbwise_interp::{Program, Width};

use super::spec::modular::{Field, Modular, Operands};
use super::spec::modulus::Modulus;
use super::spec::{self, Spec};

/// What is `None` is worked out by running the functions, or has a default.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Each with its name.
    pub functions: Vec<(String, Wanted)>,
    /// Whether to recognise the other functions.
    pub is_auto: bool,
    /// For the modular specs.
    pub modulus: Option<Modulus>,
    /// R is 2 to this power.
    pub r_bits: Option<u32>,
    /// For the modular specs.
    pub operands: Operands,
    /// Whether a modular result need only be right modulo the modulus.
    pub is_congruent: Option<bool>,
    /// The bits in a limb.
    pub limb_bits: Option<u32>,
    /// The order of the limbs.
    pub is_highest_first: Option<bool>,
}

/// A spec as the user names it.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub(super) name: String,
    pub(super) program: Option<Box<Program>>,
}

impl Wanted {
    /// A modular function, or a polyfill's with or without its type.
    pub fn named(name: &str) -> Result<Self, String> {
        let wanted = Self { name: name.to_owned(), program: None };
        let plain = spec::unsigned(Width::MAX);
        if wanted.is_modular()
            || plain.iter().any(|it| it.name == name)
            || spec::polyfill_function(name).is_some()
        {
            return Ok(wanted);
        }
        let names = Vec::from_iter(
            Modular::ALL.iter().map(|it| it.0).chain(plain.iter().map(|it| &*it.name)),
        );
        Err(format!(
            "a spec is FILE.ll, a signed function such as i256_lt, or one of: {}",
            names.join(", ")
        ))
    }

    /// A function from the file that `name` says.
    pub fn program(name: &str, program: Program) -> Self {
        Self { name: name.to_owned(), program: Some(program.into()) }
    }

    /// Whether it needs a modulus.
    pub fn is_modular(&self) -> bool {
        Modular::ALL.iter().any(|it| it.0 == self.name)
    }

    /// The spec, if it has widths of its own.
    pub(super) fn fixed(&self) -> Option<Spec> {
        let own =
            self.program.as_ref().map(|program| Spec::of_program(&self.name, (**program).clone()));
        own.or_else(|| Some(Spec::of_polyfill(&self.name, &spec::polyfill_function(&self.name)?)))
    }
}

impl Request {
    pub(super) fn field(
        &self,
        op: Modular,
        modulus: &Modulus,
        limb_bits: u32,
        is_double: bool,
    ) -> Option<Field> {
        let width = Width::new(limb_bits.min(Width::MAX.bits())).ok()?;
        let can_be_double =
            matches!(op, Modular::Reduce | Modular::FromMont) && width.bits() == limb_bits;
        let (r_bits, operands) = (self.r_bits.unwrap_or(limb_bits), self.operands);
        (can_be_double || !is_double).then(|| Field {
            op,
            modulus: modulus.clone(),
            width,
            r_bits,
            operands,
            is_double,
        })
    }

    /// The specs for a command that has the functions, on as many 32-bit limbs as the modulus needs.
    pub fn for_command(&self) -> Result<CommandSpecs, String> {
        let spec = |(name, wanted): &(String, Wanted)| {
            let op = Modular::ALL.iter().find(|it| it.0 == wanted.name).zip(self.modulus.as_ref());
            let field = op.and_then(|(op, p)| {
                self.field(op.1, p, p.0.bits().next_multiple_of(32) as u32, false)
            });
            let spec = field.map(Spec::of_field).transpose()?.or_else(|| wanted.fixed());
            let spec = spec.ok_or_else(|| {
                format!("a command needs the type in the spec, as in u256_{}", wanted.name)
            })?;
            Ok(Spec { program: spec.program.renamed(name), ..spec })
        };
        self.functions.iter().map(spec).collect::<Result<_, _>>().map(CommandSpecs)
    }
}

/// What a command's functions must compute.
#[derive(Default)]
pub struct CommandSpecs(Vec<Spec>);

impl CommandSpecs {
    /// Each is named after its function.
    pub fn programs(&self) -> Vec<Program> {
        self.0.iter().map(|spec| spec.program.clone()).collect()
    }

    /// One job's rows, for one of these programs or any other.
    pub fn inputs(&self, program: &Program, seed: u64) -> limbwise_interp::Batch {
        let own = self.0.iter().find(|spec| spec.program.name() == program.name()).cloned();
        super::operands::aimed(
            &own.unwrap_or_else(|| Spec::of_program("", program.clone())),
            program,
            32,
            seed,
        )
    }
}
