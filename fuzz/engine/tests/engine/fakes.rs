//! Small subjects with known behaviour.

use std::sync::Arc;

use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Attachment, Campaign, Description, Generator, Identity, Interpreter, Job, Results,
    Source, Subject, SubjectError, Summary, Variant,
};
use limbwise_interp::{Batch, Case, Program, Value};

type Reply = Result<Answer, SubjectError>;

#[derive(Clone)]
pub struct Fake {
    behave: Arc<dyn Fn(Job<'_>) -> Reply + Send + Sync>,
    pub attachment_paths: Vec<&'static str>,
    pub is_code_generator: bool,
}

impl Fake {
    pub fn new(behave: impl Fn(Job<'_>) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            behave: Arc::new(behave),
            attachment_paths: vec!["shader/main.txt"],
            is_code_generator: false,
        }
    }

    /// It also holds the engine to its side of the bargain.
    pub fn right() -> Self {
        Self::new(|job| Ok(Answer::Results(right_results(job))))
    }

    /// Right, but for an `i64` result of 2^32, whose carry it loses.
    pub fn drops_a_carry() -> Self {
        Self::new(|job| {
            let drop_carry = |value: Value| {
                let hit = value.width().bits() == 64 && value.to_u64() == Some(1 << 32);
                if hit { Value::zero(value.width()) } else { value }
            };
            let (right, mut wrong) = (right_results(job), Batch::new(job.program.result_widths()));
            for row in 0..job.inputs.rows() {
                let row: Vec<_> = right.values().row(row).into_iter().map(drop_carry).collect();
                wrong.push(&row).unwrap();
            }
            Ok(Answer::Results(wrong.into()))
        })
    }

    /// Flips the low bit of result 0 in the rows where `is_wrong` holds.
    pub fn wrong_if(is_wrong: impl Fn(Job<'_>, usize) -> bool + Send + Sync + 'static) -> Self {
        Self::new(move |job| {
            let (right, mut given) = (right_results(job), Batch::new(job.program.result_widths()));
            for row in 0..job.inputs.rows() {
                let mut values = right.values().row(row);
                let mut words = values[0].words().to_vec();
                words[0] ^= u64::from(is_wrong(job, row));
                values[0] = Value::from_words(values[0].width(), &words);
                given.push(&values).unwrap();
            }
            Ok(Answer::Results(given.into()))
        })
    }

    pub fn always(reply: Reply) -> Self {
        Self::new(move |_| reply.clone())
    }
}

impl Subject for Fake {
    fn identity(&self) -> Identity {
        Identity::new("fake", "Fake adapter", "1.0")
    }

    fn description(&self) -> Description {
        let mut description = Description::default();
        description.takes_text = self.is_code_generator;
        description
    }

    fn run(&mut self, job: Job<'_>) -> Reply {
        (self.behave)(job)
    }

    fn pick_variant(&self, _: &Program, choices: &mut Unstructured<'_>) -> Variant {
        format!("flavour={}", choices.arbitrary::<u8>().unwrap()).parse().unwrap()
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let attach =
            |path: &&str| Attachment::new(*path, format!("attached {}", job.variant).into_bytes());
        self.attachment_paths.iter().map(attach).collect()
    }
}

pub fn right_results(job: Job<'_>) -> Results {
    let outcomes = job.program.eval_batch(job.inputs).unwrap();
    assert!(outcomes.rows() > 0 && !(0..outcomes.rows()).any(|row| outcomes.is_ub(row)));
    match Interpreter.run(job) {
        Ok(Answer::Results(results)) => results,
        other => panic!("the interpreter answered {other:?}"),
    }
}

pub const ADD: &str = "define i64 @add(i64 %a, i64 %b) {\n %r = add i64 %a, %b\n ret i64 %r\n}\n";

pub fn generated() -> Source {
    Source::Generated(Generator::default())
}

pub fn given(text: &str) -> Source {
    Source::Programs(Case::parse(text).unwrap().programs().to_vec())
}

pub fn campaign(source: Source, fakes: impl IntoIterator<Item = Fake>) -> Campaign {
    fakes.into_iter().fold(Campaign::new(source), |campaign, fake| {
        campaign.subject(Identity::default(), move || Ok(Box::new(fake.clone())))
    })
}

pub fn run(campaign: Campaign) -> Summary {
    campaign.run(|_| ()).unwrap()
}
