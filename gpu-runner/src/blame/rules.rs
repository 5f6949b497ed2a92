//! From what the experiments showed to the layer at fault. `docs/blame.md` has the rules in prose.

use limbwise_fuzz::{Kind, Layer};

/// What the experiments showed. A field is false unless it was seen to be true.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    /// The simulator fails on the same limb IR.
    pub simulator_fails: bool,
    /// The shader that failed is SPIR-V from our writer, and it is not valid.
    pub own_spirv_invalid: bool,
    /// The failure is a panic of wgpu's, and so is not caused by the driver.
    pub outside_the_driver: bool,

    pub naga_panics: bool,
    /// naga refuses the WGSL. Only Tint can say whether our writer is at fault.
    pub naga_refuses: bool,
    pub tint_accepts: bool,
    pub tint_refuses: bool,
    /// naga validates the WGSL and then cannot write it.
    pub naga_cannot_write: bool,
    pub naga_output_invalid: bool,

    /// Some valid SPIR-V fails here in the same way, and an unrelated driver runs it rightly.
    pub valid_spirv_right_on_unrelated: bool,
    /// The other writer's shader fails on this device in the same way.
    pub writers_agree: bool,
    /// An unrelated driver fails in the same way, which points at what the two were given.
    pub unrelated_fails_alike: bool,

    /// This device is right when naga's back end is bypassed or changed.
    pub right_without_naga_back_end: bool,
    /// The WGSL is right on another adapter.
    pub wgsl_right_elsewhere: bool,
    /// What naga wrote is right on an unrelated driver.
    pub naga_output_right_on_unrelated: bool,
    /// What naga wrote fails in the same way on an unrelated driver.
    pub naga_output_fails_on_unrelated: bool,
    /// The result rests on WGSL's rule for division, which naga's GLSL leaves out.
    pub unguarded_division: bool,
}

pub(super) fn decide(kind: Kind, facts: &Facts) -> Layer {
    if facts.simulator_fails
        || facts.own_spirv_invalid
        || (facts.naga_refuses && facts.tint_refuses)
    {
        Layer::Lowering
    } else if facts.tint_refuses {
        Layer::Unknown
    } else if naga_fails_outright(kind, facts) {
        Layer::Translator
    } else {
        match (driver_is_wrong(kind, facts), naga_mistranslates(facts)) {
            (true, false) => Layer::Driver,
            (false, true) => Layer::Translator,
            _ => Layer::Unknown,
        }
    }
}

fn naga_fails_outright(kind: Kind, facts: &Facts) -> bool {
    facts.naga_output_invalid
        || (kind == Kind::Crash && facts.naga_panics)
        || (kind == Kind::Rejected && facts.naga_cannot_write)
        || (kind == Kind::Rejected && facts.naga_refuses && facts.tint_accepts)
}

/// Two crashes may have two causes, so agreement counts only between wrong values.
fn driver_is_wrong(kind: Kind, facts: &Facts) -> bool {
    let same_values = kind == Kind::Mismatch && facts.writers_agree;
    let doubtful = facts.outside_the_driver || facts.unrelated_fails_alike;
    !doubtful && (facts.valid_spirv_right_on_unrelated || same_values)
}

/// A driver's bug often needs one shape of code, and then it too goes away with another writer or
/// back end. So something must also point at what naga wrote.
fn naga_mistranslates(facts: &Facts) -> bool {
    facts.right_without_naga_back_end
        && facts.wgsl_right_elsewhere
        && !facts.naga_output_right_on_unrelated
        && (facts.naga_output_fails_on_unrelated || facts.unguarded_division)
}

#[test]
fn a_layer_is_named_only_on_evidence() {
    use {Kind::*, Layer::*};
    macro_rules! rules {
        ($($kind:ident [$($fact:ident)*] => $layer:ident,)*) => {$(
            let facts = Facts { $($fact: true,)* ..Facts::default() };
            assert_eq!(decide($kind, &facts), $layer, "{}", stringify!($kind: $($fact)*));
        )*};
    }
    rules! {
        Mismatch [] => Unknown,
        Mismatch [simulator_fails writers_agree] => Lowering,
        Crash [own_spirv_invalid] => Lowering,

        Mismatch [writers_agree] => Driver,
        Mismatch [writers_agree unrelated_fails_alike] => Unknown,
        Crash [writers_agree] => Unknown,
        Hang [writers_agree] => Unknown,
        Rejected [writers_agree] => Unknown,
        Mismatch [valid_spirv_right_on_unrelated] => Driver,
        Mismatch [valid_spirv_right_on_unrelated unrelated_fails_alike] => Unknown,
        Crash [valid_spirv_right_on_unrelated] => Driver,
        Hang [valid_spirv_right_on_unrelated] => Driver,
        Rejected [valid_spirv_right_on_unrelated] => Driver,
        Crash [valid_spirv_right_on_unrelated outside_the_driver] => Unknown,
        Mismatch [valid_spirv_right_on_unrelated naga_output_right_on_unrelated
            right_without_naga_back_end wgsl_right_elsewhere] => Driver,

        Rejected [naga_refuses] => Unknown,
        Rejected [naga_refuses tint_accepts] => Translator,
        Rejected [naga_refuses tint_refuses] => Lowering,
        Mismatch [writers_agree tint_refuses] => Unknown,
        Crash [naga_panics] => Translator,
        Mismatch [naga_panics] => Unknown,
        Rejected [naga_cannot_write] => Translator,
        Mismatch [naga_cannot_write] => Unknown,
        Rejected [right_without_naga_back_end] => Unknown,
        Mismatch [naga_output_invalid writers_agree] => Translator,
        Mismatch [right_without_naga_back_end wgsl_right_elsewhere unguarded_division] => Translator,
        Mismatch [right_without_naga_back_end wgsl_right_elsewhere
            naga_output_fails_on_unrelated] => Translator,
        Mismatch [right_without_naga_back_end wgsl_right_elsewhere] => Unknown,
        Mismatch [right_without_naga_back_end naga_output_fails_on_unrelated] => Unknown,
        Mismatch [wgsl_right_elsewhere unguarded_division] => Unknown,
        Mismatch [right_without_naga_back_end wgsl_right_elsewhere
            naga_output_fails_on_unrelated naga_output_right_on_unrelated] => Unknown,
        Mismatch [right_without_naga_back_end wgsl_right_elsewhere
            unguarded_division writers_agree] => Unknown,
    }
}
