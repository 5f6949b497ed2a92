//! Names the pass that first makes a function wrong, by stopping `opt` early.

use limbwise_fuzz::{Answer, SubjectError, is_wrong};

use super::Llvm;
use super::batch::Prepared;
use super::process::Invocation;

impl Llvm {
    /// A sentence on the pass, for a job whose results are wrong. `None` if they are wrong before any
    /// pass has run, or if the tool does not list its passes.
    pub(super) fn culprit(&self, job: &Prepared<'_>) -> Result<Option<String>, SubjectError> {
        let (_, passes) = self.stopped_after(job, i32::MAX as usize)?;
        if passes.is_empty() || self.stopped_after(job, 0)?.0 {
            return Ok(None);
        }
        let (mut right, mut wrong) = (0, passes.len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            *if self.stopped_after(job, middle)?.0 { &mut wrong } else { &mut right } = middle;
        }
        let pass = &passes[wrong - 1];
        Ok(Some(format!(
            "It goes wrong in `{pass}`: with `-opt-bisect-limit={wrong}`, and not with {right}."
        )))
    }

    /// Whether the results are wrong after this many passes, and the names of those that ran.
    fn stopped_after(
        &self,
        job: &Prepared<'_>,
        limit: usize,
    ) -> Result<(bool, Vec<String>), SubjectError> {
        let arguments = [&job.arguments[..], &[format!("-opt-bisect-limit={limit}")]].concat();
        let invocation = Invocation { arguments: &arguments, ..self.invocation(&[job]) };
        let ended = invocation.end(&self.patience)?;
        let answers = self.tool.answers(&[job.job()], &ended.stdout).unwrap_or_default();
        let is_wrong =
            matches!(&answers[..], [Answer::Results(results)] if is_wrong(job.job(), results));
        let name = |line: &str| {
            let (_, rest) = line.strip_prefix("BISECT: running pass (")?.split_once(") ")?;
            Some(rest.split(" on ").next()?.to_owned())
        };
        Ok((is_wrong, ended.stderr.lines().filter_map(name).collect()))
    }
}
