//! The statements of one function. An expression is inlined into its uses, and gets a name only if
//! it is long or used often, or if a variable that it reads is about to change.

mod calls;
mod fxc;
mod names;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use super::{Lang, Library, Role, Routine, usage, wrap};
use crate::ir::{Binding, Expression, Function, Id, Item, Loop, Place, Statement, VariableId};
use crate::write::code::{Code, Form};

/// The longest text that is inlined: if it is used several times, if it has a name, and otherwise.
const REPEATED_LENGTH: usize = 8;
const NAMED_LENGTH: usize = 26;
const INLINE_LENGTH: usize = 72;

pub fn write(library: &Library, routine: &Routine, lang: Lang) -> String {
    let function = &routine.function;
    let mut writer = Writer {
        library,
        routine,
        function,
        lang,
        text: String::new(),
        depth: 1,
        uses: usage::count(&function.body, &function.results),
        written: usage::written(&function.body),
        pending: BTreeMap::new(),
        names: HashMap::new(),
        records: HashMap::new(),
        in_scope: HashMap::new(),
        constant_texts: HashMap::new(),
        reads: HashSet::new(),
        unpacked: HashMap::new(),
    };
    let parameters = function.parameters.iter().map(|id| writer.name(Item::Variable(*id)));
    let mut parameters = Vec::from_iter(parameters);
    for (id, name) in function.parameters.iter().zip(&parameters) {
        if function.variable(*id).binding == Binding::Pointer {
            writer.names.insert(Item::Variable(*id), lang.dereference(name));
        }
    }
    writer.block(&function.body);
    writer.return_results();
    if lang == Lang::Rust {
        // A shift of one bit ignores its count, and rustc would warn.
        let words = || writer.text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let unused = parameters.iter_mut().filter(|name| words().all(|word| word != **name));
        unused.for_each(|name| name.insert(0, '_'));
    }
    let [before, header] = match routine.role {
        Role::Entry => lang.entry_header(library.limb),
        Role::Public | Role::Helper => [String::new(), lang.function_header(routine, &parameters)],
    };
    format!("{before}{}{header}\n{}}}\n", lang.documentation(&routine.comment), writer.text)
}

struct Pending {
    code: Code,
    /// The variables on which its value depends.
    reads: HashSet<VariableId>,
    uses_left: u32,
}

struct Writer<'a> {
    library: &'a Library,
    routine: &'a Routine,
    function: &'a Function,
    lang: Lang,
    text: String,
    depth: usize,
    uses: HashMap<Item, u32>,
    written: HashSet<VariableId>,
    pending: BTreeMap<Item, Pending>,
    names: HashMap<Item, String>,
    /// Arrays that became structs by being copies of one.
    records: HashMap<VariableId, &'a str>,
    /// Each name with the depth of its block.
    in_scope: HashMap<String, usize>,
    /// The name of each text whose value cannot change, with the depth of its block.
    constant_texts: HashMap<String, (String, usize)>,
    /// The variables that the current statement has read so far.
    reads: HashSet<VariableId>,
    /// The plain array that stands in for a struct's limbs during the current statement.
    unpacked: HashMap<VariableId, String>,
}

impl<'a> Writer<'a> {
    fn block(&mut self, mut block: &[Statement]) {
        while let [statement, rest @ ..] = block {
            block = rest;
            self.reads.clear();
            let unpacked = self.unpack_structs(statement);
            match statement {
                Statement::Note(text) => self.note(text),
                Statement::Let(id, expression) => {
                    let code = self.expression(*id, *expression);
                    let is_load = matches!(expression, Expression::Load(_));
                    self.define(Item::Scalar(*id), code, is_load, rest.first());
                }
                Statement::Carry(op, lanes) => lanes.iter().for_each(|lane| self.carry(*op, lane)),
                Statement::Declare(id, elements) => match self.copied(*id, rest) {
                    Some(source) => {
                        block = &rest[1..];
                        self.copy(source, *id, usage::written(block).contains(id));
                    }
                    None => self.declare(*id, elements, rest),
                },
                Statement::Store(place, value) => self.store(*place, *value),
                Statement::If(condition, body) => {
                    let condition = self.scalar(*condition).text;
                    self.nested(body, |writer| match writer.lang {
                        Lang::Wgsl | Lang::Rust => format!("if {condition} {{"),
                        _ => format!("if ({condition}) {{"),
                    });
                }
                Statement::Loop(repeat) => self.repeat(repeat),
                Statement::Call(call) => self.call(call, rest.first()),
            }
            self.pack_structs(&unpacked);
        }
    }

    fn note(&mut self, text: &str) {
        if !self.text.is_empty() && !self.text.ends_with("{\n") {
            self.text.push('\n');
        }
        self.line(&format!("// {text}"));
    }

    fn define(&mut self, item: Item, code: Code, is_load: bool, next: Option<&Statement>) {
        let uses_left = self.uses.get(&item).copied().unwrap_or(0);
        let is_used_whole = match next {
            Some(Statement::Store(_, value)) => item == Item::Scalar(*value),
            Some(Statement::Declare(_, elements)) => {
                matches!(elements[..], [id] if item == Item::Scalar(id))
            }
            _ => self.returns_next(&[item], next),
        };
        let hint = self.function.hint(item);
        let longest = match uses_left {
            1 if is_used_whole => usize::MAX,
            // A user's name for a value stays.
            _ if hint.is_some_and(|hint| hint.starts_with("v_") || hint.len() == 1) => 0,
            _ if is_load && !code.text.contains('[') => INLINE_LENGTH,
            _ if is_load && hint.is_none() => INLINE_LENGTH,
            1 if hint.is_none() => INLINE_LENGTH,
            1 => NAMED_LENGTH,
            _ if hint.is_none() && matches!(item, Item::Scalar(_)) => REPEATED_LENGTH,
            _ => 0,
        };
        let is_constant = self.reads.is_disjoint(&self.written);
        if let Some((name, _)) = self.constant_texts.get(&code.text).filter(|_| is_constant) {
            self.names.insert(item, name.clone());
        } else if code.text.len() <= longest {
            self.pending
                .insert(item, Pending { code, reads: mem::take(&mut self.reads), uses_left });
        } else {
            self.bind(item, &code.text);
            if is_constant && !matches!(code.form, Form::Number(_)) {
                self.constant_texts.insert(code.text, (self.names[&item].clone(), self.depth));
            }
        }
    }

    fn bind(&mut self, item: Item, value: &str) {
        let (ty, name) = (self.lang.item_type(self.function, item), self.name(item));
        let mutable = matches!(item, Item::Variable(id) if self.written.contains(&id));
        self.line(&self.lang.local(mutable, &ty, &name, value));
    }

    /// Gives names to the pending expressions that can no longer be inlined.
    fn flush(&mut self, must_bind: impl Fn(&Pending) -> bool) {
        let due = Vec::from_iter(self.pending.extract_if(.., |_, pending| must_bind(pending)));
        due.into_iter().for_each(|(item, pending)| self.bind(item, &pending.code.text));
    }

    /// The struct that the statements at the start of `rest` copy into the new variable.
    fn copied(&self, id: VariableId, rest: &[Statement]) -> Option<VariableId> {
        let Statement::Loop(repeat) = rest.first()? else { return None };
        let [from, to] = usage::copy(repeat)?;
        let lengths = [from, to].map(|id| self.function.variable(id).len.map(u64::from));
        let is_whole = lengths == [self.function.scalar(repeat.end).constant; 2];
        let record = self.record(from)?;
        (to == id && is_whole && self.record(to).is_none_or(|own| own == record)).then_some(from)
    }

    fn copy(&mut self, from: VariableId, to: VariableId, is_changed: bool) {
        let record = self.record(from).unwrap_or_default();
        self.records.insert(to, record);
        let source = self.code(Item::Variable(from)).text;
        if is_changed || self.written.contains(&from) {
            let name = self.name(Item::Variable(to));
            self.line(&self.lang.local(is_changed, record, &name, &source));
        } else {
            self.names.insert(Item::Variable(to), source);
        }
    }

    fn declare(&mut self, id: VariableId, elements: &[Id], rest: &[Statement]) {
        let (lang, item, variable) = (self.lang, Item::Variable(id), self.function.variable(id));
        let (mutable, record) = (self.written.contains(&id), self.record(id));
        let constant = self.library.constants.iter().find(|constant| {
            let limb =
                |at| elements.get(at).map_or(Some(0), |id| self.function.scalar(*id).constant);
            Some(constant.record.as_str()) == record
                && constant.limbs.iter().enumerate().all(|(at, bits)| limb(at) == Some(*bits))
        });
        if let (Some(constant), false) = (constant, mutable) {
            self.names.insert(item, constant.name.clone());
            return;
        }
        let mut codes = Vec::from_iter(elements.iter().map(|id| self.scalar(*id)));
        let (ty, mut name) = (lang.item_type(self.function, item), self.name(item));
        let value = match (variable.len, constant) {
            (_, Some(constant)) => constant.name.clone(),
            (None, _) => lang.typed(codes.pop().unwrap_or(lang.number(variable.ty, 0))).text,
            (Some(len), _) if codes.is_empty() => {
                let is_filled = usage::fills(rest, self.function, id);
                return self.line(&lang.empty_array(variable.ty, &name, len, is_filled));
            }
            (Some(len), _) => {
                if record.is_none() && !matches!(lang, Lang::Wgsl | Lang::Rust) {
                    name += &format!("[{len}]");
                }
                lang.elements(record, variable.ty, &codes)
            }
        };
        self.line(&lang.local(mutable, &ty, &name, &value));
    }

    fn store(&mut self, place: Place, value: Id) {
        let (target, value) = (self.place(place), self.scalar(value));
        if let Some(variable) = place.variable() {
            self.flush(|pending| pending.reads.contains(&variable));
        }
        let compound = match value.form {
            Form::Infix(sign @ ("+" | "|" | "^" | "&")) => {
                let operand = value.text.strip_prefix(&format!("{target} {sign} "));
                operand.map(|operand| format!("{target} {sign}= {operand};"))
            }
            _ => None,
        };
        self.line(&compound.unwrap_or(format!("{target} = {};", value.text)));
    }

    fn repeat(&mut self, repeat: &Loop) {
        // The end is tested on every trip, so it must not be an expression that the body changes.
        let written = usage::written(&repeat.body);
        self.flush(|pending| !pending.reads.is_disjoint(&written));
        let end = self.scalar(repeat.end);
        self.nested(&repeat.body, |writer| {
            let is_free = |name: &&str| !writer.in_scope.contains_key(*name);
            let counter = writer.fresh(["i", "j", "k"].into_iter().find(is_free).unwrap_or("i"));
            writer.names.insert(Item::Scalar(repeat.counter), counter.clone());
            writer.lang.loop_header(&counter, end, repeat.descending)
        });
    }

    fn nested(&mut self, body: &[Statement], header: impl FnOnce(&mut Self) -> String) {
        let (written, inner_uses) = (usage::written(body), usage::count(body, &[]));
        let outer = mem::take(&mut self.pending);
        for (item, pending) in outer {
            // A computation must not move into a loop, and a name is declared in its value's block.
            let is_computed =
                pending.code.text.contains([' ', '(']) && inner_uses.contains_key(&item);
            if is_computed || !pending.reads.is_disjoint(&written) {
                self.bind(item, &pending.code.text);
            } else {
                self.pending.insert(item, pending);
            }
        }
        // A loop's counter belongs to its body.
        self.depth += 1;
        let header = header(self);
        self.depth -= 1;
        self.line(&header);
        self.depth += 1;
        self.block(body);
        self.depth -= 1;
        self.line("}");
        self.in_scope.retain(|_, depth| *depth <= self.depth);
        self.constant_texts.retain(|_, (_, depth)| *depth <= self.depth);
    }

    fn expression(&mut self, id: Id, expression: Expression) -> Code {
        let (lang, function) = (self.lang, self.function);
        let ty = |id| function.scalar(id).ty;
        match expression {
            Expression::Row if lang == Lang::Glsl => Code::atom("gl_GlobalInvocationID.x".into()),
            Expression::Row => Code::atom("id.x".into()),
            Expression::Load(place) => Code::atom(self.place(place)),
            Expression::Unary(op, a) => lang.unary(op, ty(a), self.scalar(a)),
            Expression::Binary(op, a, b) => lang.binary(op, ty(a), self.scalar(a), self.scalar(b)),
            Expression::Select(condition, yes, no) => {
                lang.select(self.scalar(condition), self.scalar(yes), self.scalar(no))
            }
            Expression::Cast(a) => lang.cast(ty(a), ty(id), self.scalar(a)),
            Expression::Extract(..) | Expression::Insert(..) => {
                unreachable!("libraries make bit fields from shifts and masks")
            }
        }
    }

    fn place(&mut self, place: Place) -> String {
        let (array, index) = match place {
            Place::Whole(id) => return self.code(Item::Variable(id)).text,
            Place::Element(id, index) if self.unpacked.contains_key(&id) => {
                self.reads.insert(id);
                (self.unpacked[&id].clone(), index)
            }
            Place::Element(id, index) => {
                let field = if self.record(id).is_some() { ".limbs" } else { "" };
                (self.code(Item::Variable(id)).text + field, index)
            }
            Place::Input(index) => ("inputs".to_owned(), index),
            Place::Output(index) => ("outputs".to_owned(), index),
        };
        self.lang.index(&array, &self.scalar(index))
    }

    fn record(&self, id: VariableId) -> Option<&'a str> {
        self.function.variable(id).record.as_deref().or(self.records.get(&id).copied())
    }

    fn scalar(&mut self, id: Id) -> Code {
        self.code(Item::Scalar(id))
    }

    fn code(&mut self, item: Item) -> Code {
        match item {
            Item::Variable(id) => _ = self.reads.insert(id),
            Item::Scalar(id) => {
                let scalar = self.function.scalar(id);
                if let Some(bits) = scalar.constant {
                    return self.lang.number(scalar.ty, bits);
                }
            }
        }
        let Some(mut pending) = self.pending.remove(&item) else {
            return Code::atom(self.names[&item].clone());
        };
        let code = pending.code.clone();
        self.reads.extend(&pending.reads);
        pending.uses_left -= 1;
        if pending.uses_left > 0 {
            self.pending.insert(item, pending);
        }
        code
    }

    fn name(&mut self, item: Item) -> String {
        let unnamed = if matches!(item, Item::Scalar(_)) { "term" } else { "result" };
        let name = self.fresh(self.function.hint(item).unwrap_or(unnamed));
        self.names.insert(item, name.clone());
        name
    }

    fn fresh(&mut self, hint: &str) -> String {
        let named = names::for_readers(&self.function.name, hint);
        let numbered = (2..).map(|number| format!("{}_{number}", named[0]));
        let mut candidates = named.iter().map(|name| name.to_string()).chain(numbered);
        let name = candidates.find(|name| !self.in_scope.contains_key(name)).unwrap_or_default();
        self.in_scope.insert(name.clone(), self.depth);
        name
    }

    fn line(&mut self, lines: &str) {
        for line in lines.lines().flat_map(|line| wrap::code(line, self.depth)) {
            self.text.extend([&line, "\n"]);
        }
    }
}
