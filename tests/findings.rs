//! `reduce`, `--known` and how findings are shown.

use std::fs;
use std::path::Path;

use crate::common::{RefusesEverything, exits, folder, limbwise};
use limbwise_fuzz::{Checked, Job, Known, Triage};
use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
use serde_json::json;

const DIVIDE: &str = "define i8 @f(i8 %a, i8 %b) {\n  %q = udiv exact i8 %a, %b\n  ret i8 %q\n}\n";

/// Mesa 22.3.6's lavapipe gets this wrong.
const MISMATCH: &str = include_str!("cases/lavapipe-22-mismatch.ll");

#[test]
fn reduce_says_that_a_case_does_not_fail() {
    let runs =
        format!("{DIVIDE}; run: @f(8, 2) == 4\n; run: @f(9, 3) == 3\n; run: @f(1, 0) == ub\n");
    let folder = folder(&[("runs.ll", &runs), ("bare.ll", DIVIDE)]);
    let printed = exits(0, &mut limbwise(&folder, "reduce runs.ll --on sim"));
    assert!(printed.stdout.contains("does not fail"), "{}", printed.stdout);
    let report =
        |file| exits(0, &mut limbwise(&folder, &format!("reduce {file} --on sim --json"))).json();
    assert_eq!(
        (&report("runs.ll")["results"], &report("runs.ll")["findings"]),
        (&json!(2), &json!([]))
    );
    assert!(report("bare.ll")["results"].as_u64().unwrap() > 100);
    assert!(!folder.path().join("findings").exists());
}

#[test]
fn reduce_refuses_a_wrong_case_and_one_that_compares_nothing() {
    for (case, cause) in [
        (format!("{DIVIDE}; run: @f(8, 2) == 5\n"), "case.ll:5: the case expects"),
        (format!("{DIVIDE}; run: @f(8, 0) == ub\n"), "nothing could be compared"),
        (format!("{DIVIDE}; run: @f(7, 2) == poison\n"), "nothing could be compared"),
        (DIVIDE.replace("%a, %b", "%a, 0"), "nothing could be compared"),
        (format!("; lowering: limb=u7\n{DIVIDE}"), "u7"),
    ] {
        let folder = folder(&[("case.ll", &case)]);
        let printed = exits(2, &mut limbwise(&folder, "reduce case.ll --on sim"));
        assert!(printed.stderr.contains(cause), "{case}{}", printed.stderr);
        assert!(!printed.stdout.contains("does not fail"), "{case}");
    }
}

/// Saves a finding that the simulator passes, and gives its signature.
fn save_finding(out: &Path) -> String {
    let program = &Program::of_op(Op::Add, Flags::NONE, Width::BOOL, None).unwrap();
    let inputs = &Batch::of_row(&[Value::zero(Width::BOOL); 2]);
    let variant = Default::default();
    let job = Job::new(program, inputs, &variant);
    match Triage::new(Known::default()).out(out).check(&mut RefusesEverything, job).unwrap() {
        Checked::Found(finding) => finding.signature,
        _ => panic!("it is no finding"),
    }
}

#[test]
fn known_findings_are_replayed_and_an_empty_folder_is_fine() {
    let folder = folder(&[]);
    let signature = save_finding(&folder.path().join("fixed"));
    fs::create_dir(folder.path().join("empty")).unwrap();
    for campaign in ["fuzz --programs 2 --widths 8", "sweep --ops bswap"] {
        let run =
            |options| exits(0, &mut limbwise(&folder, &format!("{campaign} --on sim {options}")));
        assert_eq!(run("--known empty --json").json()["known"], json!([]));
        let text = run("--known fixed").stdout;
        assert!(text.contains(&format!("{signature} passes here")), "{text}");
        let report = run("--known empty --known fixed --json").json();
        let [known] = &report["known"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!((&known["signature"], &known["state"]), (&json!(signature), &json!("passing")));
    }
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_real_bug_is_reduced_blamed_and_then_known() {
    let folder = folder(&[("my case.ll", MISMATCH)]);
    let command = |arguments: &str| limbwise(&folder, &format!("{arguments} --on vulkan:llvmpipe"));
    let probe = exits(0, &mut command("fuzz --programs 1 --ops xor --widths 32 --json")).json();
    if !probe["subjects"][0]["driver"].as_str().unwrap().contains("Mesa 22.3.6") {
        assert!(exits(0, command("reduce").arg("my case.ll")).stdout.contains("does not fail"));
        return;
    }

    let report = exits(1, command("reduce --json").arg("my case.ll")).json();
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&finding["kind"], &finding["layer"]), (&json!("mismatch"), &json!("driver")));
    assert!(finding["ops"].as_u64().unwrap() <= 4, "{finding}");
    let saved = Path::new(finding["case"].as_str().unwrap()).parent().unwrap();
    let page = fs::read_to_string(folder.path().join(saved).join("report.md")).unwrap();
    assert!(page.contains("limbwise reduce --json --on vulkan:llvmpipe 'my case.ll'"), "{page}");
    exits(1, command("test").arg(saved));

    let fuzz = format!(
        "fuzz {} --programs 2 --jobs 1 --lowering {}",
        saved.display(),
        finding["lowering"].as_str().unwrap()
    );
    let report = exits(0, &mut command(&format!("{fuzz} --seed 1 --known findings --json"))).json();
    assert_eq!((&report["findings"], &report["failures"]), (&json!([]), &json!(0)));
    assert_eq!(report["known"][0]["state"], "failing");
    assert!(report["known_failures"].as_u64().unwrap() > 0, "{report}");
    assert_eq!(fs::read_dir(folder.path().join("findings")).unwrap().count(), 1);

    let text = exits(1, &mut command(&format!("{fuzz} --seed 1 --out again"))).stdout;
    let evidence = finding["evidence"][0].as_str().unwrap();
    for part in [
        "layer at fault: driver",
        evidence,
        "define ",
        "expected",
        "seen ",
        "replay: limbwise test again/",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}
