use std::convert::Infallible;

use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Flags, Op, Program, Width};

use crate::ir::{self, Binary, Expression, Place, Statement};
use crate::{Kernel, Pins, Shrunk, lower};

fn kernel(op: Op, bits: u32, pins: &str) -> (Kernel, limbwise_interp::Batch) {
    let program = Program::of_op(op, Flags::NONE, Width::new(bits).unwrap(), None).unwrap();
    (
        lower(&program, pins.parse::<Pins>().unwrap().or_default()).unwrap(),
        generate_inputs(&program, 4, 1),
    )
}

/// Reduces on a device that takes `wrong` for `right`.
fn shrink(op: Op, bits: u32, pins: &str, [right, wrong]: [Binary; 2]) -> Shrunk {
    let (kernel, inputs) = kernel(op, bits, pins);
    let fails = |candidate: &Shrunk| {
        let mut faulty = candidate.kernel.clone();
        for function in &mut faulty.module.functions {
            function.rewrite(&mut |_, statement, _| match statement {
                Statement::Let(id, Expression::Binary(op, a, b)) if op == right => {
                    Some(Statement::Let(id, Expression::Binary(wrong, a, b)))
                }
                _ => Some(statement),
            });
        }
        Ok::<_, Infallible>(
            faulty.simulate(&candidate.inputs).is_ok_and(|actual| candidate.is_wrong(&actual)),
        )
    };
    kernel.shrink(&inputs, fails).unwrap().unwrap()
}

#[test]
fn a_wrong_instruction_is_left_alone_in_its_shader_whatever_held_it() {
    let comparison = [Binary::Lt, Binary::Ge];
    let all = [
        (Op::Add, 129, "shape=by-value"),
        (Op::Sub, 256, "shape=looped,limb=u64"),
        (Op::Mul, 160, "shape=by-pointer,style=branches"),
    ];
    let shrunk = all.map(|(op, bits, pins)| shrink(op, bits, pins, comparison));
    for one in &shrunk {
        assert!(one.kernel.wgsl().lines().count() <= 9, "{}", one.kernel.wgsl());
        assert!(
            one.outline().is_some() && one.outline() == shrunk[0].outline(),
            "{}{}",
            shrunk[0].kernel.wgsl(),
            one.kernel.wgsl()
        );
    }
    assert_ne!(shrink(Op::Xor, 96, "", [Binary::Xor, Binary::And]).outline(), shrunk[0].outline());
}

#[test]
fn the_simulator_refuses_what_is_unset_out_of_scope_or_never_written() {
    let refusal = |is_dropped: fn(&Statement) -> bool, hoists: bool| {
        let (mut kernel, inputs) = kernel(Op::Add, 96, "shape=looped");
        let entry = kernel.module.functions.last_mut().unwrap();
        let last = ir::statements(&entry.body).filter(|it| is_dropped(it)).last().unwrap().clone();
        if hoists {
            entry.body.push(last);
        } else {
            entry.rewrite(&mut |_, it, _| Some(it).filter(|it| !is_dropped(it)));
        }
        kernel.simulate(&inputs).unwrap_err().to_string()
    };
    let is_output = |it: &Statement| matches!(it, Statement::Store(Place::Output(_), _));
    assert!(refusal(|it| matches!(it, Statement::Declare(..)), false).contains("unset"));
    assert!(
        refusal(|it| matches!(it, Statement::Let(_, Expression::Row)), false).contains("unset")
    );
    assert!(refusal(is_output, true).contains("out of scope"));
    assert!(refusal(is_output, false).contains("never written"));
}
