//! One straight-line program as other functions: on vectors, in memory, with branches or in a loop.
//! Each is read back for its meaning, so none has to compute what the program does.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use limbwise_fuzz::{Axis, FORM};
use limbwise_interp::parts::{self, Module, Options};
use limbwise_interp::{Definition, Instruction, Op, Program, Syntax, Value, ValueId, Width};

/// A campaign draws these by each tool's own weights.
#[rustfmt::skip]
pub(super) const AXIS: Axis = (FORM, &[
    ("plain", 1), ("lanes", 0), ("reduction", 0), ("copies", 0), ("branches", 0), ("loop", 0), ("assume", 0),
    ("signext", 0), ("zeroext", 0),
]);
/// The name of every such function. Its text needs nothing else, so it can share a module.
pub(super) const NAME: &str = "reshaped";

const LANES: [usize; 10] = [2, 3, 4, 2, 3, 4, 5, 7, 8, 16];
const COMBINERS: [Op; 9] =
    [Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Smin, Op::Smax, Op::Umin, Op::Umax];
const PREDICATES: [&str; 8] = ["ult", "slt", "ugt", "sgt", "ne", "eq", "ule", "sge"];
const LOOP_BOUND: u32 = 10;

/// `None` if the form does not suit the program. Each byte of `details` makes one choice.
pub(super) fn write(
    program: &Program,
    form: &str,
    details: [u8; 8],
    llvm: u32,
    is_executed: bool,
) -> Option<Program> {
    let mut writer = Writer {
        program,
        details,
        lanes: None,
        copy: 0,
        names: vec![String::new(); program.values().len()],
        parameters: Vec::new(),
        body: String::new(),
        block: "entry".to_owned(),
        declarations: BTreeSet::new(),
    };
    let returns = match form {
        "lanes" | "reduction" => writer.on_lanes(form == "reduction"),
        "copies" => writer.in_memory()?,
        "loop" => writer.in_loop(is_executed)?,
        "plain" => return None,
        _ => writer.on_scalars(form),
    };
    let Writer { parameters, body, declarations, .. } = writer;
    let (parameters, declarations) = (parameters.join(", "), String::from_iter(declarations));
    let text =
        format!("define {returns} @{NAME}({parameters}) {{\nentry:\n{body}}}\n{declarations}");
    let lexed = parts::lex(&text, 0, 1).ok()?;
    let loop_bound = if form == "loop" { LOOP_BOUND } else { Options::DEFAULT_LOOP_BOUND };
    let read = Module::new(&text, &lexed, Options { loop_bound, llvm }).ok()?.function(0).ok()?;
    read.written().is_some().then_some(read)
}

struct Writer<'a> {
    program: &'a Program,
    details: [u8; 8],
    lanes: Option<usize>,
    /// Which copy of the instructions is being written.
    copy: usize,
    /// By the value's index.
    names: Vec<String>,
    parameters: Vec<String>,
    body: String,
    block: String,
    declarations: BTreeSet<String>,
}

/// The forms. Each gives the return type.
impl Writer<'_> {
    fn on_lanes(&mut self, reduces: bool) -> String {
        let (program, lanes) = (self.program, self.pick(1, &LANES));
        self.lanes = Some(lanes);
        for (at, &value) in program.parameters().iter().enumerate() {
            let (width, of) = (program.width(value), self.type_of(program.width(value)));
            let is_splat = self.details[2] % 4 == 1
                && at == usize::from(self.details[3]) % program.parameters().len();
            let mut name = self.parameter(if is_splat { width.to_string() } else { of.clone() });
            if is_splat {
                name = self.define(format!("insertelement {of} poison, {width} {name}, i32 0"));
                name = self.shuffle(&of, &name, |_| 0);
            }
            self.names[value.index()] = name;
        }
        for (at, instruction) in program.instructions().iter().enumerate() {
            self.instruction(instruction);
            let (result, turn) = (instruction.results()[0], usize::from(self.details[4]));
            if turn % 4 == 1 && at == self.place(5) {
                let (of, name) = (self.type_of(program.width(result)), self.operand(result));
                self.names[result.index()] =
                    self.shuffle(&of, &name, |lane| (lane * (turn / 4 % 3) + turn / 16) % lanes);
            }
        }
        if !reduces {
            return self.return_results();
        }
        let (result, op) = (program.results()[0], self.pick(6, &COMBINERS));
        let (mut width, mut value) = (program.width(result), self.operand(result));
        // Conditions are counted, or used as masks, more often than they are combined as they are.
        if let (Width::BOOL, cast @ ("zext" | "sext"), Ok(to)) =
            (width, self.pick(3, &["", "zext", "sext"]), Width::new(self.pick(5, &[8, 32])))
        {
            (value, width) = (
                self.define(format!(
                    "{cast} {} {value} to {}",
                    self.type_of(width),
                    self.type_of(to)
                )),
                to,
            );
        }
        let call = self.call(
            &width.to_string(),
            &format!("vector.reduce.{op}.v{lanes}{width}"),
            &[(self.type_of(width), value)],
        );
        let reduced = self.define(call);
        self.line(format!("ret {width} {reduced}"));
        width.to_string()
    }

    /// Parallel copies on adjacent elements, which are as wide as a machine's integers.
    fn in_memory(&mut self) -> Option<String> {
        let (program, copies) = (self.program, self.pick(1, &[2, 4, 4, 8, 3]));
        // PowerPC's callers overwrite their own locals to pass 3 or 6 bytes, and the caller is our harness.
        let sizes: &[u32] = if copies == 3 { &[32, 64] } else { &[8, 8, 32, 64] };
        let (least, extend) = (self.pick(2, sizes), self.pick(3, &["zext", "sext"]));
        let element = |value| {
            Width::new(program.width(value).bits().next_power_of_two().max(least))
                .ok()
                .filter(|it| it.bits() <= 64)
        };
        let (result, stored) = (program.results()[0], element(program.results()[0])?);
        let output = self.parameter(format!("ptr sret([{copies} x {stored}]) align 8"));
        let mut inputs = Vec::new();
        for &value in program.parameters() {
            let of = element(value)?;
            inputs.push((
                value,
                of,
                self.parameter(format!("ptr byval([{copies} x {of}]) align 8")),
            ));
        }
        for copy in 0..copies {
            self.copy = copy;
            for (value, of, input) in &inputs {
                let address =
                    self.define(format!("getelementptr inbounds {of}, ptr {input}, i64 {copy}"));
                let loaded =
                    self.define(format!("load {of}, ptr {address}, align {}", of.bits() / 8));
                self.names[value.index()] = self.resize(loaded, *of, program.width(*value), extend);
            }
            program.instructions().iter().for_each(|instruction| self.instruction(instruction));
            let value = self.resize(self.operand(result), program.width(result), stored, extend);
            let address =
                self.define(format!("getelementptr inbounds {stored}, ptr {output}, i64 {copy}"));
            self.line(format!(
                "store {stored} {value}, ptr {address}, align {}",
                stored.bits() / 8
            ));
        }
        self.line("ret void".to_owned());
        Some("void".to_owned())
    }

    /// The first parameter is a counter, and the results of all passes are combined.
    fn in_loop(&mut self, is_executed: bool) -> Option<String> {
        let (program, [counter, others @ ..]) = (self.program, self.program.parameters()) else {
            return None;
        };
        let (result, own) = (program.results()[0], program.width(*counter));
        // Executed, a wider counter would show any fault of wide sums as a hang, which is slow to reduce.
        let can_count = own.bits() >= 4 && (own.bits() <= 64 || !is_executed);
        let count = if can_count { own } else { Width::new(8).ok()? };
        let width = program.width(result);
        let carried =
            others.iter().find(|it| program.width(**it) == width && self.details[1] % 2 == 1);
        for value in others.iter().filter(|it| Some(*it) != carried) {
            self.names[value.index()] = self.parameter(program.width(*value).to_string());
        }
        carried.into_iter().for_each(|it| self.names[it.index()] = "%total".to_owned());
        let (initial, passes) =
            (self.parameter(width.to_string()), self.parameter(count.to_string()));
        let first = if self.details[2] % 2 == 1 {
            self.parameter(count.to_string())
        } else {
            "0".to_owned()
        };
        let step = self.pick(3, &[1, 1, -1, 2]);
        let passes = if self.details[4] % 4 == 1 {
            (self.details[4] / 4 % 8).to_string()
        } else {
            self.define(format!("and {count} {passes}, 7"))
        };
        let span = self.define(format!("mul {count} {passes}, {step}"));
        let last = self.define(format!("add {count} {first}, {span}"));
        self.line("br label %loop".to_owned());
        self.open("loop");
        self.line(format!("%i = phi {count} [ {first}, %entry ], [ %next, %loop ]"));
        self.line(format!("%total = phi {width} [ {initial}, %entry ], [ %combined, %loop ]"));
        self.names[counter.index()] = self.resize("%i".to_owned(), count, own, "zext");
        program.instructions().iter().for_each(|instruction| self.instruction(instruction));
        let (op, value) = (self.pick(6, &COMBINERS), self.operand(result));
        let combined = match op.syntax() {
            _ if carried.is_some() => format!("or {width} {value}, 0"),
            Syntax::Keyword => format!("{op} {width} %total, {value}"),
            _ => self.call(
                &width.to_string(),
                &format!("{op}.{width}"),
                &[(width.to_string(), "%total".to_owned()), (width.to_string(), value)],
            ),
        };
        self.line(format!("%combined = {combined}"));
        self.line(format!(
            "%next = add {}{count} %i, {step}",
            self.pick(5, &["", "nsw ", "", "nuw "])
        ));
        let done = self.define(format!("icmp eq {count} %i, {last}"));
        self.line(format!("br i1 {done}, label %end, label %loop"));
        self.open("end");
        self.line(format!("ret {width} %combined"));
        Some(width.to_string())
    }

    /// With selects as branches and an early return, with an assumption, or with extended arguments.
    fn on_scalars(&mut self, form: &str) -> String {
        let program = self.program;
        let extended =
            |width: Width| if form.ends_with("ext") && width.bits() < 64 { form } else { "" };
        for &value in program.parameters() {
            let width = program.width(value);
            self.names[value.index()] =
                self.parameter(format!("{width} {}", extended(width)).trim().to_owned());
        }
        for (at, instruction) in program.instructions().iter().enumerate() {
            if at == self.place(1) && !form.ends_with("ext") {
                self.guard(instruction, form == "assume");
            }
            let (Op::Select, "branches", &[condition, yes, no]) =
                (instruction.op(), form, instruction.operands())
            else {
                self.instruction(instruction);
                continue;
            };
            let (before, [condition, yes, no]) =
                (self.block.clone(), [condition, yes, no].map(|it| self.operand(it)));
            self.line(format!("br i1 {condition}, label %yes{at}, label %after{at}"));
            self.open(&format!("yes{at}"));
            self.line(format!("br label %after{at}"));
            self.open(&format!("after{at}"));
            self.names[instruction.results()[0].index()] = self.define(format!(
                "phi {} [ {yes}, %yes{at} ], [ {no}, %{before} ]",
                instruction.width()
            ));
        }
        let attribute =
            if let [only] = program.results() { extended(program.width(*only)) } else { "" };
        format!("{attribute} {}", self.return_results()).trim().to_owned()
    }

    /// Compares a value that comes before this instruction, and goes on only if that holds.
    fn guard(&mut self, next: &Instruction, assumes: bool) {
        let program = self.program;
        let is_literal = |it: &ValueId| matches!(program.definition(*it), Definition::Literal(_));
        let earlier = Vec::from_iter(
            program
                .values()
                .filter(|it| *it < next.results()[0] && !self.names[it.index()].is_empty()),
        );
        let Some(&value) = earlier.get(usize::from(self.details[2]) % earlier.len().max(1)) else {
            return;
        };
        let width = program.width(value);
        let others = earlier.iter().copied().chain(program.values().filter(is_literal));
        let others = others
            .filter(|it| *it != value && program.width(*it) == width)
            .map(|it| self.operand(it));
        let others =
            Vec::from_iter(["0", "0", "1", "-1"].map(String::from).into_iter().chain(others));
        let (predicate, other) =
            (self.pick(3, &PREDICATES), &others[usize::from(self.details[4]) % others.len()]);
        let holds =
            self.define(format!("icmp {predicate} {width} {}, {other}", self.operand(value)));
        if assumes {
            let call = self.call("void", "assume", &[("i1".to_owned(), holds)]);
            return self.line(call);
        }
        self.line(format!("br i1 {holds}, label %guarded, label %early"));
        self.open("early");
        self.line(format!("ret {} zeroinitializer", self.return_type()));
        self.open("guarded");
    }
}

/// Instructions and operands.
impl Writer<'_> {
    fn pick<T: Copy>(&self, detail: usize, options: &[T]) -> T {
        options[usize::from(self.details[detail]) % options.len()]
    }

    /// The position of an instruction.
    fn place(&self, detail: usize) -> usize {
        usize::from(self.details[detail]) % self.program.instructions().len().max(1)
    }

    fn type_of(&self, width: Width) -> String {
        self.lanes.map_or(width.to_string(), |lanes| format!("<{lanes} x {width}>"))
    }

    fn struct_of(&self, values: &[ValueId]) -> String {
        let types = Vec::from_iter(values.iter().map(|it| self.type_of(self.program.width(*it))));
        if let [only] = &types[..] { only.clone() } else { format!("{{ {} }}", types.join(", ")) }
    }

    fn return_type(&self) -> String {
        self.struct_of(self.program.results())
    }

    fn return_results(&mut self) -> String {
        let (results, of) = (self.program.results(), self.return_type());
        let mut whole =
            if let [only] = results { self.operand(*only) } else { "poison".to_owned() };
        for (at, &result) in results.iter().enumerate().filter(|_| results.len() > 1) {
            whole = self.define(format!(
                "insertvalue {of} {whole}, {} {}, {at}",
                self.struct_of(&[result]),
                self.operand(result)
            ));
        }
        self.line(format!("ret {of} {whole}"));
        of
    }

    fn operand(&self, value: ValueId) -> String {
        let width = self.program.width(value);
        match (self.program.definition(value), self.lanes) {
            (Definition::Literal(literal), None) => self.literal(literal, self.copy),
            (Definition::Literal(literal), Some(lanes)) => {
                let lanes =
                    (0..lanes).map(|lane| format!("{width} {}", self.literal(literal, lane)));
                format!("<{}>", Vec::from_iter(lanes).join(", "))
            }
            (Definition::Poison, _) => "poison".to_owned(),
            (Definition::Undef, _) => "undef".to_owned(),
            _ => self.names[value.index()].clone(),
        }
    }

    /// The literal, or in some lanes or copies one that is near it.
    fn literal(&self, literal: &Value, lane: usize) -> String {
        let (low, varies) = (literal.words()[0], self.details[7] % 2 == 1 && lane > 0);
        let mut rng = Rng::with_seed(low ^ u64::from(self.details[7]) << 32 ^ (lane as u64) << 48);
        let near = [low, low, low.wrapping_add(1), low.wrapping_sub(1), low << 1, low >> 1, 0, 1];
        let words =
            [&[if varies { near[rng.usize(..near.len())] } else { low }], &literal.words()[1..]]
                .concat();
        Value::from_words(literal.width(), &words).to_signed_decimal()
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (program, op, results) = (self.program, instruction.op(), instruction.results());
        let typed = |it: &ValueId| (self.type_of(program.width(*it)), self.operand(*it));
        let (mut operands, returns) =
            (Vec::from_iter(instruction.operands().iter().map(typed)), self.struct_of(results));
        let text = if op.syntax() == Syntax::Keyword {
            let mut words = Vec::from_iter(op.name().split('.'));
            words.splice(1..1, instruction.flags().iter().map(|flag| flag.name()));
            let spell = |(at, (of, name)): (usize, &(String, String))| {
                if at == 0 || op == Op::Select { format!("{of} {name}") } else { name.clone() }
            };
            let target = if instruction.target().is_some() {
                format!(" to {returns}")
            } else {
                String::new()
            };
            format!(
                "{} {}{target}",
                words.join(" "),
                Vec::from_iter(operands.iter().enumerate().map(spell)).join(", ")
            )
        } else {
            operands.extend(
                parts::argument_flag(op)
                    .map(|flag| ("i1".to_owned(), instruction.flags().contains(flag).to_string())),
            );
            let vector = self.lanes.map(|lanes| format!("v{lanes}")).unwrap_or_default();
            let widths = instruction.target().into_iter().chain([instruction.width()]);
            let suffixes = String::from_iter(widths.map(|width| format!(".{vector}{width}")));
            self.call(&returns, &format!("{op}{suffixes}"), &operands)
        };
        let whole = self.define(text);
        for (at, result) in results.iter().enumerate() {
            self.names[result.index()] = if results.len() == 1 {
                whole.clone()
            } else {
                self.define(format!("extractvalue {returns} {whole}, {at}"))
            };
        }
    }

    fn call(&mut self, returns: &str, intrinsic: &str, arguments: &[(String, String)]) -> String {
        let types = Vec::from_iter(arguments.iter().map(|it| it.0.as_str())).join(", ");
        self.declarations.insert(format!("declare {returns} @llvm.{intrinsic}({types})\n"));
        let arguments = Vec::from_iter(arguments.iter().map(|(of, name)| format!("{of} {name}")));
        format!("call {returns} @llvm.{intrinsic}({})", arguments.join(", "))
    }

    fn shuffle(&mut self, of: &str, name: &str, source: impl Fn(usize) -> usize) -> String {
        let mask = Vec::from_iter(
            (0..self.lanes.unwrap_or(1)).map(|lane| format!("i32 {}", source(lane))),
        );
        self.define(format!(
            "shufflevector {of} {name}, {of} poison, <{} x i32> <{}>",
            mask.len(),
            mask.join(", ")
        ))
    }

    fn resize(&mut self, name: String, from: Width, to: Width, extend: &str) -> String {
        if from == to {
            name
        } else {
            self.define(format!(
                "{} {from} {name} to {to}",
                if from > to { "trunc" } else { extend }
            ))
        }
    }

    fn parameter(&mut self, of: String) -> String {
        let name = format!("%p{}", self.parameters.len());
        self.parameters.push(format!("{of} {name}"));
        name
    }

    fn define(&mut self, text: String) -> String {
        let name = format!("%v{}", self.body.bytes().filter(|byte| *byte == b'\n').count());
        self.line(format!("{name} = {text}"));
        name
    }

    fn open(&mut self, block: &str) {
        _ = writeln!(self.body, "{block}:");
        self.block = block.to_owned();
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.body, "  {text}");
    }
}
