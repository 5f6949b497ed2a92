//! Follows a planted fault through a whole campaign, to its finding.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use limbwise_fuzz::{Answer, Campaign, Finding, Generator, Identity, Job, Kind, Source, Subject};
use limbwise_fuzz::{SubjectError, Summary, Variant, Verdict, replay};
use limbwise_interp::{Definition, Op, Program, ValueId};

use super::Fault;
use crate::{Kernel, Simulator};

const PROGRAMS: u64 = 60;

/// The simulator with one fault.
#[derive(Clone, Copy)]
struct Faulty {
    fault: Fault,
    /// Whether a shader with this program has the fault.
    affects: fn(&Program) -> bool,
}

impl Subject for Faulty {
    fn identity(&self) -> Identity {
        Identity::new("sim", self.fault.name, "")
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let right = Kernel::of_job(job).ok().filter(|_| (self.affects)(job.program));
        match right.and_then(|right| self.fault.plant(job, &right)) {
            Some(faulty) => Ok(faulty.answer(job)),
            None => Simulator::default().run(job),
        }
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        Simulator::default().pick_variant(program, choices)
    }

    fn unusual_choices(&self, variant: &Variant) -> Variant {
        Simulator::default().unusual_choices(variant)
    }
}

impl Faulty {
    fn campaign(self, ops: &str) -> Summary {
        let generator = Generator::new(&"64".parse().unwrap(), &ops.parse().unwrap()).unwrap();
        let campaign = Campaign::new(Source::Generated(generator)).programs(PROGRAMS);
        campaign.subject(self.identity(), move || Ok(Box::new(self))).run(|_| {}).unwrap()
    }

    /// The finding's case fails with the fault and passes without it.
    fn assert_reproduces(mut self, finding: &Finding) {
        assert_eq!(finding.kind, Kind::Mismatch, "{}", finding.case);
        let fails = |subject: &mut dyn Subject| {
            let verdicts = replay(&finding.case, subject, &finding.variant).unwrap();
            verdicts.iter().any(|verdict| matches!(verdict, Verdict::Failed(_)))
        };
        assert!(fails(&mut self) && !fails(&mut Simulator::default()), "{}", finding.case);
    }
}

fn ops(finding: &Finding) -> Vec<Op> {
    let instructions = finding.case.programs()[0].instructions();
    let mut ops: Vec<_> = instructions.iter().map(|instruction| instruction.op()).collect();
    ops.sort();
    ops
}

#[test]
fn a_wrong_lowering_is_reported_and_the_campaign_goes_on() {
    let fault = Fault::named("ones of a word counted in five bits");
    let subject = Faulty { fault, affects: |_| true };
    let summary = subject.campaign("ctpop,add,xor");
    assert_eq!(summary.totals.programs, PROGRAMS);
    assert!(summary.totals.failures > 1 && !summary.interrupted, "{:?}", summary.totals);
    assert!(summary.findings.iter().any(|finding| ops(finding) == [Op::Ctpop]));
    summary.findings.iter().for_each(|finding| subject.assert_reproduces(finding));
}

#[test]
fn a_fault_that_needs_two_programs_in_one_shader_is_reduced_to_those_two() {
    let fault = Fault::named("ones of a word counted in five bits");
    let subject = Faulty { fault, affects: counts_beside_a_reversal };
    let summary = subject.campaign("ctpop,bitreverse");
    assert!(!summary.findings.is_empty());
    for finding in &summary.findings {
        subject.assert_reproduces(finding);
        assert_eq!(ops(finding), [Op::Bitreverse, Op::Ctpop], "{}", finding.case);
        assert_eq!(finding.case.programs()[0].results().len(), 2, "{}", finding.case);
    }
}

/// Whether one result needs a `ctpop`, and another that shares no value with it a `bitreverse`.
fn counts_beside_a_reversal(program: &Program) -> bool {
    let needing = |op: Op| {
        let is_op = move |value: &ValueId| match *program.definition(*value) {
            Definition::Result { instruction, .. } => {
                program.instructions()[instruction].op() == op
            }
            _ => false,
        };
        let cones = program.results().iter().map(|result| dependencies(program, *result));
        cones.filter(move |dependencies| dependencies.iter().any(is_op))
    };
    needing(Op::Ctpop).any(|counts| needing(Op::Bitreverse).any(|other| counts.is_disjoint(&other)))
}

/// A value and all that it is computed from.
fn dependencies(program: &Program, root: ValueId) -> BTreeSet<ValueId> {
    let mut dependencies = BTreeSet::from([root]);
    for instruction in program.instructions().iter().rev() {
        if instruction.results().iter().any(|result| dependencies.contains(result)) {
            dependencies.extend(instruction.operands());
        }
    }
    dependencies
}
