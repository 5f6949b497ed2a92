//! Browsers as adapters: headless ones on software drivers, and a client that plays a page.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Lines, PipeReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::common::{Printed, eventually, exits, folder, limbwise, signal};

/// Scripts that record their process id, and keep the browsers off any real GPU and the network.
const BROWSERS: &str = r#"
    printf '#!/bin/sh\necho $$ >"$0.pid"\n' | tee chromium >firefox
    echo 'exec chromium --use-webgpu-adapter=swiftshader "$@"' >>chromium
    echo "VK_ICD_FILENAMES=$(ls /usr/share/vulkan/icd.d/lvp_icd*) exec firefox-esr \"\$@\"" >>firefox
    chmod +x chromium firefox && mkdir tmp
"#;
/// Programs that meet the bug of both browsers: a variable in a loop is not set to zero again.
pub const HUNT: &str = "--ops mul --widths 129 --seed 1";

pub fn with_browsers(folder: TempDir) -> TempDir {
    exits(0, Command::new("sh").args(["-c", BROWSERS]).current_dir(&folder));
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = limbwise(folder, arguments);
    command.env("TMPDIR", folder.path().join("tmp")).env("XDG_DATA_HOME", folder.path());
    command
}

/// A process and all that it prints on standard error. Dropping it kills its group.
pub struct Watched(Option<Child>, Lines<BufReader<PipeReader>>);

impl Watched {
    pub fn start(mut command: Command, with_stdout: bool) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdout(if with_stdout {
            writer.try_clone().unwrap().into()
        } else {
            Stdio::piped()
        });
        Self(
            Some(command.stderr(writer).process_group(0).spawn().unwrap()),
            BufReader::new(reader).lines(),
        )
    }

    /// A browser as its owner would open it, but headless.
    pub fn browser(folder: &Path, name: &str, url: &str) -> Self {
        let profile = folder.join(format!("{name}-profile"));
        fs::create_dir_all(&profile).unwrap();
        let mut command = Command::new("timeout");
        command.arg("300").arg(folder.join(name)).env("TMPDIR", &profile);
        if name == "firefox" {
            let on = [
                "dom.webgpu.enabled",
                "gfx.webgpu.ignore-blocklist",
                "network.dns.disabled",
                "devtools.console.stdout.content",
            ];
            fs::write(
                profile.join("user.js"),
                on.map(|it| format!("user_pref({it:?}, true);\n")).concat(),
            )
            .unwrap();
            command.args(["--headless", "--no-remote", "--profile"]).arg(&profile);
        } else {
            command.args("--headless=new --enable-unsafe-webgpu --disable-background-networking --no-proxy-server".split(' '));
            command.args([
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--ignore-certificate-errors",
                "--enable-logging=stderr",
            ]);
            let is_root = std::os::unix::fs::MetadataExt::uid(&profile.metadata().unwrap()) == 0;
            command
                .args(is_root.then_some("--no-sandbox"))
                .arg(format!("--user-data-dir={}", profile.display()));
        }
        command.arg(url);
        Self::start(command, true)
    }

    /// The rest of the next line that holds these words.
    pub fn after(&mut self, words: &str) -> String {
        let rest = self.1.find_map(|line| Some(line.ok()?.split_once(words)?.1.to_owned()));
        rest.unwrap_or_else(|| panic!("it never printed {words}"))
    }

    pub fn link(&mut self) -> String {
        self.after("press Start: ")
    }

    fn stop(mut self, status: i32) -> Printed {
        let child = self.0.take().unwrap();
        assert!(signal("TERM", child.id().into()));
        Printed::with_status(child.wait_with_output().unwrap(), status)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            signal("KILL", -i64::from(child.id()));
            let _ = child.wait();
        }
    }
}

fn finds_the_bug_and_is_otherwise_right(name: &str) {
    let folder = with_browsers(folder(&[]));
    let run = |status, arguments: &str| {
        exits(status, &mut command(&folder, &format!("{arguments} --on browser:./{name}")))
    };
    let report = run(1, &format!("fuzz {HUNT} --lowering limb=u32,shape=looped,zero=implicit --programs 2 --jobs 1 --json")).json();
    let finding = &report["findings"][0];
    assert!(finding["layer"] == "browser" && finding["kind"] == "mismatch", "{report}");
    assert!(finding["subject"]["driver"].as_str().unwrap().to_lowercase().starts_with(name));

    assert!(!report["subjects"][0]["limits"].to_string().contains("failed"), "{report}");

    let case = finding["case"].as_str().unwrap();
    let page =
        format!("file://{}", folder.path().join(case).with_file_name("repro.html").display());
    Watched::browser(folder.path(), name, &page).after("FAIL: wrong values");
    run(0, &format!("test {case} --lowering zero=explicit"));
    assert_eq!(fs::read_dir(folder.path().join("tmp")).unwrap().count(), 0, "a profile is left");
}

fn runs_a_polyfill(name: &str, ops: &str) {
    let folder = with_browsers(folder(&[]));
    let write = format!("polyfill --type u160 --lang wgsl --ops {ops} -o ours.wgsl");
    exits(0, &mut limbwise(&folder, &write));
    exits(0, &mut command(&folder, &format!("fuzz --on polyfill:ours.wgsl --on browser:./{name}")));
}

#[test]
#[ignore = "needs Chromium, and Mesa's Vulkan drivers"]
fn chromium_is_blamed_for_its_bug_and_is_otherwise_right() {
    finds_the_bug_and_is_otherwise_right("chromium");
    runs_a_polyfill("chromium", "mul");
}

#[test]
#[ignore = "needs Chromium, Firefox, and Mesa's Vulkan drivers"]
fn exhaustive_chromium_and_firefox_run_a_polyfill() {
    for name in ["chromium", "firefox"] {
        runs_a_polyfill(name, "mul,div_rem,shl");
    }
}

#[test]
#[ignore = "needs Firefox, and Mesa's Vulkan drivers"]
fn firefox_is_started_and_runs_a_case() {
    let case = "define i64 @f(i64 %a) {\n%r = add i64 %a, 1\nret i64 %r\n}\n; run: @f(-1) == 0";
    let folder = with_browsers(folder(&[("f.ll", case)]));
    let report = exits(0, &mut command(&folder, "test f.ll --on browser:./firefox --json")).json();
    assert_eq!(report["passed"], 1);
}

#[test]
#[ignore = "needs Firefox, and Mesa's Vulkan drivers"]
fn exhaustive_firefox_is_blamed_for_its_bug_and_is_otherwise_right() {
    finds_the_bug_and_is_otherwise_right("firefox");
}

#[test]
#[ignore = "needs Chromium"]
fn a_killed_chromium_is_started_again_and_none_is_left() {
    let folder = with_browsers(folder(&[]));
    let arguments =
        "fuzz --on browser:./chromium --lowering zero=explicit --widths 1-64 --programs 120 --json";
    let mut campaign = Watched::start(command(&folder, arguments), false);
    let pid =
        || fs::read_to_string(folder.path().join("chromium.pid")).ok()?.trim().parse::<i64>().ok();
    campaign.after("browser: ");
    let first = pid().unwrap();
    assert!(signal("KILL", first));
    let second = eventually(|| pid().filter(|pid| *pid != first));
    let report =
        Printed::with_status(campaign.0.take().unwrap().wait_with_output().unwrap(), 0).json();
    assert!(report["programs"] == 120 && report["skipped"] == 0, "{report}");
    assert!(!signal("0", second) && fs::read_dir(folder.path().join("tmp")).unwrap().count() == 0);
}

/// Gives the status and the body.
fn request(url: &str, body: Option<&str>) -> (u16, String) {
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let response = body.map_or_else(|| agent.get(url).call(), |body| agent.post(url).send(body));
    let (head, mut body) = response.unwrap().into_parts();
    (head.status.as_u16(), String::from_utf8_lossy(&body.read_to_vec().unwrap()).into_owned())
}

#[test]
fn the_link_needs_its_secret_which_is_kept_and_no_start_is_no_pass() {
    let folder = folder(&[]);
    let secrets = [0, 1].map(|_| {
        let mut campaign =
            Watched::start(command(&folder, "fuzz --on browser --listen 127.0.0.1:0"), false);
        let link = campaign.link();
        let (origin, secret) = link.trim_end_matches('/').rsplit_once('/').unwrap();
        assert!(request(&link, None).1.contains("Start"));
        for path in ["", "page.js", &format!("{}/page.js", &secret[1..])] {
            assert_eq!(request(&format!("{origin}/{path}"), None), (404, String::new()));
        }
        assert_eq!(request(&format!("{link}join"), Some(&" ".repeat(9000))).0, 413);
        campaign.stop(2);
        secret.to_owned()
    });
    assert_eq!(secrets[0], secrets[1]);
}

#[test]
fn what_a_page_sends_is_checked_and_stays_text() {
    let folder = folder(&[]);
    let mut devices =
        Watched::start(command(&folder, "devices --on browser --listen 127.0.0.1:0"), false);
    let link = devices.link();
    let post = |path: &str, body: &str| request(&format!("{link}{path}"), Some(body));
    let hello = |key| {
        let name = format!("a\x1b[2J\n{}", "b".repeat(99));
        json!({"name": name, "key": key, "browser": "B", "version": "1", "system": "", "gpu": {}, "software": true}).to_string()
    };
    let page = post("join", &hello("mine")).1;
    assert!(post("join", &hello("another's")).1.contains("Another device has this name"));
    for (job, output, status) in
        [(1, "too short", 400), (2, &"x".repeat(513), 413), (3, &"x".repeat(512), 200)]
    {
        eventually(|| post(&format!("{page}/poll"), "").1.contains("@compute").then_some(()));
        assert_eq!(post(&format!("{page}/{job}/output"), output).0, status);
    }
    let printed =
        Printed::with_status(devices.0.take().unwrap().wait_with_output().unwrap(), 0).stdout;
    assert!(
        printed.contains(&format!("a [2J {},", "b".repeat(58)))
            && printed.contains("output is wrong"),
        "{printed}"
    );
}
