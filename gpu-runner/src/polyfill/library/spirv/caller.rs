//! The entry point that calls a function of a user's SPIR-V.

use naga::{Scalar, ScalarKind};
use rspirv::dr::{self, Builder};
use rspirv::spirv::{self, Op, StorageClass, Word};

use super::{Loops, Module, Shape, Signature};

type Built<T = Word> = Result<T, dr::Error>;

pub fn add(
    module: dr::Module,
    of: &Module,
    function: &dr::Function,
    signature: &Signature,
    loops: Loops,
) -> dr::Module {
    let mut writer =
        Writer { builder: Builder::new_from_module(module), buffers: [0; 2], next: [0; 2] };
    writer
        .entry_point(of, function, signature, loops)
        .expect("blocks are opened and closed in order");
    writer.builder.module()
}

struct Writer {
    builder: Builder,
    /// The inputs and the outputs.
    buffers: [Word; 2],
    /// The index of the next word in each.
    next: [Word; 2],
}

impl Writer {
    fn entry_point(
        &mut self,
        of: &Module,
        function: &dr::Function,
        signature: &Signature,
        loops: Loops,
    ) -> Built<()> {
        let (invocation, buffers) = limbwise_lower::declare_spirv_interface(&mut self.builder, 32);
        self.buffers = buffers;
        let word = self.ty(Scalar::U32);
        let (void, none) = (self.builder.type_void(), spirv::FunctionControl::NONE);
        let ty = self.builder.type_function(void, []);
        let main = self.builder.begin_function(void, None, none, ty)?;
        let start = self.builder.begin_block(None)?;
        let types = function.parameters.iter().map(|it| it.result_type.unwrap_or_default());
        let mut variable = |ty| self.builder.variable(ty, None, StorageClass::Function, None);
        let pointers =
            Vec::from_iter(types.map(|ty| of.pointee(ty).map(|pointee| (variable(ty), pointee))));
        of.prelude.iter().try_for_each(|prelude| {
            self.builder.function_call(void, None, *prelude, []).map(drop)
        })?;

        let coordinates = self.builder.type_vector(word, 3);
        let coordinates = self.builder.load(coordinates, None, invocation, None, [])?;
        let row = self.builder.composite_extract(word, None, coordinates, [0])?;
        for (buffer, shapes) in [signature.inputs(), signature.outputs()].iter().enumerate() {
            let stride = self.number(shapes.iter().map(|it| it.words() as u32).sum());
            self.next[buffer] = self.builder.i_mul(word, None, row, stride)?;
        }
        let (first_output, mut arguments) = (self.next[1], Vec::new());
        for (parameter, pointer) in signature.parameters.iter().zip(&pointers) {
            let value = self.read(&parameter.shape)?;
            pointer
                .iter()
                .try_for_each(|pointer| self.builder.store(pointer.0, value, None, []))?;
            arguments.push(pointer.map_or(value, |pointer| pointer.0));
        }
        let ty = function.def.as_ref().and_then(|it| it.result_type).unwrap_or(void);
        let result = self.builder.function_call(
            ty,
            None,
            function.def_id().unwrap_or_default(),
            arguments,
        )?;
        for (member, shape) in &signature.returned {
            self.write(result, member.as_ref().map(|it| it.0), shape)?;
        }
        for (parameter, pointer) in signature.parameters.iter().zip(pointers) {
            if let Some((pointer, ty)) = pointer.filter(|_| parameter.is_written) {
                let value = self.builder.load(ty, None, pointer, None, [])?;
                self.write(value, None, &parameter.shape)?;
            }
        }
        if loops == Loops::Watched {
            self.check_loops(start, first_output)?;
        }
        self.builder.ret()?;
        self.builder.end_function()?;

        // From SPIR-V 1.4 on, an entry point lists every variable.
        let variables = self
            .builder
            .module_ref()
            .types_global_values
            .iter()
            .filter(|it| it.class.opcode == Op::Variable);
        let is_listed = |own: &Word| *own == invocation || self.builder.version() >= Some((1, 4));
        let interface = Vec::from_iter(variables.filter_map(|it| it.result_id).filter(is_listed));
        self.builder.entry_point(spirv::ExecutionModel::GLCompute, main, "main", interface);
        self.builder.execution_mode(main, spirv::ExecutionMode::LocalSize, [64, 1, 1]);
        Ok(())
    }

    fn check_loops(&mut self, start: Word, first_output: Word) -> Built<()> {
        let (word, boolean) = (self.ty(Scalar::U32), self.ty(Scalar::BOOL));
        let [zero, one, three] = [0, 1, 3].map(|number| self.number(number));
        let builder = &mut self.builder;
        let [header, after, passes] = [(); 3].map(|()| builder.id());
        let len = builder.array_length(word, None, self.buffers[0], 0)?;
        let few = builder.bitwise_and(word, None, len, three)?;
        let bound = builder.i_add(word, None, few, three)?;
        builder.branch(header)?;
        builder.begin_block(Some(header))?;
        let before = builder.phi(word, None, [(zero, start), (passes, header)])?;
        builder.i_add(word, Some(passes), before, one)?;
        let goes_on = builder.u_less_than(boolean, None, passes, bound)?;
        builder.loop_merge(after, header, spirv::LoopControl::NONE, [])?;
        builder.branch_conditional(goes_on, header, after, [])?;
        builder.begin_block(Some(after))?;
        let was_cut = builder.i_not_equal(boolean, None, passes, bound)?;
        let flip = builder.select(word, None, was_cut, one, zero)?;
        self.next[1] = first_output;
        let pointer = self.next_word(1)?;
        let first = self.builder.load(word, None, pointer, None, [])?;
        let flipped = self.builder.bitwise_xor(word, None, first, flip)?;
        self.builder.store(pointer, flipped, None, [])
    }

    fn read(&mut self, shape: &Shape) -> Built {
        let word = self.ty(Scalar::U32);
        match shape {
            Shape::Composite(ty, parts) => {
                let parts = parts.iter().map(|part| Ok((part.position, self.read(&part.shape)?)));
                let parts = parts.collect::<Built<std::collections::BTreeMap<_, _>>>()?;
                self.builder.composite_construct(
                    ty.parse().unwrap_or_default(),
                    None,
                    parts.into_values(),
                )
            }
            Shape::Scalar(scalar) => {
                let load = |_| {
                    self.next_word(0)
                        .and_then(|pointer| self.builder.load(word, None, pointer, None, []))
                };
                let words = (0..shape.words()).map(load).collect::<Built<Vec<_>>>()?;
                let (ty, zero, pair) =
                    (self.ty(*scalar), self.number(0), self.builder.type_vector(word, 2));
                let bits = if words.len() == 2 {
                    self.builder.composite_construct(pair, None, words)?
                } else {
                    words[0]
                };
                match *scalar {
                    Scalar::U32 => Ok(bits),
                    Scalar::BOOL => self.builder.i_not_equal(ty, None, bits, zero),
                    _ => self.builder.bitcast(ty, None, bits),
                }
            }
        }
    }

    fn write(&mut self, value: Word, member: Option<usize>, shape: &Shape) -> Built<()> {
        let (word, [zero, one]) = (self.ty(Scalar::U32), [0, 1].map(|number| self.number(number)));
        for (path, scalar) in shape.scalars() {
            let path = Vec::from_iter(
                member.into_iter().chain(path.iter().map(|it| it.position)).map(|at| at as u32),
            );
            let (ty, builder) = (self.ty(scalar), &mut self.builder);
            let limb = if path.is_empty() {
                value
            } else {
                builder.composite_extract(ty, None, value, path)?
            };
            let words = match scalar {
                Scalar::U32 => vec![limb],
                Scalar::I32 => vec![builder.bitcast(word, None, limb)?],
                Scalar::BOOL => vec![builder.select(word, None, limb, one, zero)?],
                _ => {
                    let pair = builder.type_vector(word, 2);
                    let pair = builder.bitcast(pair, None, limb)?;
                    (0..2)
                        .map(|half| builder.composite_extract(word, None, pair, [half]))
                        .collect::<Built<_>>()?
                }
            };
            for word in words {
                let pointer = self.next_word(1)?;
                self.builder.store(pointer, word, None, [])?;
            }
        }
        Ok(())
    }

    fn next_word(&mut self, buffer: usize) -> Built {
        let (word, [zero, one], index) =
            (self.ty(Scalar::U32), [0, 1].map(|number| self.number(number)), self.next[buffer]);
        let pointer = self.builder.type_pointer(None, StorageClass::StorageBuffer, word);
        self.next[buffer] = self.builder.i_add(word, None, index, one)?;
        self.builder.access_chain(pointer, None, self.buffers[buffer], [zero, index])
    }

    fn ty(&mut self, scalar: Scalar) -> Word {
        match scalar.kind {
            ScalarKind::Bool => self.builder.type_bool(),
            kind => self
                .builder
                .type_int(u32::from(scalar.width) * 8, (kind == ScalarKind::Sint).into()),
        }
    }

    fn number(&mut self, number: u32) -> Word {
        let word = self.ty(Scalar::U32);
        self.builder.constant_bit32(word, number)
    }
}
