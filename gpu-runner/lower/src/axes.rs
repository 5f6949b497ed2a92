//! The ways in which a lowering can vary, each declared once.

use std::fmt;

use limbwise_fuzz::{Axes, Variant};

use crate::{Error, Pins};

macro_rules! axes {
    ($($(#[$doc:meta])* $axis:ident: $type:ident {
        $($(#[$value_doc:meta])* $value:ident $name:literal $weight:literal,)*
    })*) => {
        $($(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $type {
            $($(#[$value_doc])* $value,)*
        })*

        /// A value for every axis. With a program, it fixes the shader byte for byte.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct Lowering {
            $(pub(crate) $axis: $type,)*
        }

        impl Lowering {
            #[doc(hidden)]
            pub const AXES: Axes = Axes::new(&[$((stringify!($axis), &[$(($name, $weight),)*]),)*])
                .with_conflicts(CONFLICTS);

            /// `variant` must give each axis one of its values.
            pub(crate) fn from_complete(variant: &Variant) -> Self {
                Self {$($axis: match variant.get(stringify!($axis)) {
                    $(Some($name) => $type::$value,)*
                    other => unreachable!("{other:?} is no value of {}", stringify!($axis)),
                },)*}
            }

            /// Every axis with its value.
            pub fn to_variant(self) -> Variant {
                let mut variant = Variant::default();
                $(variant.set(stringify!($axis), match self.$axis { $($type::$value => $name,)* });)*
                variant
            }
        }
    };
}

// Each value has a name and a weight. The first is the default, and an axis comes after those that
// limit its values.
axes! {
    /// The size of the pieces.
    limb: Limb {
        U32 "u32" 4,
        U64 "u64" 5,
        /// Held in a u32, so that a product of two fits.
        U16 "u16" 1,
    }
    /// The shader language.
    emit: Emit {
        /// Through naga, on every back end.
        Wgsl "wgsl" 1,
        /// Written directly and passed through, on Vulkan.
        Spirv "spirv" 1,
    }
    /// Whether a value that fits one machine integer uses the device's own signed ops and conversions.
    native: Native {
        On "on" 4,
        Off "off" 1,
    }
    /// How carries, borrows and high products are found.
    carry: Carry {
        Compare "compare" 2,
        /// From the top bits of the operands and the sum.
        Majority "majority" 2,
        /// `OpIAddCarry`, `OpISubBorrow` and `OpUMulExtended`.
        Native "native" 2,
        /// The same on two-lane vectors.
        NativeLanes "native-lanes" 1,
    }
    /// The control flow.
    shape: Shape {
        /// A helper function per op, taking and returning arrays.
        ByValue "by-value" 1,
        /// A helper function per op, taking pointers to arrays.
        ByPointer "by-pointer" 1,
        Unrolled "unrolled" 2,
        Looped "looped" 2,
    }
    /// The algorithm for division.
    div: Div {
        Knuth "knuth" 3,
        ShiftSubtract "shift-subtract" 1,
    }
    /// How shifts move limbs and bits.
    shift: Shift {
        /// Limbs move by a run-time index.
        Indexed "indexed" 1,
        /// Limbs move by a select per bit of the count.
        Ladder "ladder" 1,
        /// As indexed, with each right shift made from one of the other signedness.
        Casts "casts" 1,
    }
    /// How bits are counted, reversed and extracted.
    bits: Bits {
        Builtin "builtin" 2,
        Portable "portable" 1,
    }
    /// What keeps a zero divisor from a native division.
    guards: Guards {
        Ours "ours" 3,
        /// WGSL's rule, which also replaces a program's own `select (d == 0), 1, d`.
        Wgsl "wgsl" 1,
    }
    /// When the top limb's spare bits are cleared.
    spare: Spare {
        /// After every op.
        Eager "eager" 1,
        /// Only before an op that reads them.
        Lazy "lazy" 1,
    }
    /// Whether the WGSL relies on variables starting at zero.
    zero: Zero {
        Implicit "implicit" 1,
        Explicit "explicit" 1,
    }
    /// Other ways to write the same code.
    style: Style {
        Plain "plain" 5,
        /// Independent ops of one kind as one op on two to four lanes.
        Vectors "vectors" 1,
        /// Selects as branches.
        Branches "branches" 1,
        /// Loop counts that the compiler cannot know.
        HiddenCounts "hidden-counts" 1,
        /// Every value that is used once inside the expression that uses it.
        Nested "nested" 1,
        /// Other ops of the same meaning, such as a negation and a sum for a difference.
        Respelled "respelled" 2,
    }
    /// What the shader passes through on its way to the driver.
    optimise: Optimise {
        None "none" 1,
        /// Only if it is pinned, so that a driver's tests do not fail for another tool's bug.
        SpirvOpt "spirv-opt" 0,
    }
}

/// Pairs of values that exclude each other.
const CONFLICTS: &[[(&str, &str); 2]] = &[
    [("carry", "native"), ("emit", "wgsl")],
    [("carry", "native"), ("limb", "u16")],
    [("carry", "native-lanes"), ("emit", "wgsl")],
    [("carry", "native-lanes"), ("limb", "u16")],
    [("guards", "wgsl"), ("emit", "spirv")],
    [("guards", "wgsl"), ("native", "off")],
    [("zero", "explicit"), ("emit", "spirv")],
    [("style", "nested"), ("emit", "spirv")],
    [("optimise", "spirv-opt"), ("emit", "wgsl")],
];

/// What an adapter can run beyond WGSL on 32-bit integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// It has 64-bit integers.
    pub int64: bool,
    /// It takes SPIR-V as it is.
    pub spirv: bool,
}

impl Capabilities {
    /// Nothing more. To describe an adapter, start from this and set what it has.
    pub const NONE: Self = Self { int64: false, spirv: false };
    /// Everything.
    pub const ALL: Self = Self { int64: true, spirv: true };

    /// Why one value of one axis cannot run here.
    pub(crate) fn lack(self, choice: (&str, &str)) -> Option<&'static str> {
        match choice {
            ("limb", "u64") if !self.int64 => Some("limb=u64 needs 64-bit integers"),
            ("emit", "spirv") if !self.spirv => {
                Some("emit=spirv needs Vulkan's SPIR-V passthrough")
            }
            _ => None,
        }
    }
}

impl Lowering {
    /// Reads a variant. Axes that it leaves out take their defaults.
    pub fn from_variant(variant: &Variant) -> Result<Self, Error> {
        Ok(Pins::new(variant.clone())?.or_default())
    }

    /// The fewest choices from which [`from_variant`](Self::from_variant) gives this lowering: no
    /// default, and no value that the others imply.
    pub fn unusual_choices(self) -> Variant {
        Self::AXES.unusual(&self.to_variant())
    }

    /// Whether a runner passes the shader through `spirv-opt -O`.
    #[doc(hidden)]
    pub fn is_optimised(self) -> bool {
        self.optimise == Optimise::SpirvOpt
    }

    /// Why an adapter with these capabilities must skip this lowering, if it must.
    pub fn unsupported(self, capabilities: Capabilities) -> Option<&'static str> {
        self.to_variant().iter().find_map(|choice| capabilities.lack(choice))
    }
}

impl Default for Lowering {
    fn default() -> Self {
        Pins::default().or_default()
    }
}

impl fmt::Display for Lowering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_variant().fmt(f)
    }
}

#[test]
fn unusual_choices_leave_out_defaults_and_what_is_implied() {
    for (pins, unusual) in [
        ("limb=u32,emit=wgsl", ""),
        ("emit=spirv,carry=compare", "emit=spirv"),
        ("emit=spirv,carry=native,limb=u64", "carry=native,limb=u64"),
        ("guards=wgsl,native=on,spare=lazy", "guards=wgsl,spare=lazy"),
    ] {
        let lowering = pins.parse::<Pins>().unwrap().or_default();
        assert_eq!(lowering.unusual_choices().to_string(), unusual);
        assert_eq!(Lowering::from_variant(&lowering.unusual_choices()), Ok(lowering));
    }
}
