//! A job that owns its parts, and prints as a case.

use arbitrary::Unstructured;
use limbwise_fuzz::{Checked, FuzzCase, Job, Subject, Triage, Variant};
use limbwise_interp::{Batch, Program};

pub(crate) struct Trial {
    pub program: Program,
    pub inputs: Batch,
    pub variant: Variant,
}

impl Trial {
    /// The case, run in the way that the subject picks.
    pub fn of_case(case: FuzzCase, subject: &dyn Subject) -> Self {
        let variant = subject.pick_variant(&case.program, &mut case.choices());
        Self { program: case.program, inputs: case.inputs, variant }
    }

    pub fn new(program: Program, inputs: Batch, subject: &dyn Subject, choices: &[u8]) -> Self {
        let variant = subject.pick_variant(&program, &mut Unstructured::new(choices));
        Self { program, inputs, variant }
    }

    pub fn job(&self) -> Job<'_> {
        Job::new(&self.program, &self.inputs, &self.variant)
    }

    /// Whether a result was compared and was right. Panics on a failure that is not known.
    pub fn check(&self, triage: &Triage, subject: &mut dyn Subject) -> bool {
        match triage.check(subject, self.job()) {
            Ok(Checked::Agreed { results, .. }) => results > 0,
            Ok(Checked::Found(finding)) if !finding.known => {
                let (kind, detail) = (finding.kind, finding.symptom.detail());
                panic!("{kind}, reduced to:\n\n{}\n{detail}", finding.case)
            }
            Ok(_) => false,
            Err(error) => panic!("the job could not be checked: {error}"),
        }
    }
}

printed_as!(Trial, |it| it.job().to_case());
