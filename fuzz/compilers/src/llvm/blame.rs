//! What a report on LLVM says: the evidence, the cause, and a test in LLVM's own form.

use limbwise_fuzz::{
    Answer, Attachment, Blame, Job, Kind, Layer, Subject, SubjectError, fenced, is_wrong, wrong_row,
};

use super::batch::Prepared;
use super::tool::{functions, is_users_text, option};
use super::{Llvm, LlvmTool, cause, discover, is_hang, process, target};

impl Llvm {
    pub(super) fn blame(&self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        let prepared = self.prepare(job, 0).map_err(SubjectError::Unusable)?;
        self.check(&prepared.variant)?;
        let evidence = vec![
            format!(
                "The command, in the finding's folder: `{}`",
                self.invocation(&[&prepared]).spelled()
            ),
            "The same command handles a function that only returns its argument.".to_owned(),
        ];
        let mut blame = Blame::new(Layer::Compiler, evidence);
        if matches!(answer, Answer::Failed(Kind::Rejected, message) if process::blames_module(message))
        {
            blame
                .evidence
                .push("It takes the module for invalid, which may be Limbwise's fault.".to_owned());
            return Ok(Blame::new(Layer::Unknown, blame.evidence));
        }
        if !is_hang(answer)
            && let Ok(output) = self.output(&[&prepared])?
        {
            blame.evidence.extend(self.tool.evidence(prepared.job(), &output));
        }
        let has_run =
            !matches!(answer, Answer::Failed(_, message) if !message.starts_with(target::COMPILED));
        if let Some(doubt) = self.tool.doubt(prepared.job()).filter(|_| has_run) {
            blame.layer = Layer::Unknown;
            blame.evidence.push(doubt);
        }
        blame.evidence.extend(self.on_other_releases(job)?);

        let is_text = prepared.program.is_flattened() && is_users_text(&prepared.program);
        let smaller = if is_text && !is_hang(answer) { self.shrink(job, answer)? } else { None };
        let smaller = smaller.as_ref().and_then(|(program, inputs)| {
            self.prepare(Job::new(program, inputs, job.variant), 0).ok()
        });
        let (smallest, answer) = match &smaller {
            Some(smaller) => (smaller, &self.answer(smaller)?),
            None => (&prepared, answer),
        };
        self.add_cause(&mut blame, smallest, answer)?;
        let (test, symptom) = self.lit_test(smallest, answer);
        blame.report = format!("{}\n\n{}", fenced("llvm", &test), fenced("text", &symptom));
        blame.attachments =
            [self.attachments(job), vec![Attachment::new("llvm/test.ll", test)]].concat();
        Ok(blame)
    }

    fn add_cause(
        &self,
        blame: &mut Blame,
        job: &Prepared<'_>,
        answer: &Answer,
    ) -> Result<(), SubjectError> {
        if self.tool.can_stop_early() && matches!(answer, Answer::Results(_)) {
            let (sentence, cause) = self.culprit(job)?.unzip();
            blame.evidence.extend(sentence);
            blame.cause = cause;
            return Ok(());
        }
        let is_crash = matches!(answer, Answer::Failed(Kind::Crash, _));
        let stderr = if is_crash {
            self.invocation(&[job]).end(&self.patience)?.stderr
        } else {
            String::new()
        };
        blame.cause = Some(cause::of_failure(
            &self.name,
            &functions(&[job.job()]),
            &self.unusual_choices(&job.variant),
            answer,
            &stderr,
        ));
        Ok(())
    }

    /// A sentence on each other release that is installed, which tells a regression from an old bug.
    fn on_other_releases(&self, job: Job<'_>) -> Result<Vec<String>, SubjectError> {
        let mut sentences = Vec::new();
        let program = self.kind.names().1;
        let others = discover::suffixed(program, None)
            .filter_map(|path| Some(std::fs::canonicalize(path).ok()?.parent()?.to_owned()));
        for folder in others.filter(|folder| {
            std::fs::canonicalize(&self.installed.path).is_ok_and(|own| !own.starts_with(folder))
        }) {
            let architecture = self.name.split_once(':').map_or("", |it| it.1);
            let found = Self::find_for(
                self.kind,
                architecture,
                Some(&folder),
                self.arguments.clone(),
                self.patience.clone(),
            );
            let (version, answer) = match found
                .and_then(|mut other| Ok((other.installed.version.clone(), other.run(job)?)))
            {
                Err(SubjectError::Unusable(_)) | Ok((_, Answer::Skipped(_))) => continue,
                ran => ran?,
            };
            let is_right = matches!(&answer, Answer::Results(results) if !is_wrong(job, results));
            sentences.push(format!(
                "With LLVM {version} it {}.",
                if is_right { "passes" } else { "fails too" }
            ));
        }
        Ok(sentences)
    }

    /// The function with a `RUN` line, and what happens to it.
    fn lit_test(&self, job: &Prepared<'_>, answer: &Answer) -> (String, String) {
        let symptom = match answer {
            Answer::Results(results) => wrong_row(job.job(), results),
            Answer::Failed(_, message) => message.clone(),
            _ => String::new(),
        };
        let arguments =
            job.arguments.iter().filter(|it| !matches!(option(it), Some("o" | "filetype")));
        let mut words = Vec::from_iter(arguments.map(|it| {
            if it.contains(['<', ' ', '(', ';']) { format!("'{it}'") } else { it.clone() }
        }));
        if self.kind == LlvmTool::Jit {
            words.extend((job.variant.get("codegen") == Some("optnone")).then(|| "-O0".to_owned()));
            words.push(format!("-mtriple={}", std::env::consts::ARCH));
        }
        let (tool, name) = (
            if self.kind == LlvmTool::Opt { "opt" } else { "llc" },
            job.program.name().escape_debug(),
        );
        let header = format!(
            "; RUN: {tool} < %s {} | FileCheck %s\n; CHECK: {name}\n",
            words.join(" ").replace(char::is_control, " ")
        );
        (format!("{header}\n{}", functions(&[job.job()]).replace("\n\n\n", "\n\n")), symptom)
    }
}
