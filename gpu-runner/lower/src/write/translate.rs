//! Other languages, translated from our WGSL by naga with the options that wgpu gives it.
//!
//! wgpu takes a few options from the device, and does not say what they were. Those are fixed here:
//! each language's version, and the bounds checks that robust buffer access makes needless.

use std::error::Error as StdError;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, panic, thread};

use naga::back::{glsl, hlsl, msl, spv};
use naga::proc::BoundsCheckPolicy::{Restrict, Unchecked};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ResourceBinding, ShaderStage};

use crate::Error;

const ENTRY_POINT: &str = "main";

/// naga recurses over a shader's expressions, and an overflow cannot be caught.
const STACK_BYTES: usize = 512 << 20;
const DEADLINE: Duration = Duration::from_secs(120);

/// A language that naga writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Binary SPIR-V 1.0, for Vulkan.
    Spirv,
    /// GLSL 4.50.
    Glsl,
    /// HLSL for shader model 5.1, or 6.0 with 64-bit integers.
    Hlsl,
    /// The Metal Shading Language 2.3.
    Msl,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spirv => "SPIR-V",
            Self::Glsl => "GLSL",
            Self::Hlsl => "HLSL",
            Self::Msl => "MSL",
        })
    }
}

/// Translates a shader that has a kernel's entry point and bindings. A panic in naga is an error.
pub fn translate(wgsl: &str, language: Language) -> Result<Vec<u8>, Error> {
    let (wgsl, (sender, translated)) = (wgsl.to_owned(), mpsc::channel());
    let work = move || {
        let result = panic::catch_unwind(|| run_naga(&wgsl, language));
        _ = sender.send(result.unwrap_or_else(|payload| {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let message = owned.or(payload.downcast_ref::<&str>().copied());
            Err(Error::NagaPanicked(message.unwrap_or("no message").to_owned()))
        }));
    };
    let thread = thread::Builder::new().name("naga".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map_err(|error| Error::NagaUnfinished(error.to_string()))?;
    let late = |error: RecvTimeoutError| Error::NagaUnfinished(error.to_string());
    translated.recv_timeout(DEADLINE).map_err(late)?
}

fn run_naga(wgsl: &str, language: Language) -> Result<Vec<u8>, Error> {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.map_err(|error| Error::NagaRefused(error.emit_to_string(wgsl)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::SHADER_INT64).validate(&module);
    let info = info.map_err(|error| Error::NagaRefused(error.emit_to_string(wgsl)))?;
    let written = match language {
        Language::Spirv => to_spirv(&module, &info),
        Language::Glsl if has_int64(&module) => {
            return Err(Error::Inexpressible(language, "64-bit integers; use limb=u32"));
        }
        Language::Glsl => to_glsl(&module, &info),
        Language::Hlsl => to_hlsl(&module, &info),
        Language::Msl => to_msl(&module, &info),
    };
    written.map_err(|error| Error::NagaCannotWrite(language, error.to_string()))
}

fn has_int64(module: &Module) -> bool {
    module.types.iter().any(|(_, ty)| ty.inner.scalar_width() == Some(8))
}

type Written = Result<Vec<u8>, Box<dyn StdError>>;

/// The two buffers, each with what `target` makes of its binding's number.
fn bindings<T, Map: FromIterator<(ResourceBinding, T)>>(target: impl Fn(u8) -> T) -> Map {
    let entry = |slot: u8| (ResourceBinding { group: 0, binding: slot.into() }, target(slot));
    [0, 1].map(entry).into_iter().collect()
}

fn bounds_checks(index: BoundsCheckPolicy, buffer: BoundsCheckPolicy) -> BoundsCheckPolicies {
    BoundsCheckPolicies { index, buffer, ..Default::default() }
}

fn to_spirv(module: &Module, info: &ModuleInfo) -> Written {
    let options = spv::Options {
        lang_version: (1, 0),
        flags: spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::FORCE_POINT_SIZE,
        bounds_check_policies: bounds_checks(Restrict, Unchecked),
        force_loop_bounding: true,
        emit_int_div_checks: true,
        ..Default::default()
    };
    let pipeline = spv::PipelineOptions {
        shader_stage: ShaderStage::Compute,
        entry_point: ENTRY_POINT.into(),
    };
    let words = spv::write_vec(module, info, &options, Some(&pipeline))?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn to_glsl(module: &Module, info: &ModuleInfo) -> Written {
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        binding_map: bindings(|slot| slot),
        ..Default::default()
    };
    let pipeline = glsl::PipelineOptions {
        shader_stage: ShaderStage::Compute,
        entry_point: ENTRY_POINT.into(),
        multiview: None,
    };
    let unchecked = bounds_checks(Unchecked, Unchecked);
    let mut text = String::new();
    glsl::Writer::new(&mut text, module, info, &options, &pipeline, unchecked)?.write()?;
    Ok(text.into_bytes())
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Written {
    let shader_model =
        if has_int64(module) { hlsl::ShaderModel::V6_0 } else { hlsl::ShaderModel::V5_1 };
    let options = hlsl::Options { shader_model, ..Default::default() };
    let mut text = String::new();
    let reflection =
        hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None)?;
    reflection.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Written {
    let buffer =
        |slot| msl::BindTarget { buffer: Some(slot), mutable: slot == 1, ..Default::default() };
    let resources = msl::EntryPointResources {
        resources: bindings(buffer),
        sizes_buffer: Some(2),
        ..Default::default()
    };
    let options = msl::Options {
        lang_version: (2, 3),
        per_entry_point_map: [(ENTRY_POINT.to_owned(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: bounds_checks(Restrict, Restrict),
        ..Default::default()
    };
    let (text, reflection) = msl::write_string(module, info, &options, &Default::default())?;
    reflection.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}
