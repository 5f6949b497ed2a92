//! How a user's types hold limbs, in any shader language.

use naga::Scalar;

/// Twice 1024 bits, in limbs of 8.
const MAX_SCALARS: usize = 256;
pub const HALVES: [[&str; 2]; 2] = [["lo", "hi"], ["low", "high"]];

/// A type as a tree whose leaves are limbs.
#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    /// The name of its constructor, and its parts, the lowest first.
    Composite(String, Vec<Part>),
}

#[derive(Clone, Debug)]
pub struct Part {
    /// Its place among the constructor's arguments.
    pub position: usize,
    /// What selects it, such as `.limbs` or `[2]`.
    pub access: String,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub shape: Shape,
    pub is_pointer: bool,
    /// Whether the function may write through that pointer.
    pub is_written: bool,
}

/// The entry point reads every parameter's words from a row of inputs. It writes those of what is
/// returned, and then those of each parameter that it may write.
#[derive(Clone, Debug)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// The returned value, or each member with its position and name if they are not one number.
    pub returned: Vec<(Option<(usize, String)>, Shape)>,
}

impl Signature {
    pub fn inputs(&self) -> Vec<&Shape> {
        self.parameters.iter().map(|it| &it.shape).collect()
    }

    pub fn outputs(&self) -> Vec<&Shape> {
        let pointers = self.parameters.iter().filter(|it| it.is_written).map(|it| &it.shape);
        self.returned.iter().map(|it| &it.1).chain(pointers).collect()
    }

    /// Where a written parameter is among the [outputs](Self::outputs).
    pub fn output_of(&self, parameter: usize) -> usize {
        self.returned.len() + self.parameters[..parameter].iter().filter(|it| it.is_written).count()
    }
}

impl Shape {
    pub fn scalar(scalar: Scalar) -> Option<Self> {
        [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64, Scalar::BOOL]
            .contains(&scalar)
            .then_some(Self::Scalar(scalar))
    }

    pub fn sequence(constructor: &str, element: &Self, len: usize) -> Option<Self> {
        let part =
            |position| Part { position, access: format!("[{position}]"), shape: element.clone() };
        (element.scalars().len() * len <= MAX_SCALARS)
            .then(|| Self::Composite(constructor.into(), (0..len).map(part).collect()))
    }

    /// A struct is one number if it has one member, halves, or only integers.
    pub fn record(constructor: &str, members: &[(String, Self)]) -> Option<Self> {
        let named = |name| members.iter().position(|member| member.0 == name);
        let halves =
            HALVES.into_iter().find_map(|[low, high]| Some(vec![named(low)?, named(high)?]));
        let is_limb =
            |member: &(_, Self)| matches!(member.1, Self::Scalar(it) if it != Scalar::BOOL);
        let in_order = (members.len() == 1 || members.iter().all(is_limb))
            .then(|| (0..members.len()).collect());
        let part = |position: usize| {
            let (name, shape) = members[position].clone();
            Part { position, access: format!(".{name}"), shape }
        };
        let order = halves.filter(|_| members.len() == 2).or(in_order)?;
        Some(Self::Composite(constructor.into(), order.into_iter().map(part).collect()))
    }

    /// Each scalar, the lowest first, with the parts that lead to it.
    pub fn scalars(&self) -> Vec<(Vec<&Part>, Scalar)> {
        match self {
            Self::Scalar(scalar) => vec![(Vec::new(), *scalar)],
            Self::Composite(_, parts) => (parts.iter())
                .flat_map(|part| {
                    part.shape
                        .scalars()
                        .into_iter()
                        .map(move |(path, it)| ([vec![part], path].concat(), it))
                })
                .collect(),
        }
    }

    /// The 32-bit words that it takes in a buffer.
    pub fn words(&self) -> usize {
        self.scalars().iter().map(|(_, scalar)| usize::from(scalar.width.div_ceil(4))).sum()
    }
}
