//! A program with its inputs, in a form that is easy to change.

use limbwise_interp::{Batch, Builder, Definition, Flags, Op, Program, Value, ValueId, Width};

/// One value. It refers to others by their position, which is always before its own.
#[derive(Clone)]
pub(super) enum Node {
    /// A parameter, with its value in each row.
    Input(Vec<Value>),
    Literal(Value),
    Poison(Width),
    Undef(Width),
    /// The first result of an instruction.
    Op {
        op: Op,
        flags: Flags,
        operands: Vec<Operand>,
        target: Option<Width>,
    },
    /// The second result of the instruction at this position.
    Flag(usize),
}

#[derive(Clone)]
pub(super) enum Operand {
    Shared(usize),
    /// A parameter or a literal that only this operand uses.
    Own(Box<Node>),
}

#[derive(Clone)]
pub(super) struct Sketch {
    /// At first, one for each value of the program, in its order.
    pub nodes: Vec<Node>,
    pub results: Vec<usize>,
    pub rows: usize,
}

impl Sketch {
    /// Names and attributes are left behind.
    pub fn new(program: &Program, inputs: &Batch) -> Self {
        let node = |value: ValueId| match *program.definition(value) {
            Definition::Parameter(column) => {
                Node::Input((0..inputs.rows()).map(|row| inputs.get(row, column)).collect())
            }
            Definition::Literal(literal) => Node::Literal(literal),
            Definition::Poison => Node::Poison(program.width(value)),
            Definition::Undef => Node::Undef(program.width(value)),
            Definition::Result { instruction, field } => {
                let instruction = &program.instructions()[instruction];
                let operands = instruction.operands().iter().map(|id| Operand::Shared(id.index()));
                let (op, flags, target) =
                    (instruction.op(), instruction.flags(), instruction.target());
                match field {
                    0 => Node::Op { op, flags, operands: operands.collect(), target },
                    _ => Node::Flag(instruction.results()[0].index()),
                }
            }
        };
        let results = program.results().iter().map(|result| result.index()).collect();
        Self { nodes: program.values().map(node).collect(), results, rows: inputs.rows() }
    }

    /// The program without what its results do not need, unless an edit broke its types.
    pub fn build(&self) -> Option<(Program, Batch)> {
        let mut draft =
            Draft { builder: Builder::new("reduced"), columns: Vec::new(), built: Vec::new() };
        for (node, live) in self.nodes.iter().zip(self.live()) {
            let results = if live { draft.add(node)? } else { Vec::new() };
            draft.built.push(results);
        }
        let results: Vec<_> = self.results.iter().map(|at| draft.built[*at][0]).collect();
        let program = draft.builder.finish(&results).ok()?;
        let mut inputs = Batch::new(program.parameter_widths());
        for row in 0..if draft.columns.is_empty() { 1 } else { self.rows } {
            inputs
                .push(&draft.columns.iter().map(|column| column[row]).collect::<Vec<_>>())
                .ok()?;
        }
        Some((program, inputs))
    }

    /// Makes every user of `from` use `to`, which comes before it.
    pub fn forward(&mut self, from: usize, to: usize) {
        let operands = self.nodes.iter_mut().flat_map(Node::operands_mut);
        let shared = operands.filter_map(|operand| match operand {
            Operand::Shared(at) => Some(at),
            Operand::Own(_) => None,
        });
        shared.chain(&mut self.results).filter(|at| **at == from).for_each(|at| *at = to);
    }

    /// Gives every value of one type another, keeping the sign of literals and inputs.
    pub fn retype(&mut self, from: Width, to: Width) {
        let convert = |value: &mut Value| {
            if value.width() == from {
                *value = resized(value, to);
            }
        };
        for node in &mut self.nodes {
            match node {
                Node::Input(values) => values.iter_mut().for_each(convert),
                Node::Literal(value) => convert(value),
                Node::Poison(width) | Node::Undef(width) | Node::Op { target: Some(width), .. } => {
                    *width = if *width == from { to } else { *width };
                }
                Node::Op { .. } | Node::Flag(_) => {}
            }
        }
    }

    fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        self.results.iter().for_each(|at| live[*at] = true);
        for (at, node) in self.nodes.iter().enumerate().rev() {
            match node {
                Node::Flag(instruction) if live[at] => live[*instruction] = true,
                Node::Op { operands, .. } if live[at] => {
                    for operand in operands {
                        if let Operand::Shared(operand) = operand {
                            live[*operand] = true;
                        }
                    }
                }
                _ => {}
            }
        }
        live
    }
}

impl Node {
    pub fn operands_mut(&mut self) -> &mut [Operand] {
        match self {
            Self::Op { operands, .. } => operands,
            _ => &mut [],
        }
    }
}

struct Draft<'a> {
    builder: Builder,
    columns: Vec<&'a [Value]>,
    /// The results of each node so far.
    built: Vec<Vec<ValueId>>,
}

impl<'a> Draft<'a> {
    fn add(&mut self, node: &'a Node) -> Option<Vec<ValueId>> {
        Some(vec![match node {
            Node::Input(values) => {
                self.columns.push(values);
                self.builder.parameter(values.first()?.width())
            }
            Node::Literal(value) => self.builder.literal(*value),
            Node::Poison(width) => self.builder.poison(*width),
            Node::Undef(width) => self.builder.undef(*width),
            Node::Flag(instruction) => *self.built[*instruction].get(1)?,
            Node::Op { op, flags, operands, target } => {
                let operand = |operand: &'a Operand| match operand {
                    Operand::Shared(at) => Some(self.built[*at][0]),
                    Operand::Own(node) => Some(self.add(node)?[0]),
                };
                let operands: Vec<_> = operands.iter().map(operand).collect::<Option<_>>()?;
                return self.builder.instruction(*op, *flags, &operands, *target).ok();
            }
        }])
    }
}

/// The nearest thing to `value` at another width: a count from the top stays one.
fn resized(value: &Value, to: Width) -> Value {
    let from = value.width();
    if *value == Value::signed_min(from) {
        return Value::signed_min(to);
    }
    if value.to_u64() == Some(u64::from(from.bits()) - 1) {
        return Value::from_u64(to, u64::from(to.bits()) - 1);
    }
    let mut words = value.words().to_vec();
    if value.is_negative() {
        words.resize(Width::MAX.words(), u64::MAX);
        words[from.words() - 1] |= !Value::all_ones(from).words()[from.words() - 1];
    }
    Value::from_words(to, &words)
}
