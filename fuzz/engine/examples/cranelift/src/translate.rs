//! A program as Cranelift IR. An `i1` is an `i8` that is 0 or 1. Flags are dropped, and poison is 0.

use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Type, types};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use limbwise_interp::{Definition, Instruction, Op, Program, Width};

/// What Cranelift has an instruction for on scalars.
pub const OPS: &str = "add,sub,mul,udiv,sdiv,urem,srem,shl,lshr,ashr,and,or,xor,trunc,zext,sext,\
    icmp,select,freeze,abs,smin,smax,umin,umax,bitreverse,bswap,ctpop,ctlz,cttz,umulh,smulh,\
    uadd.with,sadd.with,usub.with,ssub.with,umul.with,smul.with";

/// Writes `fn(arguments: *const u128, results: *mut u128)`, or says what Cranelift lacks.
pub fn translate(
    program: &Program,
    function: &mut ir::Function,
    target: TargetFrontendConfig,
) -> Result<(), String> {
    function.signature.params = vec![AbiParam::new(target.pointer_type()); 2];
    let mut context = FunctionBuilderContext::new();
    let mut f = FunctionBuilder::new(function, &mut context);
    let block = f.create_block();
    f.append_block_params_for_function_params(block);
    f.switch_to_block(block);
    let ([arguments, results], flags) =
        ([0, 1].map(|at| f.block_params(block)[at]), MemFlagsData::trusted());

    let (mut values, mut fields) = (Vec::<ir::Value>::new(), Vec::new());
    for id in program.values() {
        let ty = type_of(program.width(id)).ok_or("no such width")?;
        values.push(match *program.definition(id) {
            Definition::Parameter(at) => f.ins().load(ty, flags, arguments, 16 * at as i32),
            Definition::Literal(value) => constant(&mut f, ty, crate::to_u128(&value)),
            Definition::Poison | Definition::Undef => constant(&mut f, ty, 0),
            Definition::Result { instruction, field: 0 } => {
                let instruction = &program.instructions()[instruction];
                let operands = instruction.operands().iter().map(|id| values[id.index()]);
                fields = apply(&mut f, instruction, &operands.collect::<Vec<_>>())
                    .ok_or_else(|| format!("no {} at {}", instruction.op(), instruction.width()))?;
                fields[0]
            }
            Definition::Result { field, .. } => fields[field],
        });
    }
    for (at, id) in (0..).zip(program.results()) {
        f.ins().store(flags, values[id.index()], results, 16 * at);
    }
    f.ins().return_(&[]);
    f.seal_all_blocks();
    f.finalize(target);
    Ok(())
}

/// The reducer tries widths that the generator was not given.
fn type_of(width: Width) -> Option<Type> {
    Type::int(if width == Width::BOOL { 8 } else { width.bits() as u16 })
}

fn constant(f: &mut FunctionBuilder<'_>, ty: Type, number: u128) -> ir::Value {
    if ty != types::I128 {
        return f.ins().iconst(ty, number as i64);
    }
    let [low, high] = [number, number >> 64].map(|half| f.ins().iconst(types::I64, half as i64));
    f.ins().iconcat(low, high)
}

fn apply(f: &mut FunctionBuilder<'_>, it: &Instruction, x: &[ir::Value]) -> Option<Vec<ir::Value>> {
    let (op, bits, to) = (it.op(), it.width().bits(), type_of(it.target().unwrap_or(it.width()))?);
    let pair = |(value, overflow)| Some(vec![value, overflow]);
    let i = f.ins();
    Some(vec![match op {
        Op::And => i.band(x[0], x[1]),
        Op::Or => i.bor(x[0], x[1]),
        Op::Xor => i.bxor(x[0], x[1]),
        Op::Select => i.select(x[0], x[1], x[2]),
        Op::Freeze => x[0],
        Op::Zext if to == types::I8 => x[0],
        Op::Zext => i.uextend(to, x[0]),
        Op::Sext if bits == 1 => i.bmask(to, x[0]),
        _ if bits == 1 || it.target() == Some(Width::BOOL) => return None,
        // The x86-64 back end lacks these at i128.
        Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem if bits == 128 => return None,
        Op::Umulh | Op::Smulh | Op::UmulOverflow | Op::SmulOverflow if bits == 128 => return None,
        Op::Smin | Op::Smax | Op::Umin | Op::Umax if bits == 128 => return None,
        Op::Sext => i.sextend(to, x[0]),
        Op::Trunc => i.ireduce(to, x[0]),
        Op::Add => i.iadd(x[0], x[1]),
        Op::Sub => i.isub(x[0], x[1]),
        Op::Mul => i.imul(x[0], x[1]),
        Op::Udiv => i.udiv(x[0], x[1]),
        Op::Sdiv => i.sdiv(x[0], x[1]),
        Op::Urem => i.urem(x[0], x[1]),
        Op::Srem => i.srem(x[0], x[1]),
        Op::Shl => i.ishl(x[0], x[1]),
        Op::Lshr => i.ushr(x[0], x[1]),
        Op::Ashr => i.sshr(x[0], x[1]),
        Op::Abs => i.iabs(x[0]),
        Op::Smin => i.smin(x[0], x[1]),
        Op::Smax => i.smax(x[0], x[1]),
        Op::Umin => i.umin(x[0], x[1]),
        Op::Umax => i.umax(x[0], x[1]),
        Op::Bitreverse => i.bitrev(x[0]),
        Op::Bswap => i.bswap(x[0]),
        Op::Ctpop => i.popcnt(x[0]),
        Op::Ctlz => i.clz(x[0]),
        Op::Cttz => i.ctz(x[0]),
        Op::Umulh => i.umulhi(x[0], x[1]),
        Op::Smulh => i.smulhi(x[0], x[1]),
        Op::UaddOverflow => return pair(i.uadd_overflow(x[0], x[1])),
        Op::SaddOverflow => return pair(i.sadd_overflow(x[0], x[1])),
        Op::UsubOverflow => return pair(i.usub_overflow(x[0], x[1])),
        Op::SsubOverflow => return pair(i.ssub_overflow(x[0], x[1])),
        Op::UmulOverflow => return pair(i.umul_overflow(x[0], x[1])),
        Op::SmulOverflow => return pair(i.smul_overflow(x[0], x[1])),
        // The predicates have the same names in both.
        _ => i.icmp(
            op.name().strip_prefix("icmp.")?.parse::<ir::condcodes::IntCC>().ok()?,
            x[0],
            x[1],
        ),
    }])
}
