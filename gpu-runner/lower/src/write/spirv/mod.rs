//! SPIR-V 1.0 for Vulkan, written without naga so that it can use the hardware's carry instructions
//! and tell naga's bugs from a driver's.

mod function;
mod opcodes;

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    StorageClass, Word,
};

use crate::axes::Style;
use crate::ir::{Function, Item, Module, Ty, Variable};
use crate::kernel::WORKGROUP_SIZE;

pub fn spirv(module: &Module, style: Style) -> Vec<u32> {
    let mut writer = Writer::new(module.element);
    for function in &module.functions {
        let id = function::write(&mut writer, module, function, style)
            .expect("blocks are opened and closed in order");
        writer.functions.push(id);
    }
    let Writer { mut builder, functions, invocation, .. } = writer;
    let entry = functions[functions.len() - 1];
    builder.entry_point(ExecutionModel::GLCompute, entry, "main", [invocation]);
    builder.execution_mode(entry, ExecutionMode::LocalSize, [WORKGROUP_SIZE, 1, 1]);
    builder.module().assemble()
}

/// Declares the invocation's id and the two buffers, whose elements have this many bits.
pub fn declare_spirv_interface(builder: &mut Builder, bits: u32) -> (Word, [Word; 2]) {
    builder.extension("SPV_KHR_storage_buffer_storage_class");
    let (word, element) = (builder.type_int(32, 0), builder.type_int(bits, 0));
    let coordinates = builder.type_vector(word, 3);
    let pointer = builder.type_pointer(None, StorageClass::Input, coordinates);
    let invocation = builder.variable(pointer, None, StorageClass::Input, None);
    builder.decorate(invocation, Decoration::BuiltIn, [BuiltIn::GlobalInvocationId.into()]);

    let array = builder.type_runtime_array(element);
    builder.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(bits / 8)]);
    let block = builder.type_struct([array]);
    builder.decorate(block, Decoration::Block, []);
    builder.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let pointer = builder.type_pointer(None, StorageClass::StorageBuffer, block);
    let buffers = [(0, "inputs"), (1, "outputs")].map(|(binding, name)| {
        let buffer = builder.variable(pointer, None, StorageClass::StorageBuffer, None);
        builder.name(buffer, name);
        builder.decorate(buffer, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        builder.decorate(buffer, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        buffer
    });
    builder.decorate(buffers[0], Decoration::NonWritable, []);
    (invocation, buffers)
}

/// What the functions of a module share.
struct Writer {
    builder: Builder,
    element: Ty,
    glsl: Word,
    invocation: Word,
    /// The inputs and the outputs.
    buffers: [Word; 2],
    functions: Vec<Word>,
    constants: HashMap<(Ty, u64), Word>,
}

impl Writer {
    fn new(element: Ty) -> Self {
        let mut builder = Builder::new();
        builder.set_version(1, 0);
        builder.capability(Capability::Shader);
        if element == Ty::U64 {
            builder.capability(Capability::Int64);
        }
        let glsl = builder.ext_inst_import("GLSL.std.450");
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let (functions, constants) = (Vec::new(), HashMap::new());
        let (invocation, buffers) = declare_spirv_interface(&mut builder, element.bits());
        Self { builder, element, glsl, invocation, buffers, functions, constants }
    }

    fn ty(&mut self, ty: Ty) -> Word {
        match ty {
            Ty::Bool => self.builder.type_bool(),
            _ => self.builder.type_int(ty.bits(), ty.is_signed().into()),
        }
    }

    fn variable_type(&mut self, variable: &Variable) -> Word {
        let element = self.ty(variable.ty);
        variable.len.map_or(element, |len| {
            let len = self.constant(Ty::U32, len.into());
            self.builder.type_array(element, len)
        })
    }

    fn item_type(&mut self, function: &Function, item: Item) -> Word {
        match item {
            Item::Scalar(id) => self.ty(function.scalar(id).ty),
            Item::Variable(id) => self.variable_type(function.variable(id)),
        }
    }

    fn return_type(&mut self, function: &Function) -> Word {
        let types = Vec::from_iter(function.results.iter().map(|it| self.item_type(function, *it)));
        match types[..] {
            [] => self.builder.type_void(),
            [only] => only,
            _ => self.builder.type_struct(types),
        }
    }

    fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.builder.type_pointer(None, class, pointee)
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Word {
        if let Some(id) = self.constants.get(&(ty, bits)) {
            return *id;
        }
        let type_id = self.ty(ty);
        let id = match ty {
            Ty::Bool if bits == 0 => self.builder.constant_false(type_id),
            Ty::Bool => self.builder.constant_true(type_id),
            Ty::U32 | Ty::I32 => self.builder.constant_bit32(type_id, bits as u32),
            Ty::U64 | Ty::I64 => self.builder.constant_bit64(type_id, bits),
        };
        self.constants.insert((ty, bits), id);
        id
    }
}
