use std::fmt;

macro_rules! flags {
    ($($(#[$doc:meta])* $flag:ident $name:literal,)*) => {
        /// A promise about an instruction's operands. Where it is broken, the result is poison.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Flag {
            $($(#[$doc])* $flag,)*
        }

        impl Flag {
            const ALL: &[Self] = &[$(Self::$flag,)*];

            /// The flag's keyword.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$flag => $name,)* }
            }
        }
    };
}

flags! {
    /// The result does not wrap as an unsigned number.
    Nuw "nuw",
    /// The result does not wrap as a signed number.
    Nsw "nsw",
    /// The division or right shift discards nothing.
    Exact "exact",
    /// The operands of `or` share no set bit.
    Disjoint "disjoint",
    /// The operand of `zext` is not negative.
    Nneg "nneg",
    /// The operands of `icmp` have the same sign.
    SameSign "samesign",
    /// The operand of `ctlz` or `cttz` is not zero. LLVM writes it as a last argument `i1 true`.
    ZeroPoison "zero_poison",
    /// The operand of `abs` is not the most negative number. LLVM writes it as a last argument
    /// `i1 true`.
    MinPoison "min_poison",
}

impl Flag {
    /// The flag with this keyword.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|flag| flag.name() == name)
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of [`Flag`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// This set and one more flag.
    pub const fn with(self, flag: Flag) -> Self {
        Self(self.0 | 1 << flag as u16)
    }

    /// Whether the flag is in the set.
    pub const fn contains(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u16 != 0
    }

    /// Whether the set is empty.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The flags, in the order in which LLVM prints them.
    pub fn iter(self) -> impl Iterator<Item = Flag> + Clone {
        Flag::ALL.iter().copied().filter(move |flag| self.contains(*flag))
    }
}

impl From<Flag> for Flags {
    fn from(flag: Flag) -> Self {
        Self::NONE.with(flag)
    }
}

impl FromIterator<Flag> for Flags {
    fn from_iter<I: IntoIterator<Item = Flag>>(flags: I) -> Self {
        flags.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
