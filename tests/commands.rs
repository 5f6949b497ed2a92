//! `--on exec:` and `--on shader:`, with the example subjects.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{exits, folder, limbwise};
use serde_json::{Value, json};
use tempfile::TempDir;

const EXEC: &str = include_str!("../fuzz/compilers/examples/exec_subject.py");
const GLSLANG: &str = include_str!("../fuzz/compilers/examples/glslang_subject.py");
const SHARED_OPS: &str = "add,sub,mul,and,or,xor,select,icmp.eq,icmp.ult,trunc,zext,sext";
const SWIFTSHADER_ICD: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

const ADD: &str = "define i32 @f(i32 %a) {\n%r = add i32 %a, 1\nret i32 %r\n}\n";
/// Compiles `ADD`, and any program without ops, to WGSL. Its argument is what `ADD` becomes.
const WGSL: &str = r#"body='o[id.x] = i[id.x];'
    if grep -q '"op"'; then body=$1; fi
    echo "@group(0) @binding(0) var<storage, read> i: array<u32>;
      @group(0) @binding(1) var<storage, read_write> o: array<u32>;
      @compute @workgroup_size(${2:-64})
      fn main(@builtin(global_invocation_id) id: vec3<u32>) { $body }""#;

/// A folder with an example as `subject.py`, in which one text stands for another.
fn planted(example: &str, (right, wrong): (&str, &str)) -> TempDir {
    assert!(example.contains(right), "{right}");
    folder(&[("subject.py", &example.replacen(right, wrong, 1))])
}

fn fuzz(folder: &TempDir, kind: &str, options: &str) -> Command {
    let mut command = limbwise(folder, &format!("fuzz --seed 1 --jobs 1 --json {options}"));
    command.args(["--on", &format!("{kind}:python3 subject.py")]);
    command
}

/// The first finding's record and folder.
fn first_finding(folder: &TempDir, command: &mut Command) -> (Value, PathBuf) {
    let report = exits(1, command).json();
    let case = folder.path().join(report["findings"][0]["case"].as_str().unwrap());
    let found = case.parent().unwrap().to_owned();
    (serde_json::from_slice(&fs::read(found.join("finding.json")).unwrap()).unwrap(), found)
}

fn verdict(record: &Value) -> Value {
    json!([record["kind"], record["layer"], record["ops"]])
}

fn assert_agrees(command: &mut Command) {
    let report = exits(0, command).json();
    assert!(
        report["results"].as_u64().unwrap() > 1000 && report["findings"] == json!([]),
        "{report}"
    );
}

fn replayed_by_hand(folder: &TempDir, found: &Path) -> Vec<u8> {
    fs::copy(folder.path().join("subject.py"), found.join("subject.py")).unwrap();
    Command::new("sh").arg("command.txt").current_dir(found).output().unwrap().stdout
}

#[test]
fn a_broken_command_is_bad_usage_and_gets_no_token() {
    let folder = folder(&[]);
    for kind in ["exec", "shader"] {
        for (command, cause) in [
            ("", "empty"),
            ("a 'b", "unclosed quote"),
            ("limbwise-has-no-such-command", "limbwise-has-no-such-command"),
            ("sh -c 'echo token ${LIMBWISE_TOKEN-absent} >&2; exit 1'", "token absent"),
        ] {
            let mut run = limbwise(&folder, "fuzz --programs 1 --on");
            let run = run.arg(format!("{kind}:{command}")).env("LIMBWISE_TOKEN", "secret");
            let stderr = exits(2, run).stderr;
            assert!(stderr.contains(cause), "{stderr}");
        }
    }
}

#[test]
fn a_finding_is_replayed_by_the_lines_that_it_prints() {
    let script = r#"while read -r line; do
        id=${line#*\"id\":}
        case $line in *\"op\"*) key=reject;; *) key=skip;; esac
        echo "{\"id\":${id%%,*},\"$key\":\"no\"}"
      done"#;
    let case = format!("{ADD}; run: @f(1) == 2");
    let folder = folder(&[("it's here.sh", script), ("add.ll", &case)]);
    let reduce = |on: &str, out: &str| {
        let mut command = limbwise(&folder, &format!("reduce add.ll --out {out} --on"));
        exits(1, command.arg(on)).stdout
    };
    let after = |text: &str, start: &str| {
        text.lines().find_map(|line| line.trim().strip_prefix(start)).unwrap().to_owned()
    };
    let printed = reduce(r#"exec:sh "it's here.sh""#, "first");
    let found = after(&printed, "folder: ");
    let report = fs::read_to_string(folder.path().join(&found).join("report.md")).unwrap();
    let reported = after(&report, "limbwise test ").replace("FOLDER", &found);
    for arguments in [after(&printed, "replay: limbwise test "), reported] {
        exits(1, limbwise(&folder, "test").args(shlex::split(&arguments).unwrap()));
    }
    let printed = reduce("exec:sh \"it's here.sh\" '\x1b[2J\n'", "second");
    assert!(after(&printed, "replay: ").ends_with("--on exec:COMMAND"), "{printed}");
}

#[test]
fn a_finding_replays_with_its_deadline_and_excuses_only_itself_in_test() {
    let case = |op| format!("{}; run: @f(2) == 3", ADD.replace("add", op));
    let script = r#"while read -r line; do
        id=${line#*\"id\":}
        case $line in *\"add\"*|*\"xor\"*) key=reject;; *) key=skip;; esac
        echo "{\"id\":${id%%,*},\"$key\":\"no\"}"
      done"#;
    let folder = folder(&[("s", script), ("add.ll", &case("add")), ("xor.ll", &case("xor"))]);
    let run =
        |status, arguments| exits(status, limbwise(&folder, arguments).args(["--on", "exec:sh s"]));
    let printed = run(1, "reduce add.ll --out=-x --deadline 9s").stdout;
    let replay = printed.lines().find_map(|it| it.trim().strip_prefix("replay: limbwise")).unwrap();
    assert!(replay.contains("9000ms"), "{replay}");
    exits(1, limbwise(&folder, "").args(shlex::split(replay).unwrap()));
    assert_eq!(run(0, "test add.ll --known=-x --json").json()["known"], 1);
    assert_eq!(run(1, "test add.ll xor.ll --known=-x --json").json()["failed"], 1);
}

#[test]
#[ignore = "needs python3"]
fn the_exec_example_agrees() {
    let options = format!("--programs 30 --ops {SHARED_OPS},udiv,urem,shl,lshr,ashr,icmp.slt");
    assert_agrees(&mut fuzz(&folder(&[("subject.py", EXEC)]), "exec", &options));
}

#[test]
#[ignore = "needs python3"]
fn a_bug_in_the_exec_example_is_reduced_and_can_be_replayed() {
    let folder = planted(EXEC, ("a * b,", "a * (b % 2**64),"));
    let mut command = fuzz(&folder, "exec", "--programs 4 --widths 128 --ops mul,xor");
    let (record, found) = first_finding(&folder, &mut command);
    assert_eq!(verdict(&record), json!(["mismatch", "compiler", 1]));
    let answer: Value = serde_json::from_slice(&replayed_by_hand(&folder, &found)).unwrap();
    assert_eq!(answer["results"][0], record["rows"][0]["actual"]);
}

#[test]
#[ignore = "needs python3, glslangValidator and Mesa's Vulkan drivers"]
fn the_glslang_example_agrees_on_every_adapter_that_takes_spirv() {
    let options = format!("--programs 12 --widths 1-200 --ops {SHARED_OPS}");
    assert_agrees(&mut fuzz(&folder(&[("subject.py", GLSLANG)]), "shader", &options));
}

#[test]
#[ignore = "needs python3, glslangValidator and Mesa's Vulkan drivers"]
fn exhaustive_a_bug_in_the_glslang_example_is_reduced_and_one_driver_blames_nobody() {
    let folder = planted(GLSLANG, ("carry = x | y;", "carry = x;"));
    let options = "--on vulkan:llvmpipe --programs 1 --widths 96 --ops add";
    let mut command = fuzz(&folder, "shader", options);
    let (record, found) = first_finding(&folder, command.env("VK_ICD_FILENAMES", lavapipe_icd()));
    assert_eq!(verdict(&record), json!(["mismatch", "unknown", 1]));
    assert_eq!(replayed_by_hand(&folder, &found), fs::read(found.join("shader.spv")).unwrap());
    assert!(found.join("repro/src/main.rs").exists());
}

fn lavapipe_icd() -> String {
    let files = fs::read_dir("/usr/share/vulkan/icd.d").unwrap();
    let mut paths = files.map(|file| file.unwrap().path().display().to_string());
    paths.find(|path| path.contains("lvp_icd") && !path.contains("i686")).unwrap()
}

/// The verdict on a compiler that leaves the op out of `ADD`, and pipes that module through `filter`.
fn verdict_on_spirv(filter: &str, drivers: &str) -> Value {
    let script = format!(
        r#"case $(cat) in
             *'"widths":[32],'*) cat same.spv;;
             *'"widths":[32,32,32],"parameters":[0],'*) {filter} < same.spv;;
             *) echo '{{"skip": "another program"}}';;
           esac"#
    );
    let same = "define i32 @f(i32 %a) {\nret i32 %a\n}";
    let case = format!("{ADD}; run: @f(1) == 2");
    let folder = folder(&[("spirv.sh", &script), ("same.ll", same), ("add.ll", &case)]);
    exits(0, &mut limbwise(&folder, "emit same.ll --as spirv --lowering limb=u32 -o same.spv"));
    let mut command = limbwise(&folder, "reduce add.ll --json --on vulkan:llvmpipe --on");
    command.arg("shader:sh spirv.sh").env("VK_ICD_FILENAMES", drivers);
    verdict(&first_finding(&folder, &mut command).0)
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers and SwiftShader"]
fn the_same_wrong_value_on_swiftshader_blames_the_compiler() {
    let drivers = format!("{}:{SWIFTSHADER_ICD}", lavapipe_icd());
    assert_eq!(verdict_on_spirv("cat", &drivers), json!(["mismatch", "compiler", 1]));
}

#[test]
#[ignore = "needs spirv-val and Mesa's Vulkan drivers"]
fn an_invalid_module_blames_the_compiler() {
    let verdict = verdict_on_spirv("head -c -4", &lavapipe_icd());
    assert_eq!(verdict, json!(["malformed", "compiler", 1]));
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn wgsl_runs_but_neither_an_unwritten_output_nor_another_layout_passes() {
    // The results are the two words that an output could hold before the run.
    let runs = "; run: @f(0xdeadbeee) == 0xdeadbeef\n; run: @f(0x2152410f) == 0x21524110";
    let folder = folder(&[("wgsl.sh", WGSL), ("add.ll", &format!("{ADD}{runs}"))]);
    let test = |status, arguments: &str| {
        let mut command = limbwise(&folder, "test add.ll --on vulkan:llvmpipe --on");
        let printed = exits(status, command.arg(format!("shader:sh wgsl.sh {arguments}")));
        printed.stdout + &printed.stderr
    };
    assert!(test(0, "'o[id.x] = i[id.x] + 1u;'").contains("2 passed"));
    assert_eq!(test(1, "''").matches("as it was before the run").count(), 2);
    assert!(test(2, "'o[id.x] = i[id.x] + 1u;' 32").contains("workgroup size"));
}
