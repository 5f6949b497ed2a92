//! How a user's WGSL types hold the values of our functions.

use limbwise_lower::polyfill::{Function, ValueType};
use naga::{ArraySize, Handle, Module, Scalar, ScalarKind, StructMember, Type, TypeInner};

/// A WGSL type as a tree whose leaves are limbs.
#[derive(Debug)]
pub(super) enum Shape {
    Scalar(Scalar),
    /// The name of its constructor, and its parts, the lowest first.
    Composite(String, Vec<Part>),
}

#[derive(Debug)]
pub(super) struct Part {
    /// Its place among the constructor's arguments.
    pub position: usize,
    /// What selects it, such as `.limbs` or `[2]`.
    pub access: String,
    pub shape: Shape,
}

/// The shapes of a function's parameters, and of its results with what selects each.
#[derive(Debug)]
pub(super) struct Signature {
    pub parameters: Vec<Shape>,
    pub results: Vec<(String, Shape)>,
}

/// No type of ours has more, and an array's length is the user's to choose.
const MAX_LIMBS: u32 = 32;
const HALVES: [[&str; 2]; 2] = [["lo", "hi"], ["low", "high"]];

impl Signature {
    /// The error says how `theirs` differs from `ours`.
    pub fn of(module: &Module, theirs: &naga::Function, ours: &Function) -> Result<Self, String> {
        if theirs.arguments.len() != ours.parameters().len() {
            return Err(format!("the number of its parameters is {}", theirs.arguments.len()));
        }
        let parameter = |(argument, (_, wanted)): (&naga::FunctionArgument, &(_, ValueType))| {
            let name = argument.name.as_deref().unwrap_or_default();
            Shape::holding(module, argument.ty, *wanted)
                .ok_or_else(|| format!("its parameter `{name}` is not {}", describe(*wanted)))
        };
        let parameters = theirs.arguments.iter().zip(ours.parameters()).map(parameter);
        let parameters = parameters.collect::<Result<_, _>>()?;
        let result = theirs.result.as_ref().ok_or("it returns nothing")?.ty;
        let results = match (ours.results(), &module.types[result].inner) {
            (&[(_, wanted)], _) => {
                let shape = Shape::holding(module, result, wanted);
                let unfit = || format!("its result is not {}", describe(wanted));
                vec![(String::new(), shape.ok_or_else(unfit)?)]
            }
            (fields, TypeInner::Struct { members, .. }) => {
                let field = |wanted| field(module, members, fields, wanted);
                fields.iter().map(field).collect::<Result<_, _>>()?
            }
            _ => return Err("its result is not a struct".into()),
        };
        Ok(Self { parameters, results })
    }
}

/// The member with the field's name, or else the only one that its type leaves.
fn field(
    module: &Module,
    members: &[StructMember],
    fields: &[(&str, ValueType)],
    &(name, wanted): &(&str, ValueType),
) -> Result<(String, Shape), String> {
    let short = HALVES[1].iter().position(|half| *half == name).map(|half| HALVES[0][half]);
    let by_type = members.len() == fields.len()
        && fields.iter().filter(|(_, other)| *other == wanted).count() == 1;
    let fitting = |member: &StructMember| {
        let theirs = member.name.as_deref()?;
        let shape = Shape::holding(module, member.ty, wanted)?;
        (by_type || theirs == name || Some(theirs) == short).then(|| (format!(".{theirs}"), shape))
    };
    (members.iter().find_map(fitting))
        .ok_or_else(|| format!("its result has no field `{name}` that is {}", describe(wanted)))
}

impl Shape {
    /// With any more limbs than the value needs, they would not be full ones.
    fn holding(module: &Module, ty: Handle<Type>, wanted: ValueType) -> Option<Self> {
        let shape = Self::of(module, ty)?;
        let limbs = Vec::from_iter(shape.limbs("").into_iter().map(|(_, scalar)| scalar));
        let fits = match (wanted, &shape) {
            (ValueType::U32, Self::Scalar(scalar)) => *scalar == Scalar::U32,
            (ValueType::I32, Self::Scalar(scalar)) => *scalar == Scalar::I32,
            (ValueType::Bool, Self::Scalar(scalar)) => *scalar == Scalar::BOOL,
            (ValueType::Wide(wide), _) => {
                let (bits, limb) = (wide.width().bits(), u32::from(limbs.first()?.width) * 8);
                // A signed limb with spare bits may well hold its sign in them.
                let is_limb = |scalar: &Scalar| {
                    scalar.width == limbs[0].width
                        && (scalar.kind == ScalarKind::Uint
                            || (scalar.kind == ScalarKind::Sint && bits.is_multiple_of(limb)))
                };
                limb >= 32 && limbs.iter().all(is_limb) && limbs.len() as u32 == bits.div_ceil(limb)
            }
            _ => false,
        };
        fits.then_some(shape)
    }

    fn of(module: &Module, ty: Handle<Type>) -> Option<Self> {
        let Type { name, inner } = &module.types[ty];
        let element = |position, shape| Part { position, access: format!("[{position}]"), shape };
        match inner {
            TypeInner::Scalar(scalar) => Some(Self::Scalar(*scalar)),
            TypeInner::Vector { size, scalar } => {
                let parts = (0..*size as usize).map(|at| element(at, Self::Scalar(*scalar)));
                Some(Self::Composite(format!("vec{}", *size as u8), parts.collect()))
            }
            TypeInner::Array { base, size: ArraySize::Constant(size), .. }
                if size.get() <= MAX_LIMBS
                    && module.types[*base].inner.size(module.to_ctx()) <= 128 =>
            {
                let part = |at| Some(element(at, Self::of(module, *base)?));
                let parts = (0..size.get() as usize).map(part).collect::<Option<_>>()?;
                Some(Self::Composite("array".into(), parts))
            }
            TypeInner::Struct { members, .. } => {
                let part = |position: usize| {
                    let StructMember { name, ty, .. } = &members[position];
                    let access = format!(".{}", name.as_ref()?);
                    Some(Part { position, access, shape: Self::of(module, *ty)? })
                };
                let parts = lowest_first(members)?.into_iter().map(part).collect::<Option<_>>()?;
                Some(Self::Composite(name.clone()?, parts))
            }
            _ => None,
        }
    }

    /// Each limb of the expression `value`, the lowest first.
    pub fn limbs(&self, value: &str) -> Vec<(String, Scalar)> {
        match self {
            Self::Scalar(scalar) => vec![(value.to_owned(), *scalar)],
            Self::Composite(_, parts) => {
                let limbs = |part: &Part| part.shape.limbs(&format!("{value}{}", part.access));
                parts.iter().flat_map(limbs).collect()
            }
        }
    }
}

/// Only names tell the order of several members.
fn lowest_first(members: &[StructMember]) -> Option<Vec<usize>> {
    let named = |name| members.iter().position(|member| member.name.as_deref() == Some(name));
    match members.len() {
        1 => Some(vec![0]),
        2 => HALVES.into_iter().find_map(|[low, high]| Some(vec![named(low)?, named(high)?])),
        _ => None,
    }
}

/// A function of ours as WGSL would declare it.
pub(super) fn declaration(function: &Function) -> String {
    let list = |fields: &[(&str, ValueType)]| {
        let fields = fields.iter().map(|(name, ty)| format!("{name}: {}", spell(*ty)));
        fields.collect::<Vec<_>>().join(", ")
    };
    let result = match function.results() {
        [(_, ty)] => spell(*ty),
        fields => format!("struct {{ {} }}", list(fields)),
    };
    format!("fn {}({}) -> {result}", function.name(), list(function.parameters()))
}

fn spell(ty: ValueType) -> String {
    match ty {
        ValueType::Wide(wide) => wide.struct_name(),
        _ => format!("{ty:?}").to_lowercase(),
    }
}

fn describe(ty: ValueType) -> String {
    let ValueType::Wide(wide) = ty else { return format!("`{}`", spell(ty)) };
    let limbs = wide.width().bits().div_ceil(32);
    format!("`array<u32, {limbs}>`, a vector of as many limbs or a struct around one of these")
}
