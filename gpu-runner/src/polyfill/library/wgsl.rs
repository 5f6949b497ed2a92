//! Reads a user's WGSL, and writes the entry point that calls one of its functions.

use std::fmt::Write;

use naga::valid::{Capabilities, FunctionInfo, GlobalUse, ValidationFlags, Validator};
use naga::{
    AddressSpace, ArraySize, Block, Expression, Handle, Module, Scalar, ScalarKind, SourceLocation,
    Statement, Type, TypeInner,
};

use super::shape::{Parameter, Part, Shape, Signature};
use super::{Callable, Code, Library, Loops, PolyfillError};

const HEAD: &str = "
// Limbwise added what follows.
@group(0) @binding(0) var<storage, read> limbwise_in: array<u32>;
@group(0) @binding(1) var<storage, read_write> limbwise_out: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) limbwise_id: vec3<u32>) {
";

const LOOP_CHECK: &str = "\
    let limbwise_bound = (arrayLength(&limbwise_in) & 3u) + 3u;
    var limbwise_passes = 0u;
    while limbwise_passes < limbwise_bound {
        limbwise_passes++;
    }
    if limbwise_passes != limbwise_bound {
        limbwise_out[limbwise_o] ^= 1u;
    }";

/// Takes each file's path and text.
pub fn read(files: &[(String, String)]) -> Result<(Library, Module), PolyfillError> {
    let source = Vec::from_iter(files.iter().map(|file| file.1.as_str())).join("\n");
    let place = |at: SourceLocation| {
        let mut line = at.line_number as usize;
        let lines = |text: &str| text.split('\n').count();
        let file = files.iter().find(|file| {
            line.checked_sub(lines(&file.1) + 1).map(|rest| line = rest + 1).is_none()
        });
        format!("{}:{line}", file.unwrap_or(&files[0]).0)
    };
    // naga's diagnostic counts lines from the start of the first file.
    let diagnose = |at: Option<SourceLocation>, diagnostic: String| match at {
        Some(at) if at.offset as usize > files[0].1.len() => {
            let words = diagnostic
                .lines()
                .filter(|line| line.starts_with("error") || line.trim().starts_with('='));
            let line = source.lines().nth(at.line_number as usize - 1).unwrap_or_default();
            format!("{}: {}\n{line}", place(at), Vec::from_iter(words).join("\n"))
        }
        _ => diagnostic,
    };
    let path = &files[0].0;
    let module = naga::front::wgsl::parse_str(&source).map_err(|it| {
        PolyfillError::Invalid(diagnose(
            it.location(&source),
            it.emit_to_string_with_path(&source, path),
        ))
    })?;
    let validate = |capabilities| {
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        info.map_err(|it| {
            diagnose(it.location(&source), it.emit_to_string_with_path(&source, path))
        })
    };
    validate(Capabilities::all()).map_err(PolyfillError::Invalid)?;
    let info = validate(Capabilities::default() | Capabilities::SHADER_INT64)
        .map_err(PolyfillError::NeedsFeature)?;

    // naga puts each function before those that call it.
    let start = |handle| module.functions.get_span(handle).location(&source);
    let mut functions = Vec::from_iter(module.functions.iter());
    functions.sort_by_cached_key(|(handle, _)| start(*handle).offset);
    let callable = |(handle, function): (Handle<_>, &naga::Function)| Callable {
        name: function.name.clone().unwrap_or_default(),
        place: place(start(handle)),
        signature: self_contained(&module, &info[handle])
            .and_then(|()| signature(&module, function)),
        index: handle.index(),
    };
    let (functions, needs_int64) =
        (functions.into_iter().map(callable).collect(), validate(Capabilities::default()).is_err());
    Ok((Library { code: Code::Wgsl(source), functions, needs_int64 }, module))
}

/// A function that reads what the rest of its shader would have set up could only fail.
fn self_contained(module: &Module, info: &FunctionInfo) -> Result<(), String> {
    for (handle, global) in module.global_variables.iter() {
        let is_own = global.space == AddressSpace::Private
            && (global.init.is_some() || info[handle].contains(GlobalUse::WRITE));
        if !info[handle].is_empty() && !is_own {
            let name = global.name.as_deref().unwrap_or_default();
            return Err(format!("it uses `{name}`, which Limbwise cannot supply"));
        }
    }
    Ok(())
}

fn signature(module: &Module, function: &naga::Function) -> Result<Signature, String> {
    let parameter = |(at, argument): (usize, &naga::FunctionArgument)| {
        let name = argument.name.clone().unwrap_or_default();
        let (ty, is_pointer) = match module.types[argument.ty].inner {
            TypeInner::Pointer { base, space: AddressSpace::Function } => (base, true),
            _ => (argument.ty, false),
        };
        let shape =
            shape(module, ty).ok_or_else(|| format!("its parameter `{name}` is no number"))?;
        Ok::<_, String>(Parameter {
            name,
            shape,
            is_pointer,
            is_written: is_pointer && writes(module, function, at),
        })
    };
    let returned = function.result.as_ref().map_or(Some(Vec::new()), |result| {
        match shape(module, result.ty) {
            Some(shape) => Some(vec![(None, shape)]),
            None => Some(
                members(module, result.ty)?
                    .into_iter()
                    .enumerate()
                    .map(|(at, it)| (Some((at, it.0)), it.1))
                    .collect(),
            ),
        }
    });
    let parameters =
        function.arguments.iter().enumerate().map(parameter).collect::<Result<_, _>>()?;
    Ok(Signature { parameters, returned: returned.ok_or("its result is no number")? })
}

/// Whether a function, or one that it calls, stores through the parameter at this position.
fn writes(module: &Module, function: &naga::Function, parameter: usize) -> bool {
    let is_in_parameter = |mut pointer| loop {
        match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                pointer = base
            }
            ref root => break *root == Expression::FunctionArgument(parameter as u32),
        }
    };
    statements(&function.body).into_iter().any(|statement| match statement {
        Statement::Store { pointer, .. } => is_in_parameter(*pointer),
        Statement::Call { function, arguments, .. } => (0..arguments.len()).any(|at| {
            is_in_parameter(arguments[at]) && writes(module, &module.functions[*function], at)
        }),
        _ => false,
    })
}

/// The statements of a block that hold no others, however deep.
pub fn statements(block: &Block) -> Vec<&Statement> {
    let mut all = Vec::new();
    for statement in block {
        match statement {
            Statement::Block(block) => all.extend(statements(block)),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                all.extend([first, second].into_iter().flat_map(statements));
            }
            Statement::Switch { cases, .. } => {
                all.extend(cases.iter().flat_map(|it| statements(&it.body)))
            }
            _ => all.push(statement),
        }
    }
    all
}

pub fn shape(module: &Module, ty: Handle<Type>) -> Option<Shape> {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) => Shape::scalar(scalar),
        TypeInner::Vector { size, scalar } => {
            Shape::sequence(&format!("vec{}", size as u8), &Shape::scalar(scalar)?, size as usize)
        }
        TypeInner::Array { base, size: ArraySize::Constant(size), .. } => {
            Shape::sequence("array", &shape(module, base)?, size.get() as usize)
        }
        _ => Shape::record(module.types[ty].name.as_ref()?, &members(module, ty)?),
    }
}

fn members(module: &Module, ty: Handle<Type>) -> Option<Vec<(String, Shape)>> {
    let TypeInner::Struct { members, .. } = &module.types[ty].inner else { return None };
    members.iter().map(|member| Some((member.name.clone()?, shape(module, member.ty)?))).collect()
}

/// The user's text with its lines where they were, and then our entry point.
pub fn caller(source: &str, name: &str, signature: &Signature, loops: Loops) -> String {
    let total = |shapes: Vec<&Shape>| shapes.iter().map(|it| it.words()).sum::<usize>();
    let mut text = format!("{}\n{HEAD}", without_main(source));
    let mut line = |line: String| _ = writeln!(text, "    {line}");
    line(format!("let limbwise_i = limbwise_id.x * {}u;", total(signature.inputs())));
    line(format!("let limbwise_o = limbwise_id.x * {}u;", total(signature.outputs())));

    let member = |member: &Option<(usize, String)>| {
        member.as_ref().map_or(String::new(), |it| format!(".{}", it.1))
    };
    let mut outputs = Vec::from_iter(
        signature.returned.iter().map(|it| (format!("limbwise_r{}", member(&it.0)), &it.1)),
    );
    let (mut arguments, mut loads) =
        (Vec::new(), (0..).map(|at| format!("limbwise_in[limbwise_i + {at}u]")));
    for (at, Parameter { shape, is_pointer, is_written, .. }) in
        signature.parameters.iter().enumerate()
    {
        let (keyword, reference) = if *is_pointer { ("var", "&") } else { ("let", "") };
        line(format!("{keyword} limbwise_{at} = {};", construct(shape, &mut loads)));
        arguments.push(format!("{reference}limbwise_{at}"));
        outputs.extend(is_written.then(|| (format!("limbwise_{at}"), shape)));
    }
    let result = if signature.returned.is_empty() { "" } else { "let limbwise_r = " };
    line(format!("{result}{name}({});", arguments.join(", ")));

    let words = outputs.iter().flat_map(|(value, shape)| {
        let limb = move |path: Vec<&Part>| {
            path.iter().fold(value.clone(), |text, part| text + &part.access)
        };
        shape.scalars().into_iter().flat_map(move |(path, scalar)| split(&limb(path), scalar))
    });
    words
        .enumerate()
        .for_each(|(at, word)| line(format!("limbwise_out[limbwise_o + {at}u] = {word};")));
    if loops == Loops::Watched {
        line(LOOP_CHECK.into());
    }
    text + "}\n"
}

fn construct(shape: &Shape, loads: &mut impl Iterator<Item = String>) -> String {
    match shape {
        Shape::Scalar(scalar) => join(*scalar, loads),
        Shape::Composite(constructor, parts) => {
            let parts = parts.iter().map(|part| (part.position, construct(&part.shape, loads)));
            let mut parts: Vec<_> = parts.collect();
            parts.sort();
            let arguments: Vec<_> = parts.into_iter().map(|(_, argument)| argument).collect();
            format!("{constructor}({})", arguments.join(", "))
        }
    }
}

fn join(scalar: Scalar, loads: &mut impl Iterator<Item = String>) -> String {
    let mut load = || loads.next().unwrap_or_else(|| "0u".into());
    let bits = match scalar.width {
        8 => format!("(u64({}) | (u64({}) << 32u))", load(), load()),
        _ => load(),
    };
    match scalar.kind {
        ScalarKind::Bool => format!("({bits} != 0u)"),
        ScalarKind::Sint => format!("bitcast<i{}>({bits})", scalar.width * 8),
        _ => bits,
    }
}

fn split(limb: &str, scalar: Scalar) -> Vec<String> {
    let bits = match scalar.kind {
        ScalarKind::Bool => format!("u32({limb})"),
        ScalarKind::Sint => format!("bitcast<u{}>({limb})", scalar.width * 8),
        _ => limb.to_owned(),
    };
    match scalar.width {
        8 => vec![format!("u32({bits})"), format!("u32({bits} >> 32u)")],
        _ => vec![bits],
    }
}

/// Renames whatever the file calls `main`.
fn without_main(source: &str) -> String {
    let ends_a_word = |c: char| !(c.is_alphanumeric() || c == '_');
    let rename = |piece: &str| match piece.trim_end_matches(ends_a_word) {
        "main" => format!("limbwise_their_{piece}"),
        _ => piece.to_owned(),
    };
    source.split_inclusive(ends_a_word).map(rename).collect()
}
