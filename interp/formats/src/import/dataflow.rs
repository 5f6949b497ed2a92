//! The values of one function, as lanes of a program: its operands, inputs and outputs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use limbwise_interp::parts::{self, Cursor, Kind, Name, Parsed, Token};
use limbwise_interp::{Builder, Edge, Editor, Flags, Op, Value, ValueId, Width};

use super::blocks::{Body, Statement};
use super::memory::{self, Forwarding};
use super::types::Type;
use super::{LlvmFunction, Module};

/// One for each scalar of a type, with no value for one that is not modelled.
pub(super) type Lanes = Vec<Option<ValueId>>;

#[derive(Clone)]
pub(super) enum Local {
    Known(Lanes),
    /// It stands for this, which is not modelled. Its first use gives it a type and its inputs.
    Unknown(String),
}

pub(super) struct Dataflow<'m, 'a> {
    pub module: &'m Module<'a>,
    pub builder: Builder,
    pub forwarding: Forwarding,
    /// What each store has written, by its position.
    pub stored: HashMap<usize, Lanes>,
    pub literals: HashMap<ValueId, Value>,
    /// The type in the function's header, if it could be read.
    pub returns: Option<Rc<Type>>,
    pub returned: Vec<ValueId>,
    /// The other outputs, in order and with repeats.
    pub outputs: Vec<ValueId>,
    /// The results of ops.
    pub computed: HashSet<ValueId>,
    pub left_out: BTreeMap<String, usize>,
    locals: HashMap<Name, Local>,
    /// What each input stands for, unless it is an argument.
    origins: HashMap<ValueId, String>,
    named: HashSet<ValueId>,
    block: usize,
    /// The one block after the entry whose divisions keep their computed divisors.
    dividing_block: Option<usize>,
}

/// Fills in `function` from the tokens in `range`, which start at its parameters.
pub(super) fn cut(
    module: &Module,
    returns: Option<Rc<Type>>,
    range: Range<usize>,
    function: &mut LlvmFunction,
) -> Parsed<()> {
    let body = Body::parse(module, range)?;
    let mut flow = Dataflow::new(module, &function.name, memory::forward(module, &body));
    flow.returns = returns;
    for (name, of) in &body.parameters {
        let lanes = of.lanes.iter().map(|lane| lane.map(|it| flow.builder.parameter(it))).collect();
        flow.define(name, Local::Known(lanes));
    }
    let mut phis = Vec::new();
    for position in body.order.iter().flat_map(|block| body.blocks[*block].statements.clone()) {
        let statement = &body.statements[position];
        flow.block = statement.block;
        let local = flow.instruction(statement, position)?;
        if let Some(name) = &statement.name
            && !flow.define(name, local)
        {
            return Err(statement.opcode.fault(format!("`%{}` is defined twice", name.to_text())));
        }
        phis.extend(Some(statement).filter(|it| it.opcode.text == "phi"));
    }
    // What a phi takes may be computed after it.
    phis.into_iter().for_each(|phi| flow.output_operands(phi));
    if body.order.len() < body.blocks.len() {
        flow.left_out.insert("an unreachable block".into(), body.blocks.len() - body.order.len());
    }
    flow.finish(function);
    Ok(())
}

impl<'m, 'a> Dataflow<'m, 'a> {
    fn new(module: &'m Module<'a>, name: &str, forwarding: Forwarding) -> Self {
        Self {
            module,
            builder: Builder::new(name),
            forwarding,
            stored: HashMap::new(),
            literals: HashMap::new(),
            returns: None,
            returned: Vec::new(),
            outputs: Vec::new(),
            computed: HashSet::new(),
            left_out: BTreeMap::new(),
            locals: HashMap::new(),
            origins: HashMap::new(),
            named: HashSet::new(),
            block: 0,
            dividing_block: None,
        }
    }

    fn finish(self, function: &mut LlvmFunction) {
        function.left_out = self.left_out;
        let mut results = self.returned;
        results.retain(|value| !self.origins.contains_key(value));
        let mut seen: HashSet<_> = results.iter().copied().collect();
        results.extend(self.outputs.into_iter().filter(|value| seen.insert(*value)));
        if let Err(limit) = parts::check_fields(results.len()) {
            function.program = Err(limit);
            return;
        }
        let Ok(whole) = self.builder.finish(&results) else {
            function.program = Err(match function.widths.last() {
                Some(bits @ 1025..) => format!("it needs i{bits}, and the widest type is i1024"),
                _ if self.computed.is_empty() => "it computes no integer".to_owned(),
                _ => "none of the integers that it computes is used".to_owned(),
            });
            return;
        };
        let live = whole.live_values(&results);
        for (_, origin) in self.origins.iter().filter(|(value, _)| live[value.index()]) {
            *function.inputs.entry(origin.clone()).or_default() += 1;
        }
        let mut arguments = whole.parameters().to_vec();
        arguments.retain(|value| !self.origins.contains_key(value));
        let pruned = Editor::new(whole).finish(&arguments);
        function.program = pruned.map(|(program, _)| program).map_err(|it| it.to_string());
    }

    /// Says whether the name is new.
    fn define(&mut self, name: &Name, local: Local) -> bool {
        if let Local::Known(lanes) = &local {
            let mut text = name.to_text();
            text.truncate(text.floor_char_boundary(64));
            for (index, lane) in lanes.iter().enumerate() {
                if let Some(lane) = lane.filter(|lane| self.named.insert(*lane)) {
                    let suffix = if lanes.len() > 1 { format!(".{index}") } else { String::new() };
                    self.builder.name(lane, format!("{text}{suffix}"));
                }
            }
        }
        self.locals.insert(name.clone(), local).is_none()
    }

    /// Makes outputs of the computed values that a statement uses.
    pub fn output_operands(&mut self, statement: &Statement) {
        for (_, name) in statement.locals() {
            if let Some(Local::Known(lanes)) = self.locals.get(&name) {
                self.outputs.extend(lanes.iter().flatten().filter(|it| self.computed.contains(it)));
            }
        }
    }

    fn input(&mut self, width: Width, origin: &str) -> ValueId {
        let value = self.builder.parameter(width);
        self.origins.insert(value, origin.to_owned());
        value
    }

    fn inputs(&mut self, of: &Type, origin: &str) -> Lanes {
        of.lanes.iter().map(|lane| lane.map(|width| self.input(width, origin))).collect()
    }

    pub fn literal(&mut self, value: Value) -> ValueId {
        let id = self.builder.literal(value);
        self.literals.insert(id, value);
        id
    }

    pub fn number(&mut self, width: Width, number: usize) -> ValueId {
        self.literal(Value::from_u64(width, number as u64))
    }

    /// Adds an instruction, whose mistakes are those of the token `at`.
    pub fn apply(
        &mut self,
        at: Token,
        (op, flags): (Op, Flags),
        operands: &[ValueId],
        target: Option<Width>,
    ) -> Parsed<Vec<ValueId>> {
        let mut operands = operands.to_vec();
        if let (Some(Edge::SignedDivision | Edge::UnsignedDivision), [_, divisor]) =
            (op.edge(), &mut operands[..])
        {
            *divisor = self.divisor(*divisor);
        }
        let results = self.builder.instruction(op, flags, &operands, target);
        let results = results.map_err(|error| at.fault(error))?;
        parts::check_ops(&self.builder).map_err(|limit| at.fault(limit))?;
        self.computed.extend(&results);
        Ok(results)
    }

    pub fn op(&mut self, at: Token, op: Op, operands: &[ValueId]) -> Parsed<ValueId> {
        Ok(self.apply(at, (op, Flags::NONE), operands, None)?[0])
    }

    /// Divisions on different paths may have no input that suits them all, such as those by
    /// `a - b` and by `b - a` under `nuw`. So only one block after the entry keeps its divisors.
    fn divisor(&mut self, divisor: ValueId) -> ValueId {
        let is_computed = self.computed.contains(&divisor);
        let is_kept = match self.literals.get(&divisor) {
            _ if self.block == 0 => true,
            Some(literal) => !literal.is_zero(),
            None => !is_computed || *self.dividing_block.get_or_insert(self.block) == self.block,
        };
        if is_kept {
            return divisor;
        }
        self.outputs.extend(is_computed.then_some(divisor));
        self.input(self.builder.width(divisor), "a divisor under a branch")
    }

    /// Reads a type and a value of it.
    pub fn typed(&mut self, cursor: &mut Cursor<'a>) -> Parsed<(Rc<Type>, Lanes)> {
        let of = self.module.types.parse(cursor)?;
        let lanes = self.value(cursor, &of)?;
        Ok((of, lanes))
    }

    pub fn value(&mut self, cursor: &mut Cursor<'a>, of: &Type) -> Parsed<Lanes> {
        let token = cursor.peek();
        let lanes = match token.kind {
            Kind::Local => self.local(cursor.take(), of)?,
            _ => self.constant(cursor, of, 0)?,
        };
        let widths = lanes.iter().map(|lane| lane.map(|it| self.builder.width(it)));
        if !widths.eq(of.lanes.iter().copied()) {
            return Err(token.fault(format!("`{}` has another type than this", token.text)));
        }
        Ok(lanes)
    }

    fn local(&mut self, token: Token, of: &Type) -> Parsed<Lanes> {
        let name = token.name()?;
        match self.locals.get(&name).cloned() {
            Some(Local::Known(lanes)) => Ok(lanes),
            Some(Local::Unknown(origin)) => {
                let lanes = self.inputs(of, &origin);
                self.define(&name, Local::Known(lanes.clone()));
                Ok(lanes)
            }
            None => Err(token.fault(format!("`{}` is not defined before this use", token.text))),
        }
    }

    fn constant(&mut self, cursor: &mut Cursor<'a>, of: &Type, depth: usize) -> Parsed<Lanes> {
        const MAX_DEPTH: usize = 40;
        let token = cursor.peek();
        let fill: Option<fn(&mut Self, Width) -> ValueId> = match token.text {
            "poison" => Some(|flow, width| flow.builder.poison(width)),
            "undef" => Some(|flow, width| flow.builder.undef(width)),
            "zeroinitializer" => Some(|flow, width| flow.number(width, 0)),
            _ => None,
        };
        if let Some(fill) = fill {
            cursor.take();
            return Ok(of.lanes.iter().map(|lane| lane.map(|width| fill(self, width))).collect());
        }
        let mut member = |cursor: &mut Cursor<'a>| {
            let of = self.module.types.parse(cursor)?;
            self.constant(cursor, &of, depth + 1)
        };
        let is_modelled = of.obstacle.is_none() && depth < MAX_DEPTH;
        match (token.text, of.element()) {
            ("<", _) if is_modelled && cursor.second().text == "{" => {
                cursor.take();
                let lanes = cursor.list(["{", "}"], member)?.concat();
                cursor.expect(">").map(|()| lanes)
            }
            ("<", _) if is_modelled => Ok(cursor.list(["<", ">"], member)?.concat()),
            ("[", _) if is_modelled => Ok(cursor.list(["[", "]"], member)?.concat()),
            ("{", _) if is_modelled => Ok(cursor.list(["{", "}"], member)?.concat()),
            ("splat", _) if is_modelled => {
                cursor.take();
                cursor.expect("(")?;
                let lane = member(cursor)?.first().copied().flatten();
                cursor.expect(")").map(|()| vec![lane; of.lanes.len()])
            }
            (_, Some(width)) if !is_expression(cursor) => {
                Ok(vec![Some(self.literal(parts::literal(cursor.take(), width)?))])
            }
            _ => skip_constant(cursor).map(|()| self.inputs(of, "a constant expression")),
        }
    }
}

fn is_expression_flag(word: &str) -> bool {
    matches!(word, "nuw" | "nsw" | "nusw" | "exact" | "inbounds" | "inrange")
}

fn is_expression(cursor: &Cursor) -> bool {
    let second = cursor.second().text;
    matches!(cursor.peek().text, "icmp" | "fcmp") || second == "(" || is_expression_flag(second)
}

fn skip_constant(cursor: &mut Cursor) -> Parsed<()> {
    let has_second_word =
        matches!(cursor.peek().text, "icmp" | "fcmp" | "c" | "dso_local_equivalent" | "no_cfi");
    cursor.skip()?;
    if has_second_word {
        cursor.skip()?;
    }
    while cursor.at("(") || is_expression_flag(cursor.peek().text) {
        cursor.skip()?;
    }
    Ok(())
}
