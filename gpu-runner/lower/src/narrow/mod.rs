//! A lowered program as a program again: LLVM IR with no type wider than a limb.

mod flatten;
mod instructions;

use limbwise_interp::{Case, Outcome, Program, Value, Width};

use crate::axes::Guards;
use crate::ir::{Module, Ty};
use crate::layout::{Format, Layout};
use crate::{Error, Lowering, program};

/// Rewrites a case's functions so that no type is wider than the lowering's limb.
///
/// A parameter or result that needs several limbs becomes one for each, the lowest first. The
/// functions have no branch and no undefined behaviour. Run lines that expect only values are kept.
pub fn narrow(case: &Case, lowering: Lowering) -> Result<Case, Error> {
    // LLVM has no rule for a zero divisor.
    let lowering = Lowering { guards: Guards::Ours, ..lowering };
    let mut programs = case.programs().iter().map(|it| narrow_program(it, lowering));
    let mut narrowed = Case::new(programs.next().expect("a case has a function")?);
    for program in programs {
        narrowed.add_program(program?).expect("the names are those of a case");
    }
    for run in case.runs() {
        let expected: Option<Vec<_>> = run.expected().iter().map(|it| it.value()).collect();
        let Some(expected) = expected else { continue };
        let expected = split(&expected, lowering).into_iter().map(Outcome::Value).collect();
        let added = narrowed.add_run(run.function(), split(run.arguments(), lowering), expected);
        added.expect("values are split as their types are");
    }
    Ok(narrowed)
}

fn narrow_program(program: &Program, lowering: Lowering) -> Result<Program, Error> {
    let inputs = Layout::new(program.parameter_widths(), lowering);
    let outputs = Layout::new(program.result_widths(), lowering);
    narrow_module(program, &program::lower(program, lowering, &inputs, &outputs)?, lowering)
}

/// `program` gives the names and the types.
pub fn narrow_module(
    program: &Program,
    module: &Module,
    lowering: Lowering,
) -> Result<Program, Error> {
    let mut parameters = Vec::new();
    for (position, &value) in program.parameters().iter().enumerate() {
        let name = program.value_name(value).filter(|name| !name.starts_with(char::is_numeric));
        let name = name.map_or_else(|| format!("arg{position}"), str::to_owned);
        let elements = Element::of(program.width(value), lowering);
        let is_split = elements.len() > 1;
        let name = |index| if is_split { format!("{name}.{index}") } else { name.clone() };
        parameters.extend(elements.into_iter().enumerate().map(|(index, it)| (name(index), it)));
    }
    let results = Vec::from_iter(program.result_widths().flat_map(|it| Element::of(it, lowering)));
    let elements = Vec::from_iter(parameters.iter().map(|(_, element)| *element));
    let flat = flatten::flatten(module, &elements, &results)?;
    Ok(instructions::program(program.name(), &flat, &parameters, &results))
}

/// A parameter or a result of a narrowed function: one element of the lowered program's buffers.
#[derive(Clone, Copy)]
struct Element {
    width: Width,
    /// What holds it in the limb IR.
    ty: Ty,
    /// The bits that belong to the value.
    mask: u64,
}

impl Element {
    fn of(width: Width, lowering: Lowering) -> Vec<Self> {
        let format = Format::new(width, lowering);
        let ty = if width == Width::BOOL { Ty::Bool } else { format.limb.ty() };
        if format.len() == 1 {
            return vec![Self { width, ty, mask: ty.mask() }];
        }
        let mask =
            |index| if index < format.len() { format.limb.mask() } else { format.top_mask() };
        (1..=format.len())
            .map(|index| Self { width: width_of(ty), ty, mask: mask(index) })
            .collect()
    }
}

fn split(values: &[Value], lowering: Lowering) -> Vec<Value> {
    let mut limbs = Vec::new();
    for value in values {
        let limb = Format::new(value.width(), lowering).limb;
        for (index, element) in (0..).zip(Element::of(value.width(), lowering)) {
            limbs.push(Value::from_u64(element.width, limb.of(value.words(), index)));
        }
    }
    limbs
}

fn width_of(ty: Ty) -> Width {
    Width::new(ty.bits()).expect("a machine type has a width")
}
