//! LLVM's tools as subjects: scripts that stand in for `opt`, and the real ones.
#![cfg(unix)]

use std::fs;
use std::num::NonZero;
use std::process::Command;
use std::time::Duration;

use limbwise_compilers::{Llvm, LlvmTool, Patience};
use limbwise_fuzz::{
    Answer, Campaign, Checked, Finding, Job, Kind, Layer, Source, Subject, SubjectError, Triage,
    Variant, generate_inputs,
};
use limbwise_interp::{Batch, Program};
use tempfile::TempDir;

/// A folder with an `opt` that runs a script on `$module`, and notes each of its runs.
struct Fake(TempDir);

impl Fake {
    fn new(script: &str) -> Self {
        let fake = Self(tempfile::tempdir().unwrap());
        fake.add("opt", "22.1.0", script);
        fake
    }

    fn add(&self, name: &str, version: &str, script: &str) {
        let text = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 'LLVM version {version}'\n\
             for module; do :; done\necho \"$*\" >> \"${{0%/*}}/runs\"\n{script}\n"
        );
        // A file that this process has open for writing while another test forks cannot be run.
        let write = "printf %s \"$1\" > \"$0\" && chmod +x \"$0\"";
        let mut shell = Command::new("sh");
        assert!(
            shell
                .args(["-c", write])
                .arg(self.0.path().join(name))
                .arg(text)
                .status()
                .unwrap()
                .success()
        );
    }

    fn find(&self, arguments: &[&str], patience: Patience) -> Result<Llvm, SubjectError> {
        let arguments = arguments.iter().map(ToString::to_string).collect();
        Llvm::find(LlvmTool::Opt, Some(self.0.path()), arguments, patience)
    }

    fn subject(&self) -> Llvm {
        let subject = self.find(&[], Patience::default()).unwrap();
        self.take_runs();
        subject
    }

    /// The arguments of each run since the last call.
    fn take_runs(&self) -> Vec<String> {
        let path = self.0.path().join("runs");
        let runs = fs::read_to_string(&path).unwrap_or_default();
        fs::write(path, "").unwrap();
        runs.lines().map(str::to_owned).collect()
    }
}

const FAITHFUL: &str = "cat \"$module\"";

fn failing_on(word: &str, failure: &str) -> Fake {
    Fake::new(&format!("if grep -q '{word}' \"$module\"; then {failure}; fi\n{FAITHFUL}"))
}

fn rewriting(sed: &str) -> Fake {
    Fake::new(&format!("sed '{sed}' \"$module\""))
}

struct Owned(Program, Batch, Variant);

impl Owned {
    fn new(text: &str) -> Self {
        let program = text.parse().unwrap();
        let inputs = generate_inputs(&program, 64, 1);
        Self(program, inputs, Variant::default())
    }

    /// From text such as `add i32`.
    fn binary(op: &str) -> Self {
        let of = op.rsplit(' ').next().unwrap();
        Self::new(&format!(
            "define {of} @f({of} %a, {of} %b) {{\n%r = {op} %a, %b\nret {of} %r\n}}"
        ))
    }

    fn job(&self) -> Job<'_> {
        Job::new(&self.0, &self.1, &self.2)
    }

    fn check(&self, subject: &mut Llvm) -> Checked {
        Triage::default().check(subject, self.job()).unwrap()
    }

    #[track_caller]
    fn finding(&self, subject: &mut Llvm) -> Finding {
        match self.check(subject) {
            Checked::Found(finding) => *finding,
            other => panic!("{other:?}"),
        }
    }

    /// `right`, `wrong`, the kind of failure, or the reason for a skip.
    fn judge(&self, answer: &Answer) -> String {
        let results = match answer {
            Answer::Results(results) => results,
            Answer::Failed(kind, _) => return kind.to_string(),
            Answer::Skipped(reason) => return reason.clone(),
            _ => unreachable!(),
        };
        let expected = self.0.eval_batch(&self.1).unwrap();
        let is_right = |row, at| {
            expected.words(row, at).is_none_or(|words| {
                words == results.values().words(row, at) && results.garbled(row, at).is_none()
            })
        };
        let all =
            (0..expected.rows()).all(|row| (0..expected.columns()).all(|at| is_right(row, at)));
        if all { "right" } else { "wrong" }.to_owned()
    }
}

fn judge_batch(subject: &mut Llvm, jobs: &[Owned]) -> Vec<String> {
    let answers = subject.run_batch(&jobs.iter().map(Owned::job).collect::<Vec<_>>()).unwrap();
    assert_eq!(answers.len(), jobs.len());
    jobs.iter().zip(&answers).map(|(job, answer)| job.judge(answer)).collect()
}

fn batch(subject: &mut Llvm, ops: &[&str]) -> Vec<String> {
    judge_batch(subject, &ops.iter().map(|op| Owned::binary(op)).collect::<Vec<_>>())
}

#[track_caller]
fn assert_unusable<T>(result: Result<T, SubjectError>, words: &str) {
    let Err(SubjectError::Unusable(reason)) = result else { panic!("it is not unusable") };
    assert!(reason.contains(words), "{reason}");
}

#[test]
fn the_newest_version_is_used_and_the_plain_name_wins_a_tie() {
    let fake = Fake::new(FAITHFUL);
    let driver = || fake.subject().identity().driver;
    fake.add("opt-19", "19.1.0", FAITHFUL);
    fake.add("opt-22", "22.1.8", FAITHFUL);
    assert_eq!(driver(), "LLVM 22.1.0");
    fake.add("opt-23", "23.0.0git", FAITHFUL);
    assert_eq!(driver(), "LLVM 23.0.0git");
}

#[test]
fn a_tool_that_is_missing_old_or_something_else_is_unusable() {
    let fake = Fake(tempfile::tempdir().unwrap());
    assert_unusable(fake.find(&[], Patience::default()), "there is no `opt` or `opt-N` in");
    fake.add("opt", "14.0.6", FAITHFUL);
    assert_unusable(fake.find(&[], Patience::default()), "15 or later");
    fake.add("opt", "unknown", FAITHFUL);
    assert_unusable(fake.find(&[], Patience::default()), "states no version");
}

#[test]
fn a_tool_that_fails_on_everything_is_unusable() {
    for script in ["exit 1", "kill -s KILL $$", "true", "sed 's/ret i32 %a/ret i32 0/' \"$module\""]
    {
        assert_unusable(Fake::new(script).find(&[], Patience::default()), "only returns its");
    }
}

#[test]
fn a_tool_that_breaks_later_is_unusable_and_not_blamed() {
    let fake = Fake::new(FAITHFUL);
    let mut subject = fake.subject();
    fake.add("opt", "22.1.0", "exit 127");
    assert_unusable(subject.run(Owned::binary("add i8").job()), "127");
}

#[test]
fn a_batch_is_one_process_and_a_wrong_rewrite_spoils_only_its_own_job() {
    let fake = rewriting("s/= sub /= xor /");
    let judged = batch(&mut fake.subject(), &["add i8", "sub i96", "udiv i1024"]);
    assert_eq!(judged, ["right", "wrong", "right"]);
    assert_eq!(fake.take_runs().len(), 1);
}

#[test]
fn jobs_with_other_pipelines_keep_their_places() {
    let fake = rewriting("s/= sub /= xor /");
    let mut jobs = ["add i8", "sub i9", "mul i10"].map(Owned::binary);
    jobs[1].2 = "pipeline=instcombine,limb=u64".parse().unwrap();
    assert_eq!(judge_batch(&mut fake.subject(), &jobs), ["right", "wrong", "right"]);
    assert_eq!(fake.take_runs().len(), 2);
}

#[test]
fn the_users_pipeline_replaces_ours() {
    let fake = Fake::new(FAITHFUL);
    for (argument, has_ours) in [("-passes=gvn", false), ("--O3", false), ("-print-changed", true)]
    {
        fake.find(&[argument], Patience::default()).unwrap();
        let run = fake.take_runs().remove(0);
        assert!(run.contains(argument) && run.contains("-O2") == has_ours, "{run}");
    }
}

#[test]
fn output_must_refine_its_input() {
    let chosen = "%u = freeze i8 poison\\n%v = and i8 %u,";
    for (sed, op, verdict) in [
        ("s/add nsw/add/", "add nsw i8", "right"),
        ("s/= add /= add nsw /", "add i8", "wrong"),
        ("s/%r = /%d = udiv i8 %a, %b\\n%r = /", "add i8", "wrong"),
        ("s/define i8/define range(i8 0, 9) i8/", "add i8", "wrong"),
        // Right for one choice of the frozen value, but not for all.
        (&format!("s/ret i8 %r/{chosen} 1\\n%w = xor i8 %r, %v\\nret i8 %w/"), "add i8", "wrong"),
        (&format!("s/ret i8 %r/{chosen} 0\\n%w = xor i8 %r, %v\\nret i8 %w/"), "add i8", "right"),
        ("s/i8/i9/g", "add i8", "malformed"),
    ] {
        let fake = rewriting(sed);
        assert_eq!(batch(&mut fake.subject(), &[op]), [verdict], "{sed}");
    }
}

#[test]
fn output_outside_the_subset_skips_one_function() {
    let fake = rewriting("s/= sub /= fsub /");
    let judged = batch(&mut fake.subject(), &["add i8", "sub i8"]);
    assert_eq!(judged[0], "right");
    assert!(judged[1].contains("`fsub` is outside the subset"), "{judged:?}");
}

#[test]
fn a_batch_is_bisected_down_to_the_job_at_fault() {
    let patience = Patience::default().deadline(Duration::from_secs(2));
    for (failure, kind) in [
        ("kill -s KILL $$", "crash"),
        ("echo 'LLVM ERROR: no' >&2; exit 1", "crash"),
        ("echo 'error: no' >&2; exit 1", "rejected"),
        ("exit 0", "malformed"),
        ("exec sleep 60", "hang"),
    ] {
        let fake = failing_on("mul", failure);
        let mut subject = fake.find(&[], patience.clone()).unwrap();
        let judged = batch(&mut subject, &["mul i8", "add i8", "sub i8"]);
        assert_eq!(judged, [kind, "right", "right"]);
    }
}

#[test]
fn a_shape_that_crashed_is_avoided_in_batches_and_still_runs_alone() {
    let fake = failing_on("mul i200", "echo 'LLVM ERROR: too wide' >&2; exit 1");
    let mut subject = fake.subject();
    let job = Owned::new(
        "define i200 @f(i200 %a, i200 %b) {\n%s = add i200 %a, %b\n%r = mul i200 %s, %b\nret i200 %r\n}",
    );
    let finding = job.finding(&mut subject);
    assert_eq!((finding.kind, finding.layer), (Kind::Crash, Layer::Compiler));
    assert!(finding.symptom.to_string().starts_with("LLVM ERROR: too wide"));

    let judged = batch(&mut subject.clone(), &["mul i200", "mul i64", "add i200"]);
    assert_eq!(judged, ["mul (over i128) has already failed to compile", "right", "right"]);
    assert_eq!(job.finding(&mut subject).signature, finding.signature);
}

#[test]
fn a_module_that_is_called_invalid_is_not_blamed_on_the_compiler() {
    let fake = failing_on("mul", "echo \"opt: $module:2:3: error: expected type\" >&2; exit 1");
    let finding = Owned::binary("mul i8").finding(&mut fake.subject());
    assert_eq!((finding.kind, finding.layer), (Kind::Rejected, Layer::Unknown));
}

#[test]
fn a_wrong_result_names_the_first_pass_that_gives_it() {
    let fake = Fake::new(
        r#"limit=99
        for word; do case $word in -opt-bisect-limit=*) limit=${word#*=}; esac; done
        for n in 1 2 3 4 5 6 7; do
            [ $n -le $limit ] && echo "BISECT: running pass ($n) pass$n on f0" >&2
        done
        if [ $limit -ge 5 ]; then sed 's/= xor /= or /' "$module"; else cat "$module"; fi"#,
    );
    let evidence = Owned::binary("xor i8").finding(&mut fake.subject()).evidence;
    let named = "It goes wrong in `pass5`: with `-opt-bisect-limit=5`, and not with 4.";
    assert_eq!(evidence.last().unwrap(), named);
}

#[test]
fn an_older_release_gets_only_what_it_can_read() {
    let fake = Fake::new("");
    fake.add(
        "opt",
        "18.1.3",
        &format!("grep -Eq '@l|samesign|trunc n' \"$module\" && exit 1\n{FAITHFUL}"),
    );
    let function =
        |body| Owned::new(&format!("define i2 @f(i2 %a, i2 %b) {{\n{body}\nret i2 %r\n}}"));
    let jobs = [
        function("%r = call i2 @llvm.scmp(i2 %a, i2 %b)"),
        function("%r = call i2 @limbwise.smod(i2 %a, i2 -2)"),
        function("%c = icmp samesign ult i2 %a, %b\n%r = zext i1 %c to i2"),
        function("%c = trunc nuw i2 %a to i1\n%r = zext i1 %c to i2"),
    ];
    assert_eq!(judge_batch(&mut fake.subject(), &jobs), ["right"; 4]);
}

fn real(tool: LlvmTool) -> Llvm {
    Llvm::find(tool, None, Vec::new(), Patience::default()).unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_takes_every_kind_of_signature_in_every_variant() {
    let texts = [
        "define i65 @main() {\nret i65 -2\n}",
        "define noundef { i1 } @run(i1 noundef %a) {\n%r = insertvalue { i1 } poison, i1 %a, 0\nret { i1 } %r\n}",
        "define range(i7 0, 64) i7 @\"a {\"(i7 range(i7 1, 0) %a) {\n%r = lshr i7 %a, 1\nret i7 %r\n}",
        "define { i1023, i1 } @f(i1023 %a, i1023 %b, i1 %c) {
           %r = call { i1023, i1 } @limbwise.addc(i1023 %a, i1023 %b, i1 %c)
           ret { i1023, i1 } %r
         }",
        "define i128 @f(i128 %a, i128 %b) {\n%r = call i128 @limbwise.smod(i128 %a, i128 %b)\nret i128 %r\n}",
        "define i33 @f(i33 %a, i1 %c) {\n%r = select i1 %c, i33 %a, i33 undef\nret i33 %r\n}",
    ];
    for (tool, variant) in [
        (LlvmTool::Opt, "pipeline=default"),
        (LlvmTool::Opt, "pipeline=instcombine"),
        (LlvmTool::Opt, "pipeline=others"),
        (LlvmTool::Jit, "codegen=default"),
        (LlvmTool::Jit, "codegen=optnone"),
    ] {
        let mut jobs = texts.map(Owned::new);
        jobs.iter_mut().for_each(|job| job.2 = variant.parse().unwrap());
        assert_eq!(judge_batch(&mut real(tool), &jobs), ["right"; 6], "{variant}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_is_not_given_a_slow_program_in_a_batch() {
    let slow = "define i1024 @f(i1024 %a) {\n%r = call i1024 @llvm.clmul(i1024 %a, i1024 %a)\nret i1024 %r\n}";
    let judged =
        judge_batch(&mut real(LlvmTool::Jit), &[Owned::new(slow), Owned::binary("mul i1024")]);
    assert_eq!(judged, ["it would take seconds to compile", "right"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_hangs_in_a_batch_only_on_a_small_program() {
    let fake = Fake(tempfile::tempdir().unwrap());
    fake.add(
        "lli",
        "22.1.0",
        "grep -q 'mul i\\(13\\|1024\\)' \"$module\" && exec sleep 600\nexec lli-22 \"$@\"",
    );
    let patience = Patience::default().deadline(Duration::from_secs(2));
    let mut subject = Llvm::find(LlvmTool::Jit, Some(fake.0.path()), Vec::new(), patience).unwrap();
    let large = "define i1024 @f(i1024 %a) {\n%s = mul i1024 %a, %a\n%r = mul i1024 %s, %a\nret i1024 %r\n}";
    let mut judge = |job| judge_batch(&mut subject, &[job]);
    assert_eq!(judge(Owned::new(large)), ["it is large, and was not compiled in time"]);
    assert_eq!(judge(Owned::binary("mul i13")), ["hang"]);
}

#[test]
#[ignore = "needs LLVM 22, its linker and QEMU"]
fn llvm_22_goes_on_without_a_pair_of_choices_that_compiles_nothing() {
    let fake = Fake(tempfile::tempdir().unwrap());
    let script = "case \"$*\" in *abort=0\\ -O0*) kill -SEGV $$;; esac\nexec llc-22 \"$@\"";
    fake.add("llc", "22.1.0", script);
    let mut subject =
        Llvm::find_target("aarch64", Some(fake.0.path()), Vec::new(), Patience::default()).unwrap();
    let notes = subject.probe_limits().unwrap();
    assert_eq!(notes, ["level=0,selector=global is left out: ended with signal: 11 (SIGSEGV)"]);
    let jobs = ["level=0,selector=global", "selector=global", "level=0"].map(|choices| {
        let Owned(program, inputs, _) = Owned::binary("xor i32");
        Owned(program, inputs, choices.parse().unwrap())
    });
    let judged = judge_batch(&mut subject, &jobs);
    assert_eq!(judged, ["level=0,selector=global is left out", "right", "right"]);
}

#[test]
fn a_tool_that_is_killed_from_outside_is_run_again() {
    let fake = failing_on("sub", "mkdir \"${0%/*}/once\" 2>&- && kill -TERM $$");
    assert_eq!(batch(&mut fake.subject(), &["sub i32"]), ["right"]);
    assert!(fake.0.path().join("once").exists());
}

#[test]
fn a_batch_that_hangs_past_the_campaigns_time_is_not_halved_and_is_reported() {
    let fake = failing_on("sub", "sleep 600");
    let patience = Patience::default().deadline(Duration::from_secs(2));
    let subject = fake.find(&[], patience).unwrap();
    let programs = ["add", "sub", "mul", "xor"].map(|op| Owned::binary(&format!("{op} i8")).0);
    let campaign = Campaign::new(Source::Programs(programs.into())).time(Duration::from_secs(1));
    let campaign = campaign.threads(NonZero::<usize>::MIN);
    let campaign = campaign.subject(subject.identity(), move || Ok(Box::new(subject.clone())));
    let summary = campaign.run(|_| {}).unwrap();
    let [finding] = &summary.findings[..] else { panic!("{summary:?}") };
    assert!(finding.kind == Kind::Hang && finding.case.to_string().contains("sub"));
    assert!(finding.evidence[0].contains("time was up") && finding.layer == Layer::Unknown);
    assert!(finding.description.options.contains(&("deadline".into(), "2000ms".into())));
}

#[test]
fn a_fault_in_an_op_that_a_form_adds_is_reduced_to_that_op() {
    let fake = Fake::new("sed 's/ = or / = and /' \"$module\"");
    let (subject, program) = (fake.subject(), Owned::binary("xor i8").0);
    let campaign = Campaign::new(Source::Programs(vec![program])).programs(40);
    let campaign = campaign.pins("form=loop,pipeline=indvars".parse().unwrap());
    let campaign = campaign.subject(subject.identity(), move || Ok(Box::new(subject.clone())));
    let summary = campaign.run(|_| {}).unwrap();
    let [finding] = &summary.findings[..] else { panic!("{:?}", summary.findings) };
    assert!(finding.ops() == 1 && finding.case.to_string().contains("= or "), "{}", finding.case);
}
