//! Turns any bytes into a valid program.

mod choices;
mod grower;
mod guards;
mod idioms;
mod literals;
mod menu;
mod restrict;
mod splice;
mod swarm;
mod term;

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use limbwise_interp::{Batch, Op, Program};

use choices::Choices;
use grower::Grower;
pub(crate) use menu::Menu;
pub use restrict::{Ops, RestrictionError, Widths};

use crate::generate_inputs;
use crate::merge::merge;
use crate::tuning::TUNING;

/// Makes well-typed programs whose results are mostly defined. The default uses every op and width.
#[derive(Clone, Debug)]
pub struct Generator {
    /// One for each class that the restrictions leave, smallest first; at least one.
    pub(crate) menus: Vec<Menu>,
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
        Ok(Self { menus })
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
            let mut bytes = [0; 1024];
            rng.fill(&mut bytes);
            let program = self.menus[0].program(&mut Unstructured::new(&bytes));
            let inputs = generate_inputs(&program, *TUNING.rows.start(), rng.u64(..));
            members.extend((inputs.rows() > 0).then_some((program, inputs)));
        }
        merge(members.iter().map(|(program, inputs)| (program, inputs)))
    }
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
