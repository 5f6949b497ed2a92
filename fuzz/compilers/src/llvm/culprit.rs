//! Names the pass that first makes a function wrong, by stopping `opt` early.

use limbwise_fuzz::{Answer, Cause, SubjectError, is_wrong};

use super::batch::Prepared;
use super::process::Invocation;
use super::{Llvm, cause};

impl Llvm {
    /// A sentence on the pass, and its rewrite, for a job whose results are wrong. `None` if they are wrong before any
    /// pass has run, or if the tool does not list its passes.
    pub(super) fn culprit(
        &self,
        job: &Prepared<'_>,
    ) -> Result<Option<(String, Cause)>, SubjectError> {
        // To older releases, the greatest number means that no pass is to be listed.
        let (_, passes, _) = self.stopped_after(job, i32::MAX as usize - 1)?;
        if passes.is_empty() || self.stopped_after(job, 0)?.0 {
            return Ok(None);
        }
        let (mut right, mut wrong) = (0, passes.len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            *if self.stopped_after(job, middle)?.0 { &mut wrong } else { &mut right } = middle;
        }
        let pass = &passes[wrong - 1];
        let cause = cause::of_rewrite(
            pass,
            &self.stopped_after(job, right)?.2,
            &self.stopped_after(job, wrong)?.2,
        );
        Ok(Some((
            format!(
                "It goes wrong in `{pass}`: with `-opt-bisect-limit={wrong}`, and not with {right}."
            ),
            cause,
        )))
    }

    /// Whether the results are wrong after this many passes, the names of those that ran, and the output.
    fn stopped_after(
        &self,
        job: &Prepared<'_>,
        limit: usize,
    ) -> Result<(bool, Vec<String>, String), SubjectError> {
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
        Ok((
            is_wrong,
            ended.stderr.lines().filter_map(name).collect(),
            String::from_utf8_lossy(&ended.stdout).into_owned(),
        ))
    }
}
