//! Libraries in the simulator, which refuses whatever a shader language leaves undefined.

use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Value};

use super::linker::Linker;
use super::{Function, IntType, Lang, user};
use crate::axes::{Limb, Native};
use crate::ir::Module;
use crate::ir::execute::Machine;
use crate::ir::scalar::Rules;
use crate::layout::{Format, Layout};
use crate::polyfill::ValueType;

fn module(function: &Function, catalogue: &[Function], lang: Lang, limb: Limb) -> Module {
    let mut linker = Linker::new(lang, limb);
    linker.require(&function.name(), catalogue);
    let parameters = Vec::from_iter(function.parameters.iter().map(|(_, ty)| (String::new(), *ty)));
    let results = Vec::from_iter(function.results.iter().map(|(_, ty)| *ty));
    user::add_entry(&mut linker, function.name(), &parameters, &results);
    linker.library.module()
}

fn run(module: &Module, inputs: &[u64], rows: usize, stride: u32) -> Vec<u64> {
    let mut outputs = vec![u64::MAX; rows * stride as usize];
    let mut machine = Machine::new(module, Rules::default(), inputs, &mut outputs, |_, _, _| {});
    (0..rows).for_each(|row| machine.invoke(row).unwrap());
    outputs
}

fn inputs(function: &Function) -> Batch {
    let mut inputs = generate_inputs(&function.definition, 40, 6);
    let corners = [Value::zero, Value::all_ones, Value::signed_min];
    for (first, rest) in corners.into_iter().flat_map(|first| corners.map(|rest| (first, rest))) {
        let corner = |(position, width)| if position == 0 { first(width) } else { rest(width) };
        inputs.push(&Vec::from_iter(inputs.widths().enumerate().map(corner))).unwrap();
    }
    inputs
}

/// Calls `check` with each function of types of every kind, with and without carry instructions.
fn each_function(check: impl Fn(&Function, &Module, Limb)) {
    let names = "u1 i1 i7 u16 u32 i32 i33 u64 i65 u96 i128 u255 i1023 u1024".split(' ');
    let catalogue = Function::all(&Vec::from_iter(names.map(|it| it.parse::<IntType>().unwrap())));
    assert!(catalogue.len() > 700);
    for (lang, limb) in [(Lang::Wgsl, Limb::U32), (Lang::Glsl, Limb::U32), (Lang::Rust, Limb::U64)]
    {
        for function in &catalogue {
            check(function, &module(function, &catalogue, lang, limb), limb);
        }
    }
}

fn layouts(function: &Function, limb: Limb) -> [Layout; 2] {
    let lowering = crate::Lowering { limb, native: Native::On, ..Default::default() };
    let widths =
        |fields: &[(&str, ValueType)]| Vec::from_iter(fields.iter().map(|it| it.1.width()));
    [&function.parameters, &function.results]
        .map(|it| Layout::new(widths(it).into_iter(), lowering))
}

#[test]
fn every_function_equals_its_definition() {
    each_function(|function, module, limb| {
        let (inputs, [from, to]) = (inputs(function), layouts(function, limb));
        let rows = inputs.rows();
        let actual = to.unpack(&run(module, &from.pack(&inputs, 0..rows), rows, to.stride()), rows);
        let expected = function.definition.eval_batch(&inputs).unwrap();
        for (row, column) in
            (0..rows).flat_map(|row| (0..expected.columns()).map(move |it| (row, it)))
        {
            assert_eq!(
                (Some(actual.values().get(row, column)), actual.garbled(row, column)),
                (expected.get(row, column).value(), None),
                "{} on {limb:?} of {:?}",
                function.name(),
                inputs.row(row)
            );
        }
    });
}

#[test]
fn set_spare_bits_do_nothing_undefined() {
    each_function(|function, module, limb| {
        let (inputs, [from, to]) = (inputs(function), layouts(function, limb));
        let mut elements = from.pack(&inputs, 0..inputs.rows());
        for row in elements.chunks_mut(from.stride() as usize) {
            for (offset, (_, ty)) in from.offsets().zip(&function.parameters) {
                let ValueType::Wide(ty) = ty else { continue };
                let format = Format { limb, bits: ty.width.bits() };
                row[(offset + format.len() - 1) as usize] |= limb.mask() ^ format.top_mask();
            }
        }
        // It panics at anything undefined.
        run(module, &elements, inputs.rows(), to.stride());
    });
}

#[test]
fn every_function_keeps_to_the_portable_limits() {
    each_function(|function, module, _| {
        assert!(module.loop_cost() <= 3000, "{} {}", function.name(), module.loop_cost());
        assert!(module.variable_bytes() <= 2048, "{}", function.name());
    });
}
