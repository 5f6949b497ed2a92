//! `limbwise sweep` on the simulator.

use crate::common::{exits, folder, junit, limbwise, names};
use limbwise_fuzz::Sweep;
use limbwise_interp::Width;
use serde_json::json;

#[test]
fn the_table_fits_a_terminal_and_marks_what_does_not_exist() {
    let folder = folder(&[]);
    let text =
        exits(0, &mut limbwise(&folder, "sweep --on sim --ops bswap,uadd.with.overflow")).stdout;
    let row = |op: &str| {
        let row = text.lines().find_map(|line| line.trim_start().strip_prefix(op));
        row.expect(&text).replace(' ', "")
    };
    let swappable = |width: Width| if width.bits().is_multiple_of(16) { '.' } else { '-' };
    assert_eq!(row("bswap"), String::from_iter(Sweep::usual_widths().into_iter().map(swappable)));
    assert_eq!(row("uadd.with.overflow"), ".".repeat(Sweep::usual_widths().len()));
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn a_full_sweep_runs_every_width() {
    let report =
        exits(0, &mut limbwise(folder(&[]).path(), "sweep --on sim --full --ops bswap --json"))
            .json();
    let subject = &report["subjects"][0];
    assert_eq!(subject["cells"], json!({ "passed": 64, "failed": 0, "known": 0, "skipped": 0 }));
    assert_eq!((&subject["failing_cells"], &report["findings"]), (&json!([]), &json!([])));
}

#[test]
fn shards_do_the_work_of_the_whole_sweep_once() {
    let folder = folder(&[]);
    let sweep = |options: &str| {
        let arguments = format!("sweep --on sim --ops add,xor --json --junit out.xml {options}");
        let report = exits(0, &mut limbwise(&folder, &arguments)).json();
        assert_eq!(report["seed"], 1);
        (names(&junit(&folder, "out.xml")), report["results"].as_u64().unwrap())
    };
    let whole = sweep("--jobs 1");
    assert_eq!(whole.0.len(), 2 * Sweep::usual_widths().len());
    assert_eq!(whole, sweep("--jobs 3"));

    let shards = [1, 2, 3].map(|nth| sweep(&format!("--shard {nth}/3")));
    let mut cells: Vec<_> = shards.iter().flat_map(|shard| shard.0.clone()).collect();
    cells.sort();
    assert_eq!((cells, shards.iter().map(|shard| shard.1).sum()), whole);
}

#[test]
fn an_empty_shard_says_so_and_passes() {
    let folder = folder(&[]);
    let arguments = "sweep --on sim --ops bswap --shard 900/900 --junit out.xml";
    let printed = exits(0, &mut limbwise(&folder, arguments));
    assert!(printed.stderr.contains("shard 900/900 is empty"), "{}", printed.stderr);
    assert_eq!((printed.stdout.as_str(), junit(&folder, "out.xml").tests), ("", 0));
}

#[test]
#[cfg(unix)]
fn a_sweep_that_is_stopped_has_not_passed() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let folder = folder(&[]);
    let mut command =
        limbwise(&folder, "sweep --on sim --full --shard 1/10 --jobs 1 --junit out.xml");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.next().unwrap().starts_with("Sweeping"));
    assert!(crate::common::signal("TERM", child.id().into()));
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(junit(&folder, "out.xml").errors, 1);
}

#[test]
#[ignore = "needs Mesa's EGL drivers"]
fn what_an_adapter_cannot_run_is_skipped_and_is_no_pass() {
    let folder = folder(&[]);
    let arguments = "sweep --on gl:llvmpipe --ops xor --lowering limb=u64 --junit out.xml";
    let printed = exits(2, limbwise(&folder, arguments).env("LIBGL_ALWAYS_SOFTWARE", "1"));
    let row = " s".repeat(Sweep::usual_widths().len());
    assert!(
        printed.stdout.contains(&row) && printed.stdout.contains("64-bit"),
        "{}",
        printed.stdout
    );
    let report = junit(&folder, "out.xml");
    let tests = report.test_suites[0].test_cases.iter();
    let skipped =
        tests.filter(|test| matches!(test.status, quick_junit::TestCaseStatus::Skipped { .. }));
    assert_eq!(skipped.count(), Sweep::usual_widths().len());
}

#[test]
fn a_sweep_has_every_op_in_every_class_of_widths_that_has_it() {
    let has_bswap = |bits: &u32| bits.is_multiple_of(16);
    let swept = Vec::from_iter(Sweep::usual_widths().iter().map(|it| it.bits()).filter(has_bswap));
    assert!(swept.iter().any(|bits| (33..64).contains(bits)), "{swept:?}");
}
