//! Turns any bytes into a valid program.

mod choices;
mod grower;
mod guards;
mod idioms;
mod literals;
mod menu;
mod mutate;
mod restrict;
mod short;
mod splice;
mod swarm;
mod term;
mod trivial;

use std::collections::BTreeSet;
use std::sync::Arc;

use arbitrary::Unstructured;
use limbwise_interp::{Batch, Op, Program, Width};

use choices::Choices;
use grower::Grower;
pub(crate) use menu::Menu;
pub use restrict::{Ops, RestrictionError, Widths};
pub(crate) use short::Weights;

use crate::generate_inputs;
use crate::merge::merge;
use crate::tuning::{Chance, TUNING};

/// Makes well-typed programs whose results are mostly defined. The default uses every op and width.
#[derive(Clone, Debug)]
pub struct Generator {
    /// One for each class that the restrictions leave, smallest first; at least one.
    pub(crate) menus: Vec<Menu>,
    /// For a campaign on compilers.
    short: Option<short::Weights>,
    /// What a campaign mutates, in place of generating.
    seeds: Vec<Program>,
}

impl Generator {
    /// A generator whose programs use nothing but these widths and ops, apart from the `i1` of a
    /// condition, a carry or an overflow.
    pub fn new(widths: &Widths, ops: &Ops) -> Result<Self, RestrictionError> {
        if widths.0.is_empty() || ops.0.is_empty() {
            return Err(RestrictionError::Empty);
        }
        let classes = [&TUNING.tiny, &TUNING.medium, &TUNING.wide].into_iter();
        let menus: Vec<_> = classes.filter_map(|class| Menu::new(class, widths, ops)).collect();
        if menus.is_empty() {
            return Err(RestrictionError::NothingToGenerate(ops.0.iter().copied().collect()));
        }
        Ok(Self { menus, short: None, seeds: Vec::new() })
    }

    /// Makes a campaign run what suits an optimiser or a code generator: mostly short programs at small
    /// widths, and mutated idioms, one to a job.
    #[must_use]
    pub fn for_compilers(self) -> Self {
        Self { short: Some(short::Weights::new(&self.menus)), ..self }
    }

    /// Makes a campaign run small mutations of these programs.
    #[must_use]
    pub fn mutating(self, seeds: Vec<Program>) -> Self {
        Self { seeds, ..self.for_compilers() }
    }

    pub(crate) fn is_for_compilers(&self) -> bool {
        self.short.is_some()
    }

    /// A program for a campaign on compilers, which has kept those in `corpus`.
    pub(crate) fn short_program(
        &self,
        corpus: &[Arc<Program>],
        rng: &mut fastrand::Rng,
    ) -> Option<Program> {
        let weights = self.short.as_ref()?;
        let usual = |menu: &Menu, rng: &mut fastrand::Rng| {
            menu.program(&mut Unstructured::new(&random_bytes(rng)))
        };
        let idiom = |peephole, rng: &mut fastrand::Rng| {
            let width = weights.width(rng, |it| it != Width::BOOL)?;
            let menu = self.menus.iter().find(|it| it.width(width.bits()).is_some())?;
            let bytes = random_bytes(rng);
            Grower::idiom_alone(menu, width, peephole, Choices(&mut Unstructured::new(&bytes)))
        };
        let (mut program, mutations) = match rng.u16(..1000) {
            600.. if !corpus.is_empty() => ((**rng.choice(corpus)?).clone(), 1..=2),
            _ if !self.seeds.is_empty() => (rng.choice(&self.seeds)?.renamed("mutated"), 1..=3),
            // Long and wide ones take a hundred times as long.
            0..3 => return Some(usual(rng.choice(&self.menus)?, rng)),
            3..70 => (usual(&self.menus[0], rng), 1..=3),
            70..220 => (idiom(TUNING.peephole, rng)?, 0..=2),
            220..350 => (weights.chain(rng)?, 0..=0),
            // While nothing is kept, as always with a code generator: the shape that most rules have.
            600.. => (idiom(Chance::CERTAIN, rng)?, 0..=1),
            _ => (weights.program(rng).unwrap_or_else(|| usual(&self.menus[0], rng)), 0..=1),
        };
        for _ in 0..rng.u8(mutations) {
            program = weights.mutate(&program, rng).unwrap_or(program);
        }
        // A compiler's own tests are often trivial on purpose.
        let is_given = |it: &Program| !self.seeds.is_empty() && !it.instructions().is_empty();
        Some(program).filter(|it| is_given(it) || is_worth_running(it, rng))
    }

    /// The ops that it can generate: those asked for that exist at the chosen widths.
    pub fn ops(&self) -> BTreeSet<Op> {
        self.menus.iter().flat_map(|menu| &menu.ops).copied().collect()
    }

    /// The program that these bytes stand for. Any bytes will do, and so will none.
    pub fn program(&self, bytes: &mut Unstructured<'_>) -> Program {
        let menus = self.menus.iter().map(|menu| (menu, menu.class.share));
        Choices(bytes).weighted(menus).expect("a generator has a menu").program(bytes)
    }

    /// Several of its smallest programs as one, with inputs made for each. They have separate
    /// parameters and results, and share one compilation. `None` if no inputs could be found.
    pub fn pack(&self, seed: u64) -> Option<(Program, Batch)> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut members = Vec::new();
        for _ in 0..*TUNING.pack.end() {
            let program = self.menus[0].program(&mut Unstructured::new(&random_bytes(&mut rng)));
            let inputs = generate_inputs(&program, *TUNING.rows.start(), rng.u64(..));
            members.extend((inputs.rows() > 0).then_some((program, inputs)));
        }
        merge(members.iter().map(|(program, inputs)| (program, inputs)))
    }
}

/// Some trivial programs are kept, since rules for those have bugs too.
pub(crate) fn is_worth_running(program: &Program, rng: &mut fastrand::Rng) -> bool {
    !program.instructions().is_empty()
        && (TUNING.trivial_kept.sample(rng) || !trivial::is_trivial(program))
}

/// More than a program or a variant reads.
pub(crate) fn random_bytes(rng: &mut fastrand::Rng) -> [u8; 1024] {
    let mut bytes = [0; 1024];
    rng.fill(&mut bytes);
    bytes
}

impl Default for Generator {
    fn default() -> Self {
        Self::new(&Widths::default(), &Ops::default()).expect("some op exists at some width")
    }
}

impl Menu {
    pub(crate) fn program(&self, bytes: &mut Unstructured<'_>) -> Program {
        Grower::grow(self, Choices(bytes))
    }
}
