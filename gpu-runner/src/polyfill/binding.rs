//! Where a spec's values lie in the words that a user's function reads and writes.

use limbwise_fuzz::Results;
use limbwise_interp::{Batch, Value, Width};
use naga::Scalar;

use super::library::shape::{HALVES, Part, Shape, Signature};
use super::spec::Spec;
use super::spec::modulus::to_value;

/// How a number is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limbs {
    pub bits: u32,
    pub is_highest_first: bool,
}

impl Default for Limbs {
    fn default() -> Self {
        Self { bits: 32, is_highest_first: false }
    }
}

/// What a parameter is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Operand,
    Modulus,
    /// It starts as zero, which some functions rely on.
    Result,
}

/// One value in a row of words.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The positions of its limbs, the lowest first.
    pub words: Vec<usize>,
    pub bits: u32,
    /// The type of its limbs.
    scalar: Scalar,
}

/// Each of a signature's inputs and outputs, whole.
pub struct Layout {
    pub inputs: Vec<Piece>,
    pub outputs: Vec<Piece>,
}

impl Layout {
    pub fn new(signature: &Signature, limbs: Limbs) -> Self {
        Self {
            inputs: Piece::all(&signature.inputs(), limbs),
            outputs: Piece::all(&signature.outputs(), limbs),
        }
    }

    /// The words in a row of inputs, and in one of outputs.
    pub fn strides(&self) -> [usize; 2] {
        [&self.inputs, &self.outputs].map(|pieces| pieces.iter().map(|it| it.words.len()).sum())
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub operands: Vec<Piece>,
    pub results: Vec<(Piece, Width)>,
    /// A row of inputs before its operands are put in.
    blank: Vec<u32>,
    pub output_words: usize,
}

impl Piece {
    fn all(shapes: &[&Shape], limbs: Limbs) -> Vec<Self> {
        let mut next = 0..;
        let piece = |shape: &&Shape| {
            let mut words = |scalar: Scalar| {
                Vec::from_iter(next.by_ref().take(scalar.width.div_ceil(4).into()))
            };
            let scalars = shape.scalars();
            let mut ordered = Vec::from_iter(
                scalars.iter().map(|(path, scalar)| (half_of(path), words(*scalar))),
            );
            // Halves with names are in order already.
            let halves = ordered.chunk_by_mut(|one, other| one.0 == other.0);
            halves.filter(|_| limbs.is_highest_first).for_each(<[_]>::reverse);
            let scalars = Vec::from_iter(ordered.into_iter().map(|it| it.1));
            let is_limbs = scalars.len() > 1 && scalars[0].len() == 1;
            Self {
                words: scalars.concat(),
                bits: if is_limbs { limbs.bits } else { 32 },
                scalar: shape.scalars()[0].1,
            }
        };
        shapes.iter().map(piece).collect()
    }

    pub fn capacity(&self) -> u32 {
        self.bits * self.words.len() as u32
    }

    pub fn store(&self, value: &[u64], row: &mut [u32]) {
        let word = |at: usize| u128::from(value.get(at).copied().unwrap_or(0));
        for (start, at) in (0..).step_by(self.bits as usize).zip(&self.words) {
            let pair = word(start / 64) | word(start / 64 + 1) << 64;
            row[*at] = (pair >> (start % 64)) as u32 & u32::MAX >> (32 - self.bits);
        }
    }

    /// The value, and the first limb that has bits beyond its size or beyond `width`.
    pub fn load(&self, row: &[u32], width: Width) -> (Value, Option<usize>) {
        let (mut value, mut overflowing) = ([0; Width::MAX.words() + 2], None);
        for (limb, at) in self.words.iter().enumerate() {
            let start = (limb as u32 * self.bits).min(width.bits());
            let room = self.bits.min(width.bits() - start);
            if u64::from(row[*at]) >> room != 0 {
                overflowing.get_or_insert(limb);
            }
            let pair = u128::from(row[*at]) << (start % 64);
            value[start as usize / 64] |= pair as u64;
            value[start as usize / 64 + 1] |= (pair >> 64) as u64;
        }
        (Value::from_words(width, &value), overflowing)
    }

    /// Its limbs, in the order of the user's type.
    pub fn show(&self, row: &[u32]) -> String {
        let mut words = self.words.clone();
        words.sort_unstable();
        format!(
            "[{}]",
            Vec::from_iter(words.iter().map(|at| format!("{:#x}", row[*at]))).join(", ")
        )
    }
}

/// Deals the user's values to the spec's. One of theirs may hold several, as a double-width product does.
fn deal<'a>(
    theirs: impl Iterator<Item = &'a Piece>,
    widths: impl Iterator<Item = Width>,
) -> Option<Vec<Piece>> {
    let (mut widths, mut pieces) = (widths, Vec::new());
    for &Piece { ref words, bits, scalar } in theirs {
        let mut rest = &words[..];
        while !rest.is_empty() {
            let width =
                widths.next().filter(|width| scalar != Scalar::BOOL || *width == Width::BOOL)?;
            let needed = width.bits().div_ceil(bits) as usize;
            // The upper half of a last 64-bit limb may be spare.
            let (own, others) = rest.split_at_checked(
                needed + usize::from(scalar.width == 8 && rest.len() == needed + 1),
            )?;
            pieces.push(Piece { words: own.to_vec(), bits, scalar });
            rest = others;
        }
    }
    widths.next().is_none().then_some(pieces)
}

impl Binding {
    /// `outputs` are positions in the signature's. `None` if the sizes do not fit the spec.
    pub fn new(layout: &Layout, roles: &[Role], outputs: &[usize], spec: &Spec) -> Option<Self> {
        let with_role =
            |role| layout.inputs.iter().zip(roles).filter(move |it| *it.1 == role).map(|it| it.0);
        let operands = deal(with_role(Role::Operand), spec.program.parameter_widths())?;
        let results =
            deal(outputs.iter().map(|at| &layout.outputs[*at]), spec.program.result_widths())?;
        // Only a double-width operand is split, or any pair of numbers would fit as one.
        let is_double = spec.field.as_ref().map(|field| field.is_double);
        is_double
            .is_none_or(|is_double| {
                operands.len() == with_role(Role::Operand).count() + usize::from(is_double)
            })
            .then_some(())?;

        let [input_words, output_words] = layout.strides();
        let mut blank = vec![0; input_words];
        for piece in with_role(Role::Modulus) {
            let field =
                spec.field.as_ref().filter(|field| piece.capacity() >= field.width.bits())?;
            piece.store(to_value(field.width, &field.modulus.0).words(), &mut blank);
        }
        Some(Self {
            operands,
            results: results.into_iter().zip(spec.program.result_widths()).collect(),
            blank,
            output_words,
        })
    }

    pub fn pack(&self, inputs: &Batch, row: usize, words: &mut Vec<u32>) {
        let start = words.len();
        words.extend(&self.blank);
        self.operands.iter().enumerate().for_each(|(column, piece)| {
            piece.store(inputs.words(row, column), &mut words[start..])
        });
    }

    pub fn pack_all(&self, inputs: &Batch) -> Vec<u32> {
        let mut words = Vec::new();
        (0..inputs.rows()).for_each(|row| self.pack(inputs, row, &mut words));
        words
    }

    /// `accept` may put another value in place of one that a row has.
    pub fn unpack(&self, words: &[u32], accept: impl Fn(usize, Value) -> Value) -> Results {
        let rows = words.len() / self.output_words;
        Results::from_fn(self.results.iter().map(|it| it.1), rows, |row, column, width| {
            let (piece, words) = (&self.results[column].0, &words[row * self.output_words..]);
            match piece.load(words, width) {
                (value, None) => (accept(row, value), None),
                (value, Some(limb)) => {
                    let index = piece.words.iter().filter(|at| **at < piece.words[limb]).count();
                    (value, Some(format!("limb {index} overflows in {}", piece.show(words))))
                }
            }
        })
    }
}

/// A scalar's path, up to the last member that is named as a half.
fn half_of(path: &[&Part]) -> Vec<String> {
    let mut members =
        Vec::from_iter(path.iter().map(|it| it.access.trim_start_matches('.').to_lowercase()));
    while members.pop_if(|it| !HALVES.as_flattened().contains(&it.as_str())).is_some() {}
    members
}
