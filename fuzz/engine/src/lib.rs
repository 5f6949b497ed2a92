//! Generates wide-integer programs and checks any implementation against the Limbwise interpreter.
//!
//! Implement [`Subject`] for what you want to test, and hand it to a [`Campaign`]. This one keeps
//! only the low 32 bits of each result:
//!
//! ```
//! use limbwise_fuzz::{Answer, Campaign, Generator, Identity, Interpreter, Job, Kind, Source};
//! use limbwise_fuzz::{Subject, SubjectError, Verdict, replay};
//! use limbwise_interp::{Batch, Value};
//!
//! struct LosesHighLimb;
//!
//! impl Subject for LosesHighLimb {
//!     fn identity(&self) -> Identity {
//!         Identity::new("example", "loses the high limb", "1.0")
//!     }
//!
//!     fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
//!         let Answer::Results(right) = Interpreter.run(job)? else { unreachable!() };
//!         let low_limb = |v: &Value| Value::from_u64(v.width(), v.words()[0] & 0xffff_ffff);
//!         let mut results = Batch::new(job.program.result_widths());
//!         for row in 0..job.inputs.rows() {
//!             let row: Vec<_> = right.values().row(row).iter().map(low_limb).collect();
//!             results.push(&row).unwrap();
//!         }
//!         Ok(Answer::Results(results.into()))
//!     }
//! }
//!
//! let generator = Generator::new(&"32,64".parse()?, &"add,mul,zext".parse()?)?;
//! let summary = Campaign::new(Source::Generated(generator))
//!     .subject(LosesHighLimb.identity(), || Ok(Box::new(LosesHighLimb)))
//!     .seed(1)
//!     .programs(20)
//!     .run(|progress| eprintln!("{} results", progress.totals.results))?;
//!
//! let finding = &summary.findings[0];
//! assert_eq!(finding.kind, Kind::Mismatch);
//! println!("{}\n{}", finding.symptom, finding.case);
//!
//! let verdicts = replay(&finding.case, &mut LosesHighLimb, &finding.variant)?;
//! assert!(matches!(verdicts[0], Verdict::Failed(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To drive the parts yourself, use [`Generator::program`] and [`generate_inputs`].

mod axes;
mod campaign;
mod compare;
mod cost;
mod finding;
mod fuzz_case;
mod generate;
mod interpreter;
mod merge;
mod operands;
mod reduce;
mod refine;
mod replay;
mod results;
mod subject;
mod trial;
mod tuning;
mod variant;

/// The version of the crate whose types [`Subject`], [`Generator`] and [`FuzzCase`] use.
pub use arbitrary;
pub use axes::{Axes, Axis};
#[doc(hidden)]
pub use campaign::Factory;
pub use campaign::{
    Campaign, CampaignError, Cell, Counts, Progress, Source, SubjectSummary, Summary, Sweep,
};
pub use compare::Output;
#[doc(hidden)]
pub use compare::{Observed, Undefined, allows, is_wrong};
#[doc(hidden)]
pub use finding::group::Cause;
pub use finding::group::Group;
pub use finding::known::{Known, KnownError, Replayed, Retest};
#[doc(hidden)]
pub use finding::report::fenced;
pub use finding::signature::signature;
#[doc(hidden)]
pub use finding::triage::wrong_row;
pub use finding::triage::{Checked, Triage, TriageError};
pub use finding::{Finding, Layer, Symptom, WrongRow};
pub use fuzz_case::FuzzCase;
pub use generate::{Generator, Ops, RestrictionError, Widths};
pub use interpreter::Interpreter;
pub use operands::generate_inputs;
#[doc(hidden)]
pub use refine::Executions;
pub use refine::{Counterexample, Refinement, check_refinement, check_refinement_with_poison};
#[doc(hidden)]
pub use replay::UNFINISHED;
pub use replay::{Failure, Verdict, replay};
pub use results::Results;
pub use subject::{
    Answer, Attachment, Blame, Description, Identity, Job, Kind, Subject, SubjectError,
};
#[doc(hidden)]
pub use subject::{FORM, TIME_IS_UP};
pub use variant::{Variant, VariantError};

/// A panic reaches the caller by another way, so poison need not spread it.
#[doc(hidden)]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
