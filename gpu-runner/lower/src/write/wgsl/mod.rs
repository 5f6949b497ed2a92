//! WGSL, written to be read: a scalar that has no name and is used once stays inside its user.

pub(super) mod spelling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem;

use spelling::{
    Spelling, binary_spelling, constant, stand_in, type_name, unary_spelling, variable_type,
};

use crate::ir::{
    Binding, CarryLane, CarryOp, Expression, Function, Id, Loop, Module, Place, Statement, Ty,
    VariableId,
};
use crate::kernel::WORKGROUP_SIZE;

/// An expression longer than this gets a line of its own.
const INLINE_LENGTH: usize = 64;

pub fn wgsl(module: &Module) -> String {
    let element = type_name(module.element);
    let mut text = format!(
        "@group(0) @binding(0) var<storage, read> inputs: array<{element}>;\n\
         @group(0) @binding(1) var<storage, read_write> outputs: array<{element}>;\n"
    );
    let mut stand_ins = BTreeSet::new();
    let functions: Vec<_> =
        module.functions.iter().map(|f| Writer::function(module, f, &mut stand_ins)).collect();
    for function in stand_ins.iter().chain(&functions) {
        text.push('\n');
        text.push_str(function);
    }
    text
}

/// The text of an expression.
#[derive(Clone)]
struct Code {
    text: String,
    /// Whether it can be an operand without brackets.
    atomic: bool,
}

impl Code {
    fn atom(text: String) -> Self {
        Self { text, atomic: true }
    }

    fn compound(text: String) -> Self {
        Self { text, atomic: false }
    }
}

struct Writer<'a> {
    module: &'a Module,
    function: &'a Function,
    stand_ins: &'a mut BTreeSet<String>,
    text: String,
    depth: usize,
    uses: Vec<u32>,
    /// Expressions that wait for their one user, in order of definition.
    pending: BTreeMap<u32, Code>,
    scalar_names: HashMap<Id, String>,
    variable_names: HashMap<VariableId, String>,
    taken: HashSet<String>,
    suffixes: HashMap<String, u32>,
}

impl<'a> Writer<'a> {
    fn function(
        module: &'a Module,
        function: &'a Function,
        stand_ins: &'a mut BTreeSet<String>,
    ) -> String {
        let mut uses = vec![0; function.scalars.len()];
        count_uses(&function.body, &mut uses);
        let mut writer = Self {
            module,
            function,
            stand_ins,
            text: String::new(),
            depth: 0,
            uses,
            pending: BTreeMap::new(),
            scalar_names: HashMap::new(),
            variable_names: HashMap::new(),
            taken: HashSet::new(),
            suffixes: HashMap::new(),
        };
        let header = writer.header();
        writer.nested(&header, |writer| {
            writer.block(&function.body);
            if let Some(result) = function.returns {
                writer.line(&format!("return {};", writer.variable(result)));
            }
        });
        writer.text
    }

    fn header(&mut self) -> String {
        let function = self.function;
        if std::ptr::eq(function, self.module.entry()) {
            return format!(
                "@compute @workgroup_size({WORKGROUP_SIZE})\n\
                 fn main(@builtin(global_invocation_id) id: vec3<u32>)"
            );
        }
        let parameter = |id: &VariableId| {
            let (name, variable) = (self.name_variable(*id), function.variable(*id));
            match variable.binding {
                Binding::Pointer => format!("{name}: ptr<function, {}>", variable_type(variable)),
                Binding::Value | Binding::Local => format!("{name}: {}", variable_type(variable)),
            }
        };
        let parameters = function.parameters.iter().map(parameter).collect::<Vec<_>>().join(", ");
        let returns =
            function.returns.map(|id| format!(" -> {}", variable_type(function.variable(id))));
        format!("fn {}({parameters}){}", function.name, returns.unwrap_or_default())
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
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
                Statement::Call { function, arguments, result } => {
                    self.call(*function, arguments, *result)
                }
                Statement::Invoke { .. } | Statement::Return(_) => {
                    unreachable!("only in libraries")
                }
            }
        }
    }

    fn define(&mut self, id: Id, expression: Expression) {
        let code = self.expression(self.function.scalar(id).ty, expression);
        let anonymous = self.function.scalar(id).name.is_none();
        if anonymous && self.uses[id.0 as usize] == 1 && code.text.len() <= INLINE_LENGTH {
            self.pending.insert(id.0, code);
        } else {
            self.bind(id, &code.text);
        }
    }

    fn bind(&mut self, id: Id, text: &str) {
        let name = self.name_scalar(id);
        self.line(&format!("let {name} = {text};"));
    }

    /// Writes out what is waiting, before anything can change a variable that it reads.
    fn flush(&mut self) {
        for (id, code) in mem::take(&mut self.pending) {
            self.bind(Id(id), &code.text);
        }
    }

    fn declare(&mut self, id: VariableId, elements: &[Id]) {
        let (variable, list) = (self.function.variable(id), self.arguments(elements));
        let (name, ty) = (self.name_variable(id), variable_type(variable));
        self.line(&match variable.len {
            _ if elements.is_empty() => format!("var {name}: {ty};"),
            Some(_) => format!("var {name} = {ty}({list});"),
            None => format!("var {name} = {list};"),
        });
    }

    fn repeat(&mut self, repeat: &Loop) {
        // The end is tested on every trip, so it must not be an expression that the body changes.
        self.flush();
        let (end, i) = (self.operand(repeat.end), self.name_scalar(repeat.counter));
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

    fn call(&mut self, callee: usize, arguments: &[VariableId], result: Option<VariableId>) {
        self.flush();
        let callee = &self.module.functions[callee];
        let argument = |(parameter, argument): (&VariableId, &VariableId)| {
            let pointer = callee.variable(*parameter).binding == Binding::Pointer;
            format!("{}{}", if pointer { "&" } else { "" }, self.variable(*argument))
        };
        let arguments: Vec<_> = callee.parameters.iter().zip(arguments).map(argument).collect();
        let target =
            result.map(|id| format!("var {} = ", self.name_variable(id))).unwrap_or_default();
        self.line(&format!("{target}{}({});", callee.name, arguments.join(", ")));
    }

    fn carry(&mut self, op: CarryOp, lane: &CarryLane) {
        let (name, definition) = stand_in(op, self.function.scalar(lane.operands[0]).ty);
        self.stand_ins.insert(definition);
        let (pair, arguments) = (self.fresh("pair"), self.arguments(&lane.operands));
        self.line(&format!("let {pair} = {name}({arguments});"));
        for (id, field) in lane.results.into_iter().zip(["x", "y"]) {
            self.scalar_names.insert(id, format!("{pair}.{field}"));
        }
    }

    fn expression(&mut self, ty: Ty, expression: Expression) -> Code {
        let call = |writer: &mut Self, function: &str, arguments: &[Id]| {
            Code::atom(format!("{function}({})", writer.arguments(arguments)))
        };
        match expression {
            Expression::Row => Code::atom("id.x".to_owned()),
            Expression::Load(place) => Code::atom(self.place(place)),
            Expression::Unary(op, a) => match unary_spelling(op, ty) {
                Spelling::Operator(sign) => Code::compound(format!("{sign}{}", self.operand(a))),
                Spelling::Function(name) => call(self, name, &[a]),
            },
            Expression::Binary(op, a, b) => match binary_spelling(op) {
                Spelling::Operator(sign) => {
                    Code::compound(format!("{} {sign} {}", self.operand(a), self.operand(b)))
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
        let name = &self.variable_names[&id];
        match self.function.variable(id).binding {
            Binding::Pointer => format!("(*{name})"),
            Binding::Local | Binding::Value => name.clone(),
        }
    }

    fn code(&mut self, id: Id) -> Code {
        let scalar = self.function.scalar(id);
        match scalar.constant {
            Some(bits) => constant(scalar.ty, bits),
            None => self
                .pending
                .remove(&id.0)
                .unwrap_or_else(|| Code::atom(self.scalar_names[&id].clone())),
        }
    }

    fn operand(&mut self, id: Id) -> String {
        let Code { text, atomic } = self.code(id);
        if atomic { text } else { format!("({text})") }
    }

    fn arguments(&mut self, ids: &[Id]) -> String {
        let mut argument = |position: usize| match self.function.scalar(ids[position]).ty {
            // A bare `a < b, c > d` would be read as a template.
            Ty::Bool if position + 1 < ids.len() => self.operand(ids[position]),
            _ => self.code(ids[position]).text,
        };
        (0..ids.len()).map(&mut argument).collect::<Vec<_>>().join(", ")
    }

    fn name_scalar(&mut self, id: Id) -> String {
        let name = self.fresh(self.function.scalar(id).name.as_deref().unwrap_or("t"));
        self.scalar_names.insert(id, name.clone());
        name
    }

    fn name_variable(&mut self, id: VariableId) -> String {
        let name = self.fresh(&self.function.variable(id).name);
        self.variable_names.insert(id, name.clone());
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

fn count_uses(block: &[Statement], uses: &mut [u32]) {
    for statement in block {
        statement.operands().iter().for_each(|id| uses[id.0 as usize] += 1);
        count_uses(statement.body(), uses);
    }
}
