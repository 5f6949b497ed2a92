//! Runs the real command.

use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;
use std::{fs, thread};

use limbwise_fuzz::{Answer, Identity, Job, Kind, Subject, SubjectError};
use limbwise_interp::{Case, Run};

pub const LIMBWISE: &str = env!("CARGO_BIN_EXE_limbwise");

/// The command, to be run in `folder` with these space-separated arguments.
pub fn limbwise(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(LIMBWISE);
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// A temporary folder that holds these files.
pub fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// What a run printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    #[track_caller]
    pub fn with_status(output: Output, status: i32) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
        Self { stdout, stderr }
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Runs the command and checks its exit status.
#[track_caller]
pub fn exits(status: i32, command: &mut Command) -> Printed {
    Printed::with_status(command.output().unwrap(), status)
}

/// How many of the corpus's `; run:` lines there are, and how many of them expect a value.
pub fn corpus_lines() -> (usize, usize) {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus"));
    let files = files.into_iter().map(|entry| entry.unwrap().into_path());
    let cases = files.filter(|path| path.extension().is_some_and(|it| it == "ll"));
    let cases = cases.map(|path| Case::parse(&fs::read_to_string(path).unwrap()).unwrap());
    let runs = Vec::from_iter(cases.flat_map(|case| case.runs().to_vec()));
    let has_value = |run: &&Run| run.expected().iter().any(|outcome| outcome.value().is_some());
    (runs.len(), runs.iter().filter(has_value).count())
}

/// Sends a signal to a process or, by a negative id, to a group. Says whether there was one.
pub fn signal(name: &str, id: i64) -> bool {
    let script = format!("kill -s {name} -- {id}");
    Command::new("sh").args(["-c", &script]).output().unwrap().status.success()
}

/// Polls until there is a value.
#[track_caller]
pub fn eventually<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    for _ in 0..12_000 {
        match poll() {
            Some(value) => return value,
            None => thread::sleep(Duration::from_millis(10)),
        }
    }
    panic!("it did not happen in two minutes");
}

/// Reads a JUnit report.
pub fn junit(folder: impl AsRef<Path>, file: &str) -> quick_junit::Report {
    let xml = fs::read_to_string(folder.as_ref().join(file)).unwrap();
    quick_junit::Report::deserialize_from_str(&xml).unwrap()
}

/// The class and the name of each test in a JUnit report, sorted.
pub fn names(report: &quick_junit::Report) -> Vec<String> {
    let tests = report.test_suites.iter().flat_map(|suite| &suite.test_cases);
    let name = |test: &quick_junit::TestCase| {
        format!("{} {}", test.classname.as_deref().unwrap(), test.name.as_str())
    };
    let mut names: Vec<_> = tests.map(name).collect();
    names.sort();
    names
}

pub struct RefusesEverything;

impl Subject for RefusesEverything {
    fn identity(&self) -> Identity {
        Identity::new("fake", "refuses everything", "1")
    }

    fn run(&mut self, _: Job<'_>) -> Result<Answer, SubjectError> {
        Ok(Answer::Failed(Kind::Rejected, "no".into()))
    }
}
