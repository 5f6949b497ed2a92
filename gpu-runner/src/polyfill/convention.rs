//! The WGSL functions that have the names of Limbwise's own, and so must have their signatures.

use std::collections::HashSet;

use limbwise_lower::polyfill::{Function, IntType, ValueType};
use naga::{Block, Handle, Module, Scalar, ScalarKind, Statement, StructMember, Type, TypeInner};

use super::PolyfillError;
use super::binding::{Binding, Layout, Limbs, Role};
use super::file::Entry;
use super::library::shape::{HALVES, Parameter, Shape, Signature};
use super::library::{Library, wgsl};
use super::spec::{Spec, polyfill_function};

/// Those functions, and the near misses.
pub fn entries(
    library: &Library,
    module: &Module,
) -> Result<(Vec<Entry>, Vec<String>), PolyfillError> {
    let (mut entries, mut unfit) = (Vec::new(), Vec::new());
    let (mut named, mut others) = (Vec::new(), Vec::new());
    let functions = Vec::from_iter(module.functions.iter());
    for callable in &library.functions {
        let (handle, theirs) = functions[callable.index];
        let Some(ours) = polyfill_function(&callable.name) else {
            others.push((handle, &callable.name));
            continue;
        };
        named.push(handle);
        let fitting = signature(module, theirs, &ours)
            .map_err(|why| format!("{why}; it must be `{}`", declaration(&ours)));
        match fitting.and_then(|signature| callable.signature.clone().and(Ok(signature))) {
            Ok(signature) => {
                let spec = Spec::of_polyfill(&callable.name, &ours);
                let (roles, outputs) = (
                    vec![Role::Operand; signature.parameters.len()],
                    Vec::from_iter(0..signature.returned.len()),
                );
                let binding = Binding::new(
                    &Layout::new(&signature, Limbs::default()),
                    &roles,
                    &outputs,
                    &spec,
                )
                .expect("the types are ours");
                entries.push(Entry::new(callable, signature, spec, binding, declaration(&ours)));
            }
            Err(why) => unfit.push(format!("{}: {}: {why}", callable.place, callable.name)),
        }
    }
    if !unfit.is_empty() {
        return Err(PolyfillError::Unfit(unfit));
    }
    let tested = tested(module, &named);
    let called: HashSet<_> =
        module.functions.iter().flat_map(|(_, it)| callees(&it.body)).collect();
    let untested = others.into_iter().filter(|(handle, _)| !tested.contains(handle));
    let near_misses =
        untested.filter_map(|(handle, name)| near_miss(name, called.contains(&handle))).collect();
    if entries.is_empty() {
        Err(PolyfillError::NoFunctions(near_misses))
    } else {
        Ok((entries, near_misses))
    }
}

/// The error says how `theirs` differs from `ours`.
fn signature(
    module: &Module,
    theirs: &naga::Function,
    ours: &Function,
) -> Result<Signature, String> {
    if theirs.arguments.len() != ours.parameters().len() {
        return Err(format!("the number of its parameters is {}", theirs.arguments.len()));
    }
    let parameter = |(argument, (_, wanted)): (&naga::FunctionArgument, &(_, ValueType))| {
        let name = argument.name.clone().unwrap_or_default();
        let shape = holding(module, argument.ty, *wanted);
        let shape =
            shape.ok_or_else(|| format!("its parameter `{name}` is not {}", describe(*wanted)))?;
        Ok::<_, String>(Parameter { name, shape, is_pointer: false, is_written: false })
    };
    let parameters =
        theirs.arguments.iter().zip(ours.parameters()).map(parameter).collect::<Result<_, _>>()?;
    let result = theirs.result.as_ref().ok_or("it returns nothing")?.ty;
    let returned = match (ours.results(), &module.types[result].inner) {
        (&[(_, wanted)], _) => {
            vec![(
                None,
                holding(module, result, wanted)
                    .ok_or_else(|| format!("its result is not {}", describe(wanted)))?,
            )]
        }
        (fields, TypeInner::Struct { members, .. }) => fields
            .iter()
            .map(|wanted| field(module, members, fields, wanted))
            .collect::<Result<_, _>>()?,
        _ => return Err("its result is not a struct".into()),
    };
    Ok(Signature { parameters, returned })
}

/// The member with the field's name, or else the only one that its type leaves.
fn field(
    module: &Module,
    members: &[StructMember],
    fields: &[(&str, ValueType)],
    &(name, wanted): &(&str, ValueType),
) -> Result<(Option<(usize, String)>, Shape), String> {
    let short = HALVES[1].iter().position(|half| *half == name).map(|half| HALVES[0][half]);
    let by_type = members.len() == fields.len()
        && fields.iter().filter(|(_, other)| *other == wanted).count() == 1;
    let fitting = |(at, member): (usize, &StructMember)| {
        let theirs = member.name.as_deref()?;
        let shape = holding(module, member.ty, wanted)?;
        (by_type || theirs == name || Some(theirs) == short)
            .then(|| (Some((at, theirs.to_owned())), shape))
    };
    (members.iter().enumerate().find_map(fitting))
        .ok_or_else(|| format!("its result has no field `{name}` that is {}", describe(wanted)))
}

/// With any more limbs than the value needs, they would not be full ones.
fn holding(module: &Module, ty: Handle<Type>, wanted: ValueType) -> Option<Shape> {
    let shape = wgsl::shape(module, ty).filter(has_plain_order)?;
    let limbs = Vec::from_iter(shape.scalars().into_iter().map(|(_, scalar)| scalar));
    let fits = match (wanted, &shape) {
        (ValueType::U32, Shape::Scalar(scalar)) => *scalar == Scalar::U32,
        (ValueType::I32, Shape::Scalar(scalar)) => *scalar == Scalar::I32,
        (ValueType::Bool, Shape::Scalar(scalar)) => *scalar == Scalar::BOOL,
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

/// Only names tell the order of a struct's members.
fn has_plain_order(shape: &Shape) -> bool {
    let Shape::Composite(_, parts) = shape else { return true };
    let is_clear =
        |access: &str| access.starts_with('[') || HALVES.as_flattened().contains(&&access[1..]);
    parts
        .iter()
        .all(|part| (parts.len() == 1 || is_clear(&part.access)) && has_plain_order(&part.shape))
}

/// A function of ours as WGSL would declare it.
fn declaration(function: &Function) -> String {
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

/// The functions that a block calls, with or without a result.
fn callees(block: &Block) -> Vec<Handle<naga::Function>> {
    let callee = |it: &Statement| {
        if let Statement::Call { function, .. } = it { Some(*function) } else { None }
    };
    wgsl::statements(block).into_iter().filter_map(callee).collect()
}

/// The functions that have our names, and all that those call, however indirectly.
fn tested(module: &Module, named: &[Handle<naga::Function>]) -> HashSet<Handle<naga::Function>> {
    let (mut tested, mut pending) = (HashSet::new(), named.to_vec());
    while let Some(handle) = pending.pop() {
        if tested.insert(handle) {
            pending.extend(callees(&module.functions[handle].body));
        }
    }
    tested
}

/// A warning about an untested function leaves out its helpers, unless they look like ours.
fn near_miss(name: &str, is_called: bool) -> Option<String> {
    (has_type_prefix(name) || !is_called).then(|| match suggestion(name) {
        Some(ours) => format!("{name} (is it {ours}?)"),
        None => name.to_owned(),
    })
}

/// Whether it starts as our names do.
fn has_type_prefix(name: &str) -> bool {
    name.split_once('_').is_some_and(|(prefix, _)| prefix.parse::<IntType>().is_ok())
}

/// Our name that has the same characters, such as `u128_add` for `addU128` or `add128`.
fn suggestion(name: &str) -> Option<String> {
    let letters = |name: &str| {
        let mut letters = Vec::from_iter(name.to_lowercase().chars().filter(|c| *c != '_'));
        letters.sort_unstable();
        letters
    };
    let bits = name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?;
    let types = ["u", "i"].into_iter().filter_map(|sign| format!("{sign}{bits}").parse().ok());
    let ours = Function::all(&Vec::from_iter(types));
    let wanted = [letters(name), letters(&format!("u{name}"))];
    ours.iter().map(Function::name).find(|ours| wanted.contains(&letters(ours)))
}
