use crate::{Error, Op, Width};

/// The type of one operand or result of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Slot {
    /// The op's own type, `iN`.
    Own,
    /// `i1`.
    Bool,
    /// A second type that the instruction names, such as the target of a cast.
    Target,
}

/// How the types of an op's operands and results relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signature {
    /// `iN -> iN`
    Unary,
    /// `iN -> iN`, with N a multiple of 16
    BytePairs,
    /// `iN, iN -> iN`
    Binary,
    /// `iN, iN, iN -> iN`
    Ternary,
    /// `iN, iN, iN, iN -> iN`
    Quaternary,
    /// `iN, iN -> i1`
    Compare,
    /// `iN, iN -> iM`, with M at least 2
    ThreeWay,
    /// `iN -> iM`, with M below N
    Narrow,
    /// `iN -> iM`, with M above N
    Widen,
    /// `i1, iN, iN -> iN`
    Choose,
    /// `iN, iN -> { iN, i1 }`
    Overflow,
    /// `iN, iN, i1 -> { iN, i1 }`
    Carry,
}

impl Signature {
    /// The types of the operands.
    pub const fn operands(self) -> &'static [Slot] {
        use Slot::{Bool, Own};
        match self {
            Self::Unary | Self::BytePairs | Self::Narrow | Self::Widen => &[Own],
            Self::Binary | Self::Compare | Self::ThreeWay | Self::Overflow => &[Own, Own],
            Self::Ternary => &[Own, Own, Own],
            Self::Quaternary => &[Own, Own, Own, Own],
            Self::Choose => &[Bool, Own, Own],
            Self::Carry => &[Own, Own, Bool],
        }
    }

    /// The types of the results.
    pub const fn results(self) -> &'static [Slot] {
        match self {
            Self::Unary | Self::BytePairs | Self::Binary | Self::Choose => &[Slot::Own],
            Self::Ternary | Self::Quaternary => &[Slot::Own],
            Self::Compare => &[Slot::Bool],
            Self::ThreeWay | Self::Narrow | Self::Widen => &[Slot::Target],
            Self::Overflow | Self::Carry => &[Slot::Own, Slot::Bool],
        }
    }

    /// Whether an instruction must name a target type.
    pub fn has_target(self) -> bool {
        self.results() == [Slot::Target]
    }

    /// What is wrong with these types, as the end of a sentence about the op.
    fn objection(self, own: Width, target: Option<Width>) -> Option<&'static str> {
        match (self, target) {
            (Self::BytePairs, _) if !own.bits().is_multiple_of(16) => {
                Some("needs a width that is a multiple of 16")
            }
            (Self::Narrow, Some(to)) if to >= own => Some("needs a narrower result type"),
            (Self::Widen, Some(to)) if to <= own => Some("needs a wider result type"),
            (Self::ThreeWay, Some(Width::BOOL)) => Some("needs a result of at least 2 bits"),
            (_, None) if self.has_target() => Some("needs a result type"),
            (_, Some(_)) if !self.has_target() => Some("takes no result type"),
            _ => None,
        }
    }
}

impl Op {
    /// Whether the op exists at type `own`, with this target type if it has one.
    pub fn accepts(self, own: Width, target: Option<Width>) -> bool {
        self.signature().objection(own, target).is_none()
    }

    /// The operand types of the op at type `own`.
    pub fn operand_widths(self, own: Width) -> impl ExactSizeIterator<Item = Width> + Clone {
        let width = move |slot: &Slot| if *slot == Slot::Bool { Width::BOOL } else { own };
        self.signature().operands().iter().map(width)
    }

    /// Checks the types of an instruction, and gives its own type.
    pub(crate) fn check(self, operands: &[Width], target: Option<Width>) -> Result<Width, Error> {
        let slots = self.signature().operands();
        if operands.len() != slots.len() {
            let (wanted, given) = (slots.len(), operands.len());
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Error::Type(format!(
                "`{self}` takes {wanted} operand{plural}, not {given}"
            )));
        }
        let own = operands[usize::from(slots[0] == Slot::Bool)];
        for (position, (wanted, given)) in (1..).zip(self.operand_widths(own).zip(operands)) {
            if wanted != *given {
                let message = format!("operand {position} of `{self}` is {given}, not {wanted}");
                return Err(Error::Type(message));
            }
        }
        match self.signature().objection(own, target) {
            Some(objection) => Err(Error::Type(format!("`{self}` of {own} {objection}"))),
            None => Ok(own),
        }
    }
}
