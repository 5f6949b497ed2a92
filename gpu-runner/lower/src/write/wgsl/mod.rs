//! WGSL, written to be read: a scalar that has no name and is used once is inlined.

pub(super) mod spelling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem;

use spelling::{
    Spelling, binary_spelling, constant, emulation, type_name, unary_spelling, variable_type,
};

use super::code::{Code, Form};
use crate::axes::{Style, Zero};
use crate::ir::{
    self, Binding, Call, CarryLane, CarryOp, Expression, Function, Id, Item, Loop, Module, Place,
    Statement, Ty, Unary, VariableId,
};

/// An expression longer than this gets a line of its own.
const INLINE_LENGTH: usize = 64;
/// The same with `style=nested`, which keeps brackets within the depth that WGSL guarantees.
const NESTED_LENGTH: usize = 240;

pub fn wgsl(module: &Module, zero: Zero, style: Style) -> String {
    let mut text = spelling::buffers(module.element);
    let mut emulations = BTreeSet::new();
    let functions: Vec<_> = module
        .functions
        .iter()
        .map(|f| Writer::function(module, f, zero, style, &mut emulations))
        .collect();
    for function in emulations.iter().chain(&functions) {
        text.push('\n');
        text.push_str(function);
    }
    text
}

struct Writer<'a> {
    module: &'a Module,
    function: &'a Function,
    zero: Zero,
    style: Style,
    emulations: &'a mut BTreeSet<String>,
    text: String,
    depth: usize,
    uses: Vec<u32>,
    /// Expressions to be inlined into their one use, in order of definition.
    pending: BTreeMap<u32, Code>,
    names: HashMap<Item, String>,
    taken: HashSet<String>,
    suffixes: HashMap<String, u32>,
}

impl<'a> Writer<'a> {
    fn function(
        module: &'a Module,
        function: &'a Function,
        zero: Zero,
        style: Style,
        emulations: &'a mut BTreeSet<String>,
    ) -> String {
        let mut uses = vec![0; function.scalars.len()];
        let read = ir::statements(&function.body).flat_map(Statement::operands);
        let returned = function.results.iter().filter_map(|item| item.scalar());
        read.chain(returned).for_each(|id| uses[id.0 as usize] += 1);
        let mut writer = Self {
            module,
            function,
            zero,
            style,
            emulations,
            text: String::new(),
            depth: 0,
            uses,
            pending: BTreeMap::new(),
            names: HashMap::new(),
            taken: HashSet::new(),
            suffixes: HashMap::new(),
        };
        let header = writer.header();
        writer.nested(&header, |writer| {
            writer.block(&function.body);
            let values = writer.items(&function.results).join(", ");
            match function.results.len() {
                0 => {}
                1 => writer.line(&format!("return {values};")),
                _ => writer.line(&format!("return {}_results({values});", function.name)),
            }
        });
        writer.text
    }

    fn header(&mut self) -> String {
        let function = self.function;
        if std::ptr::eq(function, self.module.entry()) {
            return spelling::entry_header();
        }
        let parameter = |id: &VariableId| {
            let (name, variable) = (self.name(Item::Variable(*id)), function.variable(*id));
            match variable.binding {
                Binding::Pointer => format!("{name}: ptr<function, {}>", variable_type(variable)),
                Binding::Value | Binding::Local => format!("{name}: {}", variable_type(variable)),
            }
        };
        let parameters = function.parameters.iter().map(parameter).collect::<Vec<_>>().join(", ");
        let signature = format!("fn {}({parameters})", function.name);
        let type_of = |item: &Item| match *item {
            Item::Scalar(id) => type_name(function.scalar(id).ty).to_owned(),
            Item::Variable(id) => variable_type(function.variable(id)),
        };
        match &function.results[..] {
            [] => signature,
            [only] => format!("{signature} -> {}", type_of(only)),
            results => {
                let fields = (0..).zip(results).map(|(at, it)| format!("r{at}: {}, ", type_of(it)));
                let (name, fields) = (&function.name, String::from_iter(fields));
                format!("struct {name}_results {{ {fields}}}\n{signature} -> {name}_results")
            }
        }
    }

    fn block(&mut self, mut block: &[Statement]) {
        while let Some(statement) = block.first() {
            let lanes = if self.style == Style::Vectors {
                ir::restyle::lanes(self.function, block)
            } else {
                1
            };
            let run = block.split_off(..lanes).unwrap_or_default();
            match statement {
                Statement::Let(_, Expression::Binary(op, ..)) if lanes > 1 => {
                    self.on_vectors(*op, run)
                }
                Statement::Note(text) => self.line(&format!("// {text}")),
                Statement::Let(id, expression) => self.define(*id, *expression),
                Statement::Carry(op, lanes) => lanes.iter().for_each(|lane| self.carry(*op, lane)),
                Statement::Declare(variable, elements) => self.declare(*variable, elements),
                Statement::Store(place, value) => {
                    let line = format!("{} = {};", self.place(*place), self.code(*value).text);
                    self.flush();
                    self.line(&line);
                }
                Statement::If(condition, body) => {
                    let header = format!("if {}", self.code(*condition).text);
                    self.nested(&header, |writer| writer.block(body));
                }
                Statement::Loop(repeat) => self.repeat(repeat),
                Statement::Call(call) => self.call(call),
            }
        }
    }

    fn define(&mut self, id: Id, expression: Expression) {
        let code = self.expression(self.function.scalar(id).ty, expression);
        let is_anonymous = self.function.scalar(id).name.is_none();
        let longest = if self.style == Style::Nested {
            NESTED_LENGTH
        } else {
            INLINE_LENGTH * usize::from(is_anonymous)
        };
        if self.uses[id.0 as usize] == 1 && code.text.len() <= longest {
            self.pending.insert(id.0, code);
        } else {
            self.bind(Item::Scalar(id), &code.text);
        }
    }

    fn on_vectors(&mut self, op: ir::Binary, run: &[Statement]) {
        let [a, b] = [0, 1].map(|side| {
            let lanes = Vec::from_iter(run.iter().map(|statement| statement.operands()[side]));
            format!("vec{}({})", run.len(), self.arguments(&lanes))
        });
        let name = self.fresh("lanes");
        self.line(&match binary_spelling(op) {
            Spelling::Operator(sign) => format!("let {name} = {a} {sign} {b};"),
            Spelling::Function(function) => format!("let {name} = {function}({a}, {b});"),
        });
        let fields = run.iter().flat_map(Statement::defined).zip(["x", "y", "z", "w"]);
        self.names.extend(fields.map(|(id, field)| (Item::Scalar(id), format!("{name}.{field}"))));
    }

    fn bind(&mut self, item: Item, text: &str) {
        let (keyword, name) =
            (if item.scalar().is_some() { "let" } else { "var" }, self.name(item));
        self.line(&format!("{keyword} {name} = {text};"));
    }

    /// Writes out the pending expressions, before anything can change a variable that it reads.
    fn flush(&mut self) {
        for (id, code) in mem::take(&mut self.pending) {
            self.bind(Item::Scalar(Id(id)), &code.text);
        }
    }

    fn declare(&mut self, id: VariableId, elements: &[Id]) {
        let (variable, list) = (self.function.variable(id), self.arguments(elements));
        let (name, ty) = (self.name(Item::Variable(id)), variable_type(variable));
        self.line(&match variable.len {
            _ if elements.is_empty() && self.zero == Zero::Implicit => format!("var {name}: {ty};"),
            _ if elements.is_empty() => format!("var {name} = {ty}();"),
            Some(_) => format!("var {name} = {ty}({list});"),
            None => format!("var {name} = {list};"),
        });
    }

    fn repeat(&mut self, repeat: &Loop) {
        // The end is tested on every trip, so it must not be an expression that the body changes.
        self.flush();
        let (end, i) = (self.operand(repeat.end), self.name(Item::Scalar(repeat.counter)));
        let header = if repeat.descending {
            format!("for (var {i} = {end}; {i} > 0u;)")
        } else {
            format!("for (var {i} = 0u; {i} < {end}; {i}++)")
        };
        self.nested(&header, |writer| {
            if repeat.descending {
                writer.line(&format!("{i}--;"));
            }
            writer.block(&repeat.body);
        });
    }

    fn call(&mut self, call: &Call) {
        self.flush();
        let mut arguments = self.items(&call.arguments);
        arguments.extend(call.pointers.iter().map(|id| format!("&{}", self.variable(*id))));
        let code = format!("{}({})", call.callee, arguments.join(", "));
        match &call.results[..] {
            [] => self.line(&format!("{code};")),
            [only] => self.bind(*only, &code),
            results => {
                let name = self.fresh("results");
                self.line(&format!("let {name} = {code};"));
                (0..).zip(results).for_each(|(at, it)| self.bind(*it, &format!("{name}.r{at}")));
            }
        }
    }

    fn carry(&mut self, op: CarryOp, lane: &CarryLane) {
        let (name, definition) = emulation(op, self.function.scalar(lane.operands[0]).ty);
        self.emulations.insert(definition);
        let (pair, arguments) = (self.fresh("pair"), self.arguments(&lane.operands));
        self.line(&format!("let {pair} = {name}({arguments});"));
        for (id, field) in lane.results.into_iter().zip(["x", "y"]) {
            self.names.insert(Item::Scalar(id), format!("{pair}.{field}"));
        }
    }

    fn expression(&mut self, ty: Ty, expression: Expression) -> Code {
        let call = |writer: &mut Self, function: &str, arguments: &[Id]| {
            Code::atom(format!("{function}({})", writer.arguments(arguments)))
        };
        match expression {
            Expression::Row => Code::atom("id.x".to_owned()),
            Expression::Load(place) => Code::atom(self.place(place)),
            Expression::Unary(Unary::Negate, a) if !ty.is_signed() => Code::new(
                format!("{} - {}", constant(ty, 0).text, self.operand(a)),
                Form::Infix("-"),
            ),
            Expression::Unary(op, a) => match unary_spelling(op, ty) {
                Spelling::Operator(sign) => {
                    Code::new([sign, &self.operand(a)].concat(), Form::Prefix)
                }
                Spelling::Function(name) => call(self, name, &[a]),
            },
            Expression::Binary(op, a, b) => match binary_spelling(op) {
                Spelling::Operator(sign) => {
                    let text = format!("{} {sign} {}", self.operand(a), self.operand(b));
                    Code::new(text, Form::Infix(sign))
                }
                Spelling::Function(name) => call(self, name, &[a, b]),
            },
            Expression::Select(condition, yes, no) => call(self, "select", &[no, yes, condition]),
            Expression::Cast(a) if self.function.scalar(a).ty.bits() == ty.bits() => {
                call(self, &format!("bitcast<{}>", type_name(ty)), &[a])
            }
            Expression::Cast(a) => call(self, type_name(ty), &[a]),
            Expression::Extract(a, offset, count) => call(self, "extractBits", &[a, offset, count]),
            Expression::Insert(a, b, offset, count) => {
                call(self, "insertBits", &[a, b, offset, count])
            }
        }
    }

    fn place(&mut self, place: Place) -> String {
        let (base, index) = match place {
            Place::Whole(variable) => return self.variable(variable),
            Place::Element(variable, index) => (self.variable(variable), index),
            Place::Input(index) => ("inputs".to_owned(), index),
            Place::Output(index) => ("outputs".to_owned(), index),
        };
        format!("{base}[{}]", self.code(index).text)
    }

    fn variable(&self, id: VariableId) -> String {
        let name = &self.names[&Item::Variable(id)];
        match self.function.variable(id).binding {
            Binding::Pointer => format!("(*{name})"),
            Binding::Local | Binding::Value => name.clone(),
        }
    }

    fn code(&mut self, id: Id) -> Code {
        let scalar = self.function.scalar(id);
        let known = scalar.constant.map(|bits| constant(scalar.ty, bits));
        let inlined = known.or_else(|| self.pending.remove(&id.0));
        inlined.unwrap_or_else(|| Code::atom(self.names[&Item::Scalar(id)].clone()))
    }

    fn operand(&mut self, id: Id) -> String {
        self.code(id).bracketed()
    }

    fn arguments(&mut self, ids: &[Id]) -> String {
        let mut argument = |position: usize| match self.function.scalar(ids[position]).ty {
            // A bare `a < b, c > d` would be read as a template.
            Ty::Bool if position + 1 < ids.len() => self.operand(ids[position]),
            _ => self.code(ids[position]).text,
        };
        (0..ids.len()).map(&mut argument).collect::<Vec<_>>().join(", ")
    }

    fn items(&mut self, items: &[Item]) -> Vec<String> {
        let text = |item: &Item| match *item {
            Item::Scalar(id) => self.operand(id),
            Item::Variable(id) => self.variable(id),
        };
        items.iter().map(text).collect()
    }

    fn name(&mut self, item: Item) -> String {
        let name = self.fresh(self.function.hint(item).unwrap_or("t"));
        self.names.insert(item, name.clone());
        name
    }

    fn fresh(&mut self, hint: &str) -> String {
        let suffix = self.suffixes.entry(hint.to_owned()).or_default();
        loop {
            let name = if *suffix == 0 { hint.to_owned() } else { format!("{hint}_{suffix}") };
            *suffix += 1;
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    fn nested(&mut self, header: &str, body: impl FnOnce(&mut Self)) {
        self.flush();
        self.line(&format!("{header} {{"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
    }
}
