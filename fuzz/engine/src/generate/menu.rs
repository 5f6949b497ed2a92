//! The instructions that one class of programs may hold, derived from the op table.

use limbwise_interp::{Family, Op, Signature, Slot, Syntax, Width};

use super::choices::Choices;
use super::{Ops, Widths};
use crate::tuning::{Class, TUNING, WidthWeights};

/// An op at its types.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub op: Op,
    pub own: Width,
    pub target: Option<Width>,
}

#[derive(Clone, Debug)]
pub(crate) struct Menu {
    pub class: &'static Class,
    /// Each exists at one of the class's own widths.
    pub(super) ops: Vec<Op>,
    /// The class's own widths and all narrower ones, with their weights.
    pub(super) widths: Vec<(Width, u32)>,
}

impl Menu {
    /// The menu, unless the restrictions leave the class nothing.
    pub(super) fn new(class: &'static Class, widths: &Widths, ops: &Ops) -> Option<Self> {
        let widths = widths.0.iter().filter(|width| width.bits() <= *class.bits.end());
        let widths = widths.map(|width| (*width, width_weight(&class.widths, *width))).collect();
        let mut menu = Self { class, ops: Vec::new(), widths };
        let exists = |op: &Op| menu.main_widths(*op).next().is_some();
        menu.ops = ops.0.iter().copied().filter(exists).collect();
        (!menu.ops.is_empty()).then_some(menu)
    }

    pub(super) fn allows(&self, op: Op) -> bool {
        self.ops.contains(&op)
    }

    /// The width of this many bits, if it is on the menu.
    pub(super) fn width(&self, bits: u32) -> Option<Width> {
        let position = self.widths.binary_search_by_key(&bits, |(width, _)| width.bits());
        Some(self.widths[position.ok()?].0)
    }

    /// A cast to this width from one above `i1`, if the menu has one.
    pub(super) fn cast_to(&self, result: Width, choices: &mut Choices) -> Option<Form> {
        let casts = self.ops.iter().filter(|op| op.family() == Family::Cast);
        let forms = casts.flat_map(|op| self.forms_giving(*op, result));
        choices.weighted(forms.filter(|(form, _)| form.own != Width::BOOL))
    }

    /// A program's last instruction, and which of its types is one of the class's own widths.
    pub(super) fn root(&self, choices: &mut Choices) -> (Form, Width) {
        let op = choices.weighted(self.ops.iter().map(|op| (*op, op_weight(*op))));
        let op = op.expect("a menu has an op");
        let main = choices.weighted(self.main_widths(op)).expect("each op has a width");
        let form = choices.weighted(self.forms_with(op, main));
        (form.expect("each main width has a form"), main)
    }

    /// An instruction with a result of this width, if the menu has one.
    pub(super) fn producer(&self, result: Width, choices: &mut Choices) -> Option<Form> {
        let able = self.ops.iter().filter(|op| self.forms_giving(**op, result).next().is_some());
        let op = choices.weighted(able.map(|op| (*op, op_weight(*op))))?;
        let mut forms = self.forms_giving(op, result);
        if op.signature() == Signature::Widen && choices.chance(TUNING.widen_condition) {
            let narrowest = forms.clone().next().filter(|(form, _)| form.own == Width::BOOL);
            if narrowest.is_some() {
                return forms.next().map(|(form, _)| form);
            }
        }
        choices.weighted(forms)
    }

    /// The class's own widths at which the op exists.
    fn main_widths(&self, op: Op) -> impl Iterator<Item = (Width, u32)> {
        self.widths.iter().copied().filter(move |(width, _)| {
            self.class.bits.contains(&width.bits()) && self.forms_with(op, *width).next().is_some()
        })
    }

    /// The op's forms that have `main` as either of their types.
    fn forms_with(&self, op: Op, main: Width) -> impl Iterator<Item = (Form, u32)> {
        let others = if op.signature().has_target() { &self.widths[..] } else { &[] };
        let pairs = others.iter().flat_map(move |&(other, weight)| {
            [(main, Some(other), weight), (other, Some(main), weight)]
        });
        valid_forms(op, pairs.chain([(main, None, 1)]))
    }

    /// The op's forms that have a result of this width, narrowest first.
    fn forms_giving(&self, op: Op, result: Width) -> impl Iterator<Item = (Form, u32)> + Clone {
        let slots = op.signature().results();
        // A condition may be `i1` even where that width is not on the menu.
        let position = self.widths.binary_search_by_key(&result, |(width, _)| *width);
        let owns = match position {
            _ if result == Width::BOOL && slots.contains(&Slot::Bool) => &self.widths[..],
            Ok(_) if slots.contains(&Slot::Target) => &self.widths[..],
            Ok(position) if slots.contains(&Slot::Own) => &self.widths[position..=position],
            _ => &[],
        };
        let target = op.signature().has_target().then_some(result);
        valid_forms(op, owns.iter().map(move |&(own, weight)| (own, target, weight)))
    }
}

fn valid_forms(
    op: Op,
    types: impl Iterator<Item = (Width, Option<Width>, u32)> + Clone,
) -> impl Iterator<Item = (Form, u32)> + Clone {
    types
        .filter(move |(own, target, _)| op.accepts(*own, *target))
        .map(move |(own, target, weight)| (Form { op, own, target }, weight))
}

fn op_weight(op: Op) -> u32 {
    if op.family() == Family::Cast {
        TUNING.cast_op
    } else if op.syntax() == Syntax::Keyword && op.signature().operands().len() > 1 {
        if op.family() == Family::Compare { TUNING.other_op } else { TUNING.keyword_op }
    } else {
        TUNING.other_op
    }
}

fn width_weight(weights: &WidthWeights, width: Width) -> u32 {
    match width.bits() {
        1 => weights.bool,
        8 | 16 => weights.byte,
        ..16 => weights.odd_tiny,
        32 | 64 => weights.machine,
        bits if bits.is_power_of_two() => weights.power_of_two,
        bits if bits % 32 == 0 => weights.limb_multiple,
        bits if matches!(bits % 32, 1 | 31) => weights.limb_neighbour,
        _ => weights.other,
    }
}
