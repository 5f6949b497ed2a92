//! Values as limbs, and iteration over them, which is written unrolled or as loops.
//!
//! Every algorithm is written once against these, whatever the shape.

use crate::Lowering;
use crate::ir::build::{Builder, Operand, Val};
use crate::ir::{Expression, Name, Place, Ty, VariableId};
use crate::layout::Format;

/// An op whose nested loops would take more passes than this has its inner ones unrolled.
const PASSES_PER_OP: u32 = 16_000;

/// An integer as limbs. Unless said otherwise, the top limb's spare bits are zero.
#[derive(Clone)]
pub struct Wide<'f> {
    builder: &'f Builder,
    pub format: Format,
    storage: Storage<'f>,
}

#[derive(Clone)]
enum Storage<'f> {
    /// Scalars, which only a constant can index, and which must not be set from a nested block.
    Registers(Vec<Val<'f>>),
    /// An array, which clones share.
    Memory(VariableId),
}

impl<'f> Wide<'f> {
    pub fn in_registers(builder: &'f Builder, format: Format, limbs: Vec<Val<'f>>) -> Self {
        Self { builder, format, storage: Storage::Registers(limbs) }
    }

    pub fn in_variable(builder: &'f Builder, format: Format, variable: VariableId) -> Self {
        Self { builder, format, storage: Storage::Memory(variable) }
    }

    /// A new array of zeros.
    pub fn declare(builder: &'f Builder, name: &'static str, format: Format) -> Self {
        let variable = builder.declare(name.into(), format.limb.ty(), Some(format.len()), &[]);
        Self::in_variable(builder, format, variable)
    }

    pub fn len(&self) -> u32 {
        self.format.len()
    }

    pub fn get(&self, index: impl Operand<'f>) -> Val<'f> {
        let index = index.value(self.builder, Ty::U32);
        match &self.storage {
            Storage::Registers(limbs) => limbs[register(index)],
            Storage::Memory(variable) => {
                let load = Expression::Load(Place::Element(*variable, index.id));
                self.builder.define(self.format.limb.ty(), load)
            }
        }
    }

    pub fn set(&mut self, index: impl Operand<'f>, limb: Val<'f>) {
        let index = index.value(self.builder, Ty::U32);
        match &mut self.storage {
            Storage::Registers(limbs) => limbs[register(index)] = limb,
            Storage::Memory(variable) => {
                self.builder.store(Place::Element(*variable, index.id), limb)
            }
        }
    }

    /// Limb `index`, or `fill` if that is past the end. A negative index wraps, and gives `fill`.
    pub fn get_or(&self, index: Val<'f>, fill: impl Operand<'f>) -> Val<'f> {
        let inside = index.hinted("index").lt(self.len());
        let clamped = if self.len() == 1 { index.like(0) } else { index.min(self.len() - 1) };
        inside.select(self.get(clamped), fill)
    }

    pub fn top(&self) -> Val<'f> {
        self.get(self.len() - 1)
    }

    /// The array that holds it, after moving it into one if need be.
    pub fn variable(&mut self, name: impl Into<Name>) -> VariableId {
        let variable = match &self.storage {
            Storage::Memory(variable) => *variable,
            Storage::Registers(limbs) => {
                self.builder.declare(name.into(), self.format.limb.ty(), Some(self.len()), limbs)
            }
        };
        self.storage = Storage::Memory(variable);
        variable
    }

    /// The same value where a run-time index can reach it.
    pub fn addressable(&self, name: &'static str) -> Self {
        let mut copy = self.clone();
        if self.len() > 1 {
            copy.variable(name);
        }
        copy
    }

    /// Clears the spare bits in place, which clones in memory see too.
    pub fn wrapped(mut self) -> Self {
        if self.format.spare_bits() > 0 {
            let top = self.top();
            self.set(self.len() - 1, (top & top.like(self.format.top_mask())).named("top"));
        }
        self
    }

    /// The same limbs, taken as `bits` bits.
    pub fn with_bits(mut self, bits: u32) -> Self {
        self.format.bits = bits;
        self
    }

    pub fn is_negative(&self) -> Val<'f> {
        (self.top() >> (self.format.top_bits() - 1)).ne(0).named("negative")
    }

    /// The low limb as a u32: all of any shift count or field size that is in range.
    pub fn count(&self) -> Val<'f> {
        self.get(0).cast(Ty::U32)
    }

    /// A name for libraries only.
    pub fn hinted(self, name: &str) -> Self {
        if self.builder.is_in_library() {
            self.name(name);
        }
        self
    }

    pub fn name(&self, name: &str) {
        match &self.storage {
            Storage::Memory(variable) => self.builder.rename(*variable, name.to_owned().into()),
            Storage::Registers(limbs) => {
                limbs.iter().for_each(|limb| _ = limb.named(name.to_owned()))
            }
        }
    }
}

fn register(index: Val) -> usize {
    index.known().expect("only arrays take a run-time index") as usize
}

/// The indices `0..end`, where `end` is at most `bound`.
#[derive(Clone, Copy)]
pub struct Indices<'f> {
    end: Val<'f>,
    bound: u32,
    descending: bool,
}

/// Where code is being written, and how.
#[derive(Clone, Copy)]
pub struct Context<'f> {
    pub builder: &'f Builder,
    pub lowering: Lowering,
    /// Whether iteration is by loops, and new values are arrays. Operands must then be arrays too.
    pub looped: bool,
}

impl<'f> Context<'f> {
    pub fn up(self, len: u32) -> Indices<'f> {
        self.up_to(self.builder.u32(len), len)
    }

    pub fn up_to(self, end: Val<'f>, bound: u32) -> Indices<'f> {
        Indices { end, bound, descending: false }
    }

    pub fn down(self, len: u32) -> Indices<'f> {
        Indices { descending: true, ..self.up(len) }
    }

    pub fn each(self, indices: Indices<'f>, mut body: impl FnMut(Val<'f>)) {
        match self.unrolled_trips(indices) {
            Some(trips) => {
                let index = |trip| if indices.descending { trips - 1 - trip } else { trip };
                (0..trips).for_each(|trip| body(self.builder.u32(index(trip))));
            }
            None => self.builder.repeat(indices.end, indices.bound, indices.descending, body),
        }
    }

    /// Iterates while passing a scalar from each step to the next.
    pub fn fold(
        self,
        indices: Indices<'f>,
        name: &'static str,
        first: Val<'f>,
        mut step: impl FnMut(Val<'f>, Val<'f>) -> Val<'f>,
    ) -> Val<'f> {
        if self.unrolled_trips(indices).is_some() {
            let mut state = first;
            self.each(indices, |index| state = step(index, state));
            return state;
        }
        // A zero is left to the language's own initialisation, which translators have got wrong.
        let elements = if first.is(0) { vec![] } else { vec![first] };
        let place = Place::Whole(self.builder.declare(name.into(), first.ty(), None, &elements));
        let load = || self.builder.define(first.ty(), Expression::Load(place));
        self.each(indices, |index| self.builder.store(place, step(index, load())));
        load()
    }

    fn unrolled_trips(self, indices: Indices<'f>) -> Option<u32> {
        indices.end.known().filter(|trips| !self.looped || *trips <= 1).map(|trips| trips as u32)
    }

    /// The context for the inside of a loop of `trips` trips that each take `passes` if looped.
    pub fn nested(self, trips: u32, passes: u32) -> Self {
        Self { looped: self.looped && trips * passes <= PASSES_PER_OP, ..self }
    }

    pub fn zeros(self, name: &'static str, format: Format) -> Wide<'f> {
        if self.looped && format.len() > 1 {
            return Wide::declare(self.builder, name, format);
        }
        let zero = self.builder.constant(format.limb.ty(), 0);
        Wide::in_registers(self.builder, format, vec![zero; format.len() as usize])
    }

    /// A new value with `limb(i)` at each index.
    pub fn build(
        self,
        name: &'static str,
        format: Format,
        mut limb: impl FnMut(Val<'f>) -> Val<'f>,
    ) -> Wide<'f> {
        let mut result = self.zeros(name, format);
        self.each(self.up(format.len()), |i| result.set(i, limb(i)));
        result
    }

    /// The value at `offset` in the row of inputs that starts at element `first`.
    pub fn load_input(self, first: Val<'f>, offset: u32, format: Format) -> Wide<'f> {
        self.build("input", format, |i| {
            let load = Expression::Load(Place::Input((first + (i + offset)).id));
            self.builder.define(self.lowering.limb.ty(), load).cast(format.limb.ty())
        })
    }

    /// A small unsigned number or a condition as a wide value.
    pub fn number(self, format: Format, number: Val<'f>) -> Wide<'f> {
        let mut result = self.zeros("number", format);
        result.set(0, number.cast(format.limb.ty()));
        result
    }
}
