//! Calls, returns and carry instructions, all of which may have several results.

use std::collections::HashSet;

use super::{Code, Lang, Pending, Writer};
use crate::ir::{Call, CarryLane, CarryOp, Item, Statement};

impl Writer<'_> {
    pub(super) fn call(&mut self, call: &Call, next: Option<&Statement>) {
        let Call { callee, arguments, pointers, results } = call;
        let mut arguments = Vec::from_iter(arguments.iter().map(|item| self.code(*item)));
        let address = |id: &_| self.lang.address(&self.names[&Item::Variable(*id)]);
        arguments.extend(pointers.iter().map(address));
        self.flush(|pending| pointers.iter().any(|id| pending.reads.contains(id)));
        let call = self.lang.call(callee, &arguments);
        // A call with pointers must not move, and a result that is changed later needs a name.
        let is_written = |it: &Item| matches!(it, Item::Variable(id) if self.written.contains(id));
        let written = Vec::from_iter(results.iter().copied().filter(is_written));
        let may_inline = pointers.is_empty() && written.is_empty();
        let Some(bundle) = self.library.routine(callee).and_then(|it| it.bundle.as_ref()) else {
            return match results.first() {
                None => self.line(&format!("{};", call.text)),
                Some(only) if may_inline => self.define(*only, call, false, next),
                Some(only) => self.bind(*only, &call.text),
            };
        };
        let used =
            Vec::from_iter((0..results.len()).filter(|at| self.uses.contains_key(&results[*at])));
        let same_struct = self.routine.bundle.as_ref().is_some_and(|own| own.name == bundle.name);
        if same_struct && self.returns_next(results, next) {
            let pending = Pending { code: call, reads: HashSet::new(), uses_left: 1 };
            self.pending.insert(results[0], pending);
        } else if let ([only], true) = (&used[..], may_inline) {
            let field =
                if self.lang == Lang::Rust { &only.to_string() } else { &bundle.fields[*only] };
            self.define(results[*only], Code::atom(format!("{}.{field}", call.text)), false, next);
        } else if self.lang == Lang::Rust {
            let mut name = |at: usize| {
                let name =
                    self.fresh(self.function.hint(results[at]).unwrap_or(&bundle.fields[at]));
                self.names.insert(results[at], name.clone());
                name
            };
            let names = Vec::from_iter((0..results.len()).map(&mut name));
            self.line(&format!("let ({}) = {};", names.join(", "), call.text));
        } else {
            let name = self.fresh(bundle.hint);
            self.line(&self.lang.local(false, &bundle.name, &name, &call.text));
            let fields = bundle.fields.iter().map(|field| format!("{name}.{field}"));
            self.names.extend(results.iter().copied().zip(fields));
        }
        for result in written {
            self.bind(result, &self.names[&result].clone());
        }
    }

    /// Whether all that is left of the function is to return these.
    pub(super) fn returns_next(&self, items: &[Item], next: Option<&Statement>) -> bool {
        next.is_none() && self.depth == 1 && self.function.results == items
    }

    pub(super) fn return_results(&mut self) {
        // The results of a call that is passed on whole are not known one by one.
        let is_known = |item: &&Item| {
            let is_constant =
                matches!(item, Item::Scalar(id) if self.function.scalar(*id).constant.is_some());
            is_constant || self.names.contains_key(item) || self.pending.contains_key(item)
        };
        let known = Vec::from_iter(self.function.results.iter().filter(is_known));
        let codes = Vec::from_iter(known.into_iter().map(|item| self.code(*item)));
        let list = Vec::from_iter(codes.iter().map(|code| code.text.as_str())).join(", ");
        let bundle = self.routine.bundle.as_ref().filter(|_| codes.len() > 1);
        let line = match (self.lang, bundle.map(|bundle| &bundle.name)) {
            _ if codes.is_empty() => return,
            (Lang::Rust, None) => self.tail(list),
            (Lang::Rust, Some(_)) => format!("({list})"),
            (_, None) => format!("return {list};"),
            (Lang::Msl, Some(_)) => format!("return {{{list}}};"),
            // HLSL has no constructors.
            (Lang::Hlsl, Some(ty)) => {
                let name = self.fresh("results");
                format!("{ty} {name} = {{{list}}};\nreturn {name};")
            }
            (lang, Some(ty)) => format!("return {};", lang.call(ty, &codes).text),
        };
        self.line(&line);
    }

    /// Rust's last expression. It replaces a last `let` that would only be returned.
    fn tail(&mut self, value: String) -> String {
        let start = self.text.rfind(&format!("    let {value} = "));
        match start.filter(|start| {
            self.text[*start..].matches(";\n").count() == 1 && self.text.ends_with(";\n")
        }) {
            Some(start) => {
                let binding = self.text.split_off(start);
                let (_, value) = binding.split_once(" = ").unwrap_or_default();
                value.trim_end_matches(";\n").replace("\n    ", "\n")
            }
            None => value,
        }
    }

    /// Only a language that has the instruction is given one.
    pub(super) fn carry(&mut self, op: CarryOp, lane: &CarryLane) {
        let (lang, [a, b]) = (self.lang, lane.operands.map(|id| self.scalar(id)));
        let ty = lang.item_type(self.function, Item::Scalar(lane.results[0]));
        let [low, high] = lane.results.map(|id| self.name(Item::Scalar(id)));
        let operands = format!("{}, {}", a.text, b.text);
        let line = match (lang, op) {
            (Lang::Glsl, CarryOp::Add | CarryOp::Sub) => {
                let function = if op == CarryOp::Add { "uaddCarry" } else { "usubBorrow" };
                format!("{ty} {high};\n{ty} {low} = {function}({operands}, {high});")
            }
            (Lang::Glsl, CarryOp::Mul) => {
                format!("{ty} {low}, {high};\numulExtended({operands}, {high}, {low});")
            }
            (Lang::Hlsl, CarryOp::Add) => {
                let (pair, a, b) = (self.fresh(&format!("{low}_and_carry")), a.text, b.text);
                format!(
                    "#ifdef LIMBWISE_ADD_UINT64\nuint2 {pair} = AddUint64(uint2({a}, 0u), uint2({b}, 0u));\n\
                     #else\nuint2 {pair} = uint2({a} + {b}, uint({a} + {b} < {a}));\n#endif\n\
                     uint {low} = {pair}.x;\nuint {high} = {pair}.y;"
                )
            }
            (Lang::Msl, CarryOp::Mul) => {
                format!("{ty} {low} = {} * {};\n{ty} {high} = mulhi({operands});", a.text, b.text)
            }
            (Lang::Rust, CarryOp::Add | CarryOp::Sub) => {
                let method = if op == CarryOp::Add { "overflowing_add" } else { "overflowing_sub" };
                self.names.insert(Item::Scalar(lane.results[1]), format!("{ty}::from({high})"));
                format!("let ({low}, {high}) = {};", lang.method(a, method, &[b]).text)
            }
            _ => unreachable!("{lang} has no instruction for {op:?}"),
        };
        self.line(&line);
    }
}
