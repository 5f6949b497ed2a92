//! The faults. When a campaign misses one, improve the fuzzer and leave the fault as it is.

use limbwise_interp::Op::{self, *};

use super::Change::{self, Apply, Copy, Narrow, Replace, Set};
use super::Fault;
use super::Number::{Just, LastBit, LimbBits, Ones, TopBit};
use super::Site::{self, Named};
use super::Term::{self, Latest, Operand, Own, Step};
use super::Trigger::{AtLeast, Is};
use crate::ir::{Binary, Unary};

const ADDS: &[Op] = &[Add, UaddOverflow, SaddOverflow, UaddSat, SaddSat, Addc];
const SUBS: &[Op] = &[Sub, UsubOverflow, SsubOverflow, UsubSat, SsubSat, Subb];
const CARRY_OUT: &[Op] = &[UaddOverflow, UsubOverflow, UaddSat, UsubSat, Addc, Subb];
const PRODUCTS: &[Op] = &[Mul, Umulh, Smulh, UmulOverflow, SmulOverflow];
const DIVISIONS: &[Op] = &[Udiv, Urem, Sdiv, Srem, Smod];
const SIGNED_DIVISIONS: &[Op] = &[Sdiv, Srem, Smod];
const SHIFTS: &[Op] = &[Shl, Lshr, Ashr];
const FUNNELS: &[Op] = &[Fshl, Fshr];
const EQUALITIES: &[Op] = &[IcmpEq, IcmpNe];
const UNSIGNED_ORDERS: &[Op] = &[IcmpUlt, IcmpUle, IcmpUgt, IcmpUge, Umin, Umax, Ucmp];
const SIGNED_ORDERS: &[Op] = &[IcmpSlt, IcmpSle, IcmpSgt, IcmpSge, Smin, Smax, Scmp];
const FIELDS: &[Op] = &[Ubfe, Sbfe, Bfi];

const FIRST: Term = Operand(&[0]);
const SECOND: Term = Operand(&[1]);
const LOST: Change = Set(Just(0));
const TRUE: Change = Set(Just(1));
/// The last machine op is left out.
const SKIPPED: Change = Copy(FIRST);

#[rustfmt::skip]
pub(super) const FAULTS: &[Fault] = &[
    // Sums and differences.
    Fault::new("carry lost at one limb", ADDS, Named("carry"), LOST)
        .when(&[Is(Step, Just(2))]),
    Fault::new("carry never ripples", ADDS, Named("ripples"), LOST),
    Fault::new("carry stops rippling in the high limbs", ADDS, Named("carry"), LOST)
        .when(&[AtLeast(Step, Just(5)), Is(Latest("sum"), Just(0))]),
    Fault::new("majority carry lost under an all-ones sum", ADDS, Named("carry"), LOST)
        .on("carry=majority").when(&[Is(Latest("sum"), Ones)]),
    Fault::new("second native carry ignored", ADDS, Named("carry"), SKIPPED)
        .on("carry=native"),
    Fault::new("borrow never ripples", SUBS, Named("borrow_ripples"), LOST),
    Fault::new("second lane's borrow ignored", SUBS, Named("borrow"), SKIPPED)
        .on("carry=native-lanes"),
    Fault::new("borrow stops rippling at one limb", SUBS, Named("borrow"), LOST)
        .when(&[Is(Step, Just(3)), Is(Latest("difference"), Ones)]),
    Fault::new("carry out of a one-bit top limb lost", CARRY_OUT, Named("spilled"), LOST)
        .when(&[Is(SECOND, Just(1))]),
    Fault::new("signed overflow to zero missed", &[SaddOverflow, SaddSat], Named("overflows"), LOST)
        .when(&[Is(Latest("sum"), Just(0))]),
    Fault::new("saturates to the unsigned limit", &[SaddSat, SsubSat, SshlSat], Named("limit"), SKIPPED)
        .on("limb=u16"),
    Fault::new("negation carries through one limb only", &[Abs], Named("carry"), LOST)
        .when(&[AtLeast(Step, Just(1))]),

    // Products.
    Fault::new("carry between half products lost", PRODUCTS, Named("cross_carry"), LOST)
        .on("limb=u64").when(&[Is(Step, Just(1))]),
    Fault::new("row carry short at one column", PRODUCTS, Named("row_carry"), SKIPPED)
        .when(&[Is(Step, Just(6))]),
    Fault::new("all-ones row carry wraps", PRODUCTS, Named("row_carry"), LOST)
        .when(&[Is(Own, Ones)]),
    Fault::new("native high word lost over a zero low word", PRODUCTS, Named("high"), LOST)
        .on("carry=native").when(&[Is(Latest("low"), Just(0))]),
    Fault::new("upper limb of 1 multiplies as 0", PRODUCTS, Named("factor"), LOST)
        .when(&[AtLeast(Step, Just(2)), Is(Own, Just(1))]),
    Fault::new("product just over the limit fits", &[UmulOverflow], Named("zero"), TRUE)
        .when(&[Is(FIRST, Just(1))]),
    Fault::new("most negative factor read as positive", &[Smulh, SmulOverflow], Named("negative"), LOST)
        .when(&[Is(Operand(&[0, 0]), TopBit)]),
    Fault::new("carry-less product skips a limb's last bit", &[Clmul], Named("fill"), LOST)
        .when(&[Is(Step, LastBit)]),

    // Division. Leaving out the second correction alone is no fault: the add-back makes up for it.
    Fault::new("no add-back", DIVISIONS, Named("add_back"), LOST),
    Fault::new("no add-back with 64-bit limbs", DIVISIONS, Named("add_back"), LOST)
        .on("limb=u64"),
    Fault::new("digit not lowered after an add-back", DIVISIONS, Named("digit"), SKIPPED),
    Fault::new("add-back loses its carries", DIVISIONS, Named("carry"), LOST)
        .on("shape=looped").when(&[Is(Latest("add_back"), Just(1))]),
    Fault::new("estimate never corrected", DIVISIONS, Named("first_correction"), LOST),
    Fault::new("second correction ignores a spilled remainder", DIVISIONS, Named("second_correction"), Copy(SECOND)),
    Fault::new("estimate not clamped on equal top limbs", DIVISIONS, Named("clamped"), Replace(Binary::Gt)),
    Fault::new("clamped estimate one too small", DIVISIONS, Named("estimate"), Apply(Binary::Sub, Just(1)))
        .when(&[Is(Latest("clamped"), Just(1)), Is(Own, Ones)]),
    Fault::new("half digit corrected on a tie", DIVISIONS, Named("half_correction"), Replace(Binary::Le))
        .when(&[AtLeast(SECOND, Just(1))]),
    Fault::new("no second correction of a half digit", DIVISIONS, Named("second_half_correction"), LOST),
    Fault::new("trial subtraction's borrow never ripples", DIVISIONS, Named("borrow_ripples"), LOST)
        .on("div=shift-subtract"),
    Fault::new("divisor of only top bits taken for zero", DIVISIONS, Named("zero"), TRUE)
        .when(&[Is(FIRST, TopBit)]),
    Fault::new("zero modulus takes the divisor's side", &[Smod], Named("wrong_side"), Copy(SECOND)),
    Fault::new("native divisor of -1 acts as 1", SIGNED_DIVISIONS, Named("divisor"), TRUE)
        .on("native=on").when(&[Is(Own, Ones)]),

    // Shifts.
    Fault::new("whole limb crosses at a limb multiple", &[Shl], Named("crossing"), Copy(Operand(&[0, 0])))
        .when(&[Is(Latest("bit_shift"), Just(0))]),
    Fault::new("nothing crosses just below a limb multiple", &[Lshr, Ashr], Named("crossing"), LOST)
        .when(&[Is(Latest("bit_shift"), LastBit)]),
    Fault::new("limb count kept in three bits", SHIFTS, Named("limb_shift"), Apply(Binary::And, Just(7))),
    Fault::new("third rung of the ladder skipped", SHIFTS, Named("rung"), LOST)
        .on("shift=ladder").when(&[Is(Step, Just(2))]),
    Fault::new("sign not copied into the spare bits", &[Ashr], Named("sign_bits"), LOST),
    Fault::new("funnel count of 2^32+k taken as k", FUNNELS, Site::Binary(Binary::Mul), LOST)
        .on("limb=u32").when(&[Is(FIRST, Just(1))]),
    Fault::new("funnel shift by one limb does nothing", FUNNELS, Named("amount"), LOST)
        .when(&[Is(Own, LimbBits)]),
    Fault::new("bits lost from one limb do not saturate", &[UshlSat, SshlSat], Named("same"), TRUE)
        .when(&[Is(Step, Just(1))]),

    // Spare bits and casts.
    Fault::new("top limb unmasked after a subtraction", &[Sub], Named("top"), SKIPPED)
        .on("spare=eager"),
    Fault::new("top limb unmasked before a right shift", &[Lshr], Named("top"), SKIPPED)
        .on("spare=lazy"),
    Fault::new("one-bit top limb unmasked after a truncation", &[Trunc], Named("top"), SKIPPED)
        .when(&[Is(SECOND, Just(1))]),
    Fault::new("most negative top limb extended with zeros", &[Sext], Named("negative"), LOST)
        .when(&[Is(Operand(&[0, 0]), TopBit)]),

    // Comparisons and logic.
    Fault::new("equal high limbs hide the lower ones", UNSIGNED_ORDERS, Named("decided_below"), LOST)
        .when(&[AtLeast(Step, Just(2))]),
    Fault::new("equality skips one limb", EQUALITIES, Named("same"), TRUE)
        .when(&[Is(Step, Just(1))]),
    Fault::new("equality reads half of a 64-bit limb", EQUALITIES, Named("same"), Narrow(0xffff_ffff))
        .on("limb=u64"),
    Fault::new("all-ones top limb compares as positive", SIGNED_ORDERS, Named("negative"), LOST)
        .when(&[Is(Operand(&[0, 0]), Ones)]),
    Fault::new("native signed <= is strict", &[IcmpSle], Site::Binary(Binary::Le), Replace(Binary::Lt)),
    Fault::new("select ignores its condition at one limb", &[Select], Site::Select, Copy(SECOND))
        .when(&[Is(Step, Just(4))]),
    Fault::new("and with all ones gives all ones", &[And], Site::Binary(Binary::And), Set(Ones))
        .on("limb=u64").when(&[Is(SECOND, Ones)]),

    // Bit counts and fields.
    Fault::new("highest bit of all ones read as signed", &[Ctlz], Site::Unary(Unary::HighestBit), Set(Just(u64::MAX)))
        .when(&[Is(FIRST, Ones)]),
    Fault::new("spare bits counted as leading zeros", &[Ctlz], Named("leading"), SKIPPED)
        .on("bits=portable"),
    Fault::new("trailing zeros of zero count the spare bits", &[Cttz], Named("trailing"), SKIPPED),
    Fault::new("word with only its top bit taken for empty", &[Cttz], Named("empty"), TRUE)
        .when(&[Is(FIRST, TopBit)]),
    Fault::new("ones of a word counted in five bits", &[Ctpop], Named("word_ones"), Apply(Binary::And, Just(31))),
    Fault::new("reversal loses a lone top bit", &[Bitreverse], Site::Unary(Unary::ReverseBits), LOST)
        .when(&[Is(Own, Just(1))]),
    Fault::new("mask a limb too long at a limb multiple", FIELDS, Named("partial_mask"), Set(Ones))
        .when(&[Is(Own, Just(0))]),
    Fault::new("limb wholly inside a field not inserted", &[Bfi], Named("field_mask"), LOST)
        .when(&[Is(Own, Ones)]),
];
