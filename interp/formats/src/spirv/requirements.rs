//! The capabilities and extensions that a module declares, and what needs them.

use std::collections::HashSet;

use limbwise_interp::Width;
use spirv::Capability;

use super::{Result, malformed, unsupported};

pub(super) const ANY_WIDTH: Capability = Capability::ArbitraryPrecisionIntegersALTERA;
/// The extension's first name, which every consumer knows, and its present one.
pub(super) const EXTENSION_NAMES: [&str; 2] =
    ["SPV_INTEL_arbitrary_precision_integers", "SPV_ALTERA_arbitrary_precision_integers"];

/// The capabilities of which `OpTypeInt` needs one, the usual one first.
pub(super) fn capabilities_for(bits: u32) -> &'static [Capability] {
    use Capability::*;
    match bits {
        4 => &[ANY_WIDTH, Int4TypeINTEL, Int4CooperativeMatrixINTEL],
        8 => &[
            Int8,
            ANY_WIDTH,
            DotProductInput4x8Bit,
            StorageBuffer8BitAccess,
            UniformAndStorageBuffer8BitAccess,
            StoragePushConstant8,
            WorkgroupMemoryExplicitLayout8BitAccessKHR,
        ],
        16 => &[
            Int16,
            ANY_WIDTH,
            StorageBuffer16BitAccess,
            UniformAndStorageBuffer16BitAccess,
            StoragePushConstant16,
            StorageInputOutput16,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ],
        32 => &[],
        64 => &[Int64, Int64Atomics],
        _ => &[ANY_WIDTH],
    }
}

#[derive(Default)]
pub(super) struct Declared {
    pub capabilities: HashSet<u32>,
    pub extensions: HashSet<String>,
}

impl Declared {
    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    pub fn check_extension(&self) -> Result<()> {
        let is_declared = EXTENSION_NAMES.iter().any(|name| self.extensions.contains(*name));
        if self.has(ANY_WIDTH) && !is_declared {
            return malformed(format!("{ANY_WIDTH:?} lacks the extension {}", EXTENSION_NAMES[1]));
        }
        Ok(())
    }

    /// The width of `OpTypeInt bits signedness`, if the module may declare that.
    pub fn integer(&self, bits: u32, signedness: u32) -> Result<Width> {
        let enough = capabilities_for(bits);
        if bits == 0 || signedness > u32::from(!self.has(Capability::Kernel)) {
            return malformed(format!("this module cannot have OpTypeInt {bits} {signedness}"));
        } else if !enough.is_empty() && !enough.iter().any(|capability| self.has(*capability)) {
            return malformed(format!("OpTypeInt {bits} lacks the capability {:?}", enough[0]));
        }
        Width::new(bits).or_else(|_| unsupported(format!("an integer of {bits} bits")))
    }

    /// `OpBitReverse` and the bit fields are for shaders, unless a kernel asks for them.
    pub fn allows_bit_instructions(&self) -> bool {
        use Capability::{BitInstructions, Kernel, Shader};
        !self.has(Kernel) || self.has(Shader) || self.has(BitInstructions)
    }
}
