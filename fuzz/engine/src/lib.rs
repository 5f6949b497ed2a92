//! Generates wide-integer programs and checks any implementation against the Limbwise interpreter.

mod subject;
mod variant;

pub use subject::{Answer, Attachment, Identity, Job, Kind, Results, Subject, SubjectError};
pub use variant::{Variant, VariantError};
