//! A machine with one card, whose faults a test can change while an agent runs.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, thread};

use limbwise_agent::{Agent, Client, Delivery, Device, Rounds, Spool};
use limbwise_fuzz::{
    Answer, Blame, Campaign, Generator, Identity, Interpreter, Job, Layer, Source, Subject,
    SubjectError, Summary, Variant,
};
use limbwise_interp::{Batch, Op, Program, Value};

use crate::mock::{Mock, TOKEN};

type Hook = Box<dyn FnMut(&mut Card, Job<'_>) + Send>;

#[derive(Default)]
pub struct Card {
    pub identity: Identity,
    /// Whether the low bit is wrong in every result of a program that multiplies.
    pub buggy: bool,
    pub sick: bool,
    pub absent: bool,
    pub interrupted: bool,
    pub jobs: u64,
    pub explained: u64,
    /// Called before each job.
    pub hook: Option<Hook>,
}

#[derive(Clone)]
pub struct Machine {
    card: Arc<Mutex<Card>>,
    folder: Arc<tempfile::TempDir>,
    pub stop: Arc<AtomicBool>,
}

/// The card with the driver that it had when it was listed or opened.
struct Seen(Machine, Identity);

impl Machine {
    pub fn new() -> Self {
        let card = Card { identity: Identity::new("fake", "Card", "1.0"), ..Card::default() };
        let folder = tempfile::tempdir().unwrap().into();
        Self { card: Arc::new(card.into()), folder, stop: Arc::default() }
    }

    pub fn buggy() -> Self {
        let machine = Self::new();
        machine.card().buggy = true;
        machine
    }

    pub fn card(&self) -> MutexGuard<'_, Card> {
        self.card.lock().unwrap()
    }

    pub fn before_each_job(&self, hook: impl FnMut(&mut Card, Job<'_>) + Send + 'static) {
        self.card().hook = Some(Box::new(hook));
    }

    pub fn spool(&self) -> PathBuf {
        self.folder.path().join("spool")
    }

    pub fn files(&self, shelf: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.spool().join(shelf)).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    pub fn agent(&self, server: &Mock) -> Agent {
        self.agent_with(Client::new(&server.url, TOKEN, None).unwrap(), u64::MAX)
    }

    pub fn agent_with(&self, client: Client, spool_limit: u64) -> Agent {
        let machine = self.clone();
        let list = move || {
            let device: Arc<dyn Device> = Arc::new(machine.seen());
            if machine.card().absent { Vec::new() } else { vec![device] }
        };
        self.stop.store(false, Ordering::Relaxed);
        let spool = Spool::open(self.spool(), spool_limit).unwrap();
        Agent::new(client, spool, list).stop(Arc::clone(&self.stop))
    }

    fn seen(&self) -> Seen {
        Seen(self.clone(), self.card().identity.clone())
    }

    /// A short campaign, as `fuzz` would run it.
    pub fn fuzz(&self) -> Summary {
        self.fuzz_on(Source::Generated(generator()), 10)
    }

    pub fn fuzz_on(&self, source: Source, programs: u64) -> Summary {
        let (machine, identity) = (self.clone(), self.seen().1);
        let campaign = Campaign::new(source).subject(identity, move || machine.seen().open());
        campaign.programs(programs).run(|_| {}).unwrap()
    }

    /// Runs the agent's loop for as long as `meanwhile` takes.
    pub fn run(&self, mut agent: Agent, meanwhile: impl FnOnce()) -> Delivery {
        let mut rounds = Rounds::default();
        (rounds.generator, rounds.length) = (generator(), Duration::from_millis(20));
        let running = thread::spawn(move || agent.run(&rounds).unwrap());
        meanwhile();
        self.stop.store(true, Ordering::Relaxed);
        running.join().unwrap()
    }
}

fn generator() -> Generator {
    Generator::new(&"32".parse().unwrap(), &"add,mul".parse().unwrap()).unwrap()
}

impl Device for Seen {
    fn identity(&self) -> Identity {
        self.1.clone()
    }

    fn open(&self) -> Result<Box<dyn Subject>, SubjectError> {
        Ok(Box::new(self.0.seen()))
    }

    fn check(&self) -> Result<(), SubjectError> {
        if self.0.card().sick { Err(SubjectError::Unusable("overheated".into())) } else { Ok(()) }
    }

    fn shader_hash(&self, program: &Program, _: &Variant) -> String {
        shader_hash(program)
    }
}

impl Subject for Seen {
    fn identity(&self) -> Identity {
        self.1.clone()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let mut card = self.0.card();
        card.jobs += 1;
        if let Some(mut hook) = card.hook.take() {
            hook(&mut card, job);
            card.hook = Some(hook);
        }
        if card.interrupted {
            return Err(SubjectError::Interrupted);
        }
        if job.variant.get("limb") == Some("u64") {
            return Ok(Answer::Skipped("no 64-bit integers".into()));
        }
        let wrong = card.buggy && job.program.instructions().iter().any(|it| it.op() == Op::Mul);
        drop(card);
        let Answer::Results(right) = Interpreter.run(job)? else { unreachable!() };
        let spoil = |it: &Value| Value::from_u64(it.width(), it.words()[0] ^ u64::from(wrong));
        let mut results = Batch::new(job.program.result_widths());
        for row in 0..job.inputs.rows() {
            results.push(&Vec::from_iter(right.values().row(row).iter().map(spoil))).unwrap();
        }
        Ok(Answer::Results(results.into()))
    }

    fn explain(&mut self, _: Job<'_>, _: &Answer) -> Result<Blame, SubjectError> {
        self.0.card().explained += 1;
        Ok(Blame::new(Layer::Driver, vec!["\u{e9}".repeat(10_000)]))
    }
}

/// Like a real shader, it has the program's names in it.
pub fn shader_hash(program: &Program) -> String {
    format!("{:?}", program.value_name(program.results()[0]))
}

/// Reports one campaign, without a second try.
pub fn upload(agent: &mut Agent, summary: &Summary) -> Delivery {
    agent.submit(summary).unwrap();
    agent.flush(Duration::ZERO).unwrap()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let happened = (0..12_000).any(|_| {
        thread::sleep(Duration::from_millis(5));
        holds()
    });
    assert!(happened, "it did not happen in a minute");
}
