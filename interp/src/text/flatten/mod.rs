//! Reads functions with branches, loops, vectors, memory and calls as straight-line programs that mean
//! the same. `docs/functions.md` has the rules.

mod blocks;
mod bytes;
mod calls;
mod entry;
mod flow;
mod header;
mod instructions;
mod intervals;
mod memory;
mod operands;
mod scalars;
mod types;
mod written;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub use written::Written;
use written::{DefinitionText, ModuleText};

use super::cursor::Cursor;
use super::diagnostic::Parsed;
use super::lexer::{Kind, Lexed, Name, Token};
use super::tables::Tables;
use super::{attributes, body, directive, module};
use crate::{Builder, Program, Value, ValueId, Width};

/// How to read a module.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often a loop may repeat.
    pub loop_bound: u32,
    /// The release of LLVM whose rules apply.
    pub llvm: u32,
}

impl Options {
    /// The bound unless one is chosen.
    pub const DEFAULT_LOOP_BOUND: u32 = 64;
    /// The highest that can be chosen.
    pub const MAX_LOOP_BOUND: u32 = 100_000;

    /// The newest rules, with this bound, or else that of a `; loop-bound:` line.
    pub fn new(loop_bound: Option<u32>, comments: &[Token]) -> Parsed<Self> {
        let stated = directive::loop_bound(comments, Self::MAX_LOOP_BOUND)?;
        let loop_bound = loop_bound.or(stated).unwrap_or(Self::DEFAULT_LOOP_BOUND);
        Ok(Self { loop_bound: loop_bound.min(Self::MAX_LOOP_BOUND), llvm: u32::MAX })
    }
}

/// A module whose functions are read on demand.
pub struct Module<'a> {
    text: &'a str,
    lexed: &'a Lexed<'a>,
    options: Options,
    tables: Tables<'a>,
    layout: types::Layout,
    has_triple: bool,
    definitions: Vec<(String, Cursor<'a>)>,
    positions: HashMap<String, usize>,
    declared: HashMap<String, Cursor<'a>>,
    globals: HashMap<Name, Cursor<'a>>,
    named_types: RefCell<HashMap<Name, types::Type>>,
    flows: RefCell<HashMap<usize, Rc<flow::Flow<'a>>>>,
    kept_text: OnceCell<Arc<ModuleText>>,
}

/// The work on one function.
struct Flattener<'a> {
    module: &'a Module<'a>,
    builder: Builder,
    /// What an error points at.
    at: Token<'a>,
    steps: usize,
    /// How many constants the current operand is inside.
    nesting: usize,
    frames: Vec<blocks::Frame<'a>>,
    /// The condition under which the current block runs.
    taken: ValueId,
    /// For the two sides of a branch, the condition under which either is taken.
    forks: HashMap<(ValueId, ValueId), ValueId>,
    intervals: HashMap<ValueId, intervals::Interval>,
    /// Always true, but it depends on all that can be undefined behaviour.
    kept: ValueId,
    unfinished: ValueId,
    branches: Vec<ValueId>,
    assumptions: Vec<ValueId>,
    memory: memory::Memory,
    objects: Vec<memory::Object>,
    /// The first has no object.
    provenances: Vec<memory::Provenance>,
    globals: HashMap<Name, scalars::Scalar>,
    inlined: BTreeSet<usize>,
}

impl<'a> Module<'a> {
    /// Finds the parts of `text`, which was lexed whole.
    pub fn new(text: &'a str, lexed: &'a Lexed<'a>, options: Options) -> Parsed<Self> {
        let tokens = &lexed.tokens[..];
        let (starts, tables) = module::outline(tokens)?;
        let name = |mut cursor: Cursor<'a>| {
            while !matches!(cursor.peek().kind, Kind::Global | Kind::End) {
                cursor.take();
            }
            cursor.expect_kind(Kind::Global, "a function name such as `@f`")
        };
        let (mut definitions, mut positions) = (Vec::new(), HashMap::new());
        for start in starts {
            let token = name(start)?;
            if positions.insert(token.name()?.to_text(), definitions.len()).is_some() {
                return Err(token.fault(format!("`{}` is defined twice", token.text)));
            }
            definitions.push((token.name()?.to_text(), start));
        }
        let (mut declared, mut globals) = (HashMap::new(), HashMap::new());
        let (mut layout, mut has_triple) = (None, false);
        for (at, next) in tokens.windows(3).enumerate() {
            let after = |skipped: usize| Cursor::new(&tokens[at + skipped..]);
            match (next[0].text, next[1].text) {
                ("declare", _) => _ = declared.insert(name(after(1))?.name()?.to_text(), after(1)),
                ("datalayout", "=") => layout = Some(next[2].text),
                ("triple", "=") => has_triple = true,
                (_, "=") if next[0].kind == Kind::Global => {
                    _ = globals.insert(next[0].name()?, after(2))
                }
                _ => {}
            }
        }
        Ok(Self {
            text,
            lexed,
            options,
            tables,
            layout: types::Layout::new(layout),
            has_triple,
            definitions,
            positions,
            declared,
            globals,
            named_types: RefCell::default(),
            flows: RefCell::default(),
            kept_text: OnceCell::new(),
        })
    }

    /// The names of the definitions, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.iter().map(|(name, _)| name.as_str())
    }

    /// The position of a definition.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// The text of a definition.
    pub fn definition(&self, position: usize) -> &'a str {
        let tokens = &self.lexed.tokens[self.tokens_of(position)];
        &self.text[tokens[0].start..tokens[tokens.len() - 1].span().end]
    }

    /// The function at this position. It keeps its text if the program would print as less.
    pub fn function(&'a self, position: usize) -> Parsed<Program> {
        let start = self.definitions[position].1;
        match body::function(start, &self.tables) {
            Ok((_, mut program)) => {
                let is_lost =
                    |it: &Token| it.kind == Kind::Hash || attributes::affects_passing(it.text);
                if self.has_triple
                    || self.layout.is_stated
                    || self.lexed.tokens[self.tokens_of(position)].iter().any(is_lost)
                {
                    let header = self.header(start).ok();
                    program.written =
                        header.map(|header| Arc::new(self.written(position, &header)));
                }
                Ok(program)
            }
            Err(fault) if fault.message.contains("is outside the subset") => self.flatten(position),
            Err(mistake) => Err(mistake),
        }
    }

    fn flatten(&'a self, position: usize) -> Parsed<Program> {
        let (name, start) = &self.definitions[position];
        let (header, mut builder) = (self.header(*start)?, Builder::new(name));
        let [no, yes] = [0, 1].map(|bit| builder.literal(Value::from_u64(Width::BOOL, bit)));
        let mut work = Flattener {
            module: self,
            builder,
            at: header.name,
            steps: 0,
            nesting: 0,
            frames: Vec::new(),
            taken: yes,
            forks: HashMap::new(),
            intervals: HashMap::new(),
            kept: yes,
            unfinished: no,
            branches: Vec::new(),
            assumptions: Vec::new(),
            memory: Rc::default(),
            objects: Vec::new(),
            provenances: vec![memory::Provenance::default()],
            globals: HashMap::new(),
            inlined: BTreeSet::new(),
        };
        let results = work.enter(&header)?;
        let whole = work.builder.finish(&results).map_err(|error| header.name.fault(error))?;
        let (mut program, copies) = whole.without_dead_values(&[work.unfinished]);
        let copied =
            |values: Vec<ValueId>| values.iter().filter_map(|it| copies[it.index()]).collect();
        program.written = Some(Arc::new(Written {
            is_flattened: true,
            assumes_layout: !work.objects.is_empty() && !self.layout.is_stated,
            callees: work.inlined.iter().map(|at| self.definitions[*at].0.clone()).collect(),
            unfinished: copies[work.unfinished.index()].filter(|_| work.unfinished != no),
            branches: copied(work.branches),
            assumptions: copied(work.assumptions),
            ..self.written(position, &header)
        }));
        Ok(program)
    }

    fn flow(&self, header: &header::Header<'a>) -> Parsed<Rc<flow::Flow<'a>>> {
        let mut flows = self.flows.borrow_mut();
        Ok(match flows.entry(header.name.start) {
            std::collections::hash_map::Entry::Occupied(known) => known.get().clone(),
            place => place.or_insert(Rc::new(flow::Flow::read(header)?)).clone(),
        })
    }

    fn written(&self, position: usize, header: &header::Header) -> Written {
        Written {
            module: self.kept_text.get_or_init(|| Arc::new(self.split_text())).clone(),
            position,
            is_flattened: false,
            loop_bound: self.options.loop_bound,
            call: entry::call(header),
            assumes_layout: false,
            callees: Vec::new(),
            unfinished: None,
            branches: Vec::new(),
            assumptions: Vec::new(),
        }
    }

    /// From `define` to the closing brace.
    fn tokens_of(&self, position: usize) -> std::ops::Range<usize> {
        let (start, mut end) = (self.definitions[position].1, self.definitions[position].1);
        module::skip_definition(&mut end);
        let index =
            |it: Cursor| self.lexed.tokens.partition_point(|token| token.start < it.peek().start);
        index(start) - 1..index(end)
    }

    fn split_text(&self) -> ModuleText {
        const DROPPABLE: [&str; 5] =
            ["private", "internal", "linkonce", "linkonce_odr", "available_externally"];
        let mut text = self.text.to_owned();
        for comment in &self.lexed.comments {
            text.replace_range(comment.span(), &" ".repeat(comment.text.len()));
        }
        let names = |tokens: &[Token]| {
            let globals = tokens.iter().filter(|it| it.kind == Kind::Global);
            Vec::from_iter(globals.filter_map(|it| self.position(&it.name().ok()?.to_text())))
        };
        let span = |tokens: &[Token]| Some(tokens.first()?.start..tokens.last()?.span().end);
        let mut split =
            ModuleText { text, shared: Vec::new(), definitions: Vec::new(), always: Vec::new() };
        let (tokens, mut end) = (&self.lexed.tokens, 0);
        for position in 0..=self.definitions.len() {
            let is_last = position == self.definitions.len();
            let own = if is_last { tokens.len()..tokens.len() } else { self.tokens_of(position) };
            split.shared.extend(span(&tokens[end..own.start]).map(|range| (position, range)));
            split.always.extend(names(&tokens[end..own.start]));
            end = own.end;
            let own = &tokens[own];
            let linkage = own
                .get(1..3)
                .filter(|it| DROPPABLE.contains(&it[0].text))
                .map(|it| it[0].start..it[1].start);
            split.definitions.extend(span(own).map(|range| DefinitionText {
                range,
                linkage,
                names: names(own),
            }));
        }
        split
    }
}
