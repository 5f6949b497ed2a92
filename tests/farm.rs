//! Real agents on drivers that need no GPU, and a real server.
#![cfg(all(target_os = "linux", feature = "server"))]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use crate::browsers::{self, Watched};
use crate::common::{Printed, eventually, exits, folder, limbwise, signal};
use serde_json::Value;

const SWIFTSHADER_ICD: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";
/// Finds the bug of Mesa 22.3.6's lavapipe with most seeds.
const HUNT: &str = "fuzz --on vulkan:llvmpipe --widths 32,64 --ops sext,icmp --lowering limb=u64 \
    --programs 150 --json";
/// Programs on which no driver is known to fail.
const EASY: &str = "--widths 32 --ops add,xor --lowering limb=u32 --jobs 1";

struct Running(Child);

impl Running {
    fn terminate(mut self) {
        assert!(signal("TERM", self.0.id().into()));
        assert_eq!(self.0.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Farm {
    server: Option<Running>,
    address: String,
    folder: tempfile::TempDir,
}

impl Farm {
    fn start() -> Self {
        let mut farm = Self { server: None, address: "127.0.0.1:0".into(), folder: folder(&[]) };
        farm.serve();
        farm
    }

    fn serve(&mut self) {
        let mut command =
            limbwise(&self.folder, &format!("serve --db farm.db --listen {}", self.address));
        let server = self.server.insert(Running(command.stdout(Stdio::piped()).spawn().unwrap()));
        let line =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        self.address = line.split_once("http://").unwrap().1.to_owned();
    }

    /// A command on the machine of this name, which has its own token and spool.
    fn on(&self, machine: &str, arguments: &str) -> Command {
        let file = self.folder.path().join(format!("{machine}.token"));
        if !file.exists() {
            let create = format!("token create {machine} --db farm.db");
            fs::write(&file, exits(0, &mut limbwise(&self.folder, &create)).stdout).unwrap();
        }
        let server = format!("--server http://{} --spool {machine}", self.address);
        let mut command = limbwise(&self.folder, &format!("{arguments} {server}"));
        command.env("LIMBWISE_TOKEN", fs::read_to_string(file).unwrap());
        command.env("LIBGL_ALWAYS_SOFTWARE", "1");
        command
    }

    fn agent(&self, machine: &str, on: &str, icd: Option<&str>) -> Running {
        let mut command = self.on(machine, &format!("agent --on {on} --round 1s {EASY}"));
        Running(command.envs(icd.map(|icd| ("VK_ICD_FILENAMES", icd))).spawn().unwrap())
    }

    fn get(&self, path: &str) -> Value {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("GET /api/v1/{path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.0 200"), "{answer}");
        serde_json::from_str(body).unwrap()
    }

    /// Waits for something in an answer of the server's.
    #[track_caller]
    fn until<T>(&self, path: &str, pick: impl Fn(Value) -> Option<T>) -> T {
        eventually(|| {
            thread::sleep(Duration::from_millis(10));
            pick(self.get(path))
        })
    }

    /// The machine's one driver, once it has reported.
    fn driver_of(&self, machine: &str) -> Value {
        self.until("machines", |machines| {
            let machine = items(&machines["items"]).find(|it| it["name"] == machine)?;
            items(&machine["drivers"]).next().cloned()
        })
    }

    /// The finding's state on the driver and its adapter's entry, once there is a verdict.
    fn verdict(&self, signature: &str, driver: &Value) -> (String, Value) {
        self.until(&format!("findings/{signature}"), |finding| {
            items(&finding["adapters"]).find_map(|adapter| {
                let build = items(&adapter["builds"]).find(|it| it["id"] == driver["id"])?;
                let state = build["state"].as_str().filter(|state| *state != "untested")?;
                Some((state.to_owned(), adapter.clone()))
            })
        })
    }

    /// Finds the lavapipe bug and uploads it. Gives its signature and the driver.
    fn hunt(&self) -> (String, Value) {
        // Several seeds, so that a change to the generator cannot lose it.
        let run = |seed| self.on("debian", &format!("{HUNT} --seed {seed}")).output().unwrap();
        let found = (1..=40).map(run).find(|output| !output.status.success());
        let run = Printed::with_status(found.expect("no seed found the bug"), 1);
        assert!(!run.stderr.contains("error") && !run.stderr.contains("ERROR"), "{}", run.stderr);
        let signature = run.json()["findings"][0]["signature"].as_str().unwrap().to_owned();
        let driver = self.driver_of("debian");
        assert!(driver["driver"].as_str().unwrap().contains("Mesa 22.3.6"), "{driver}");
        assert_eq!(self.verdict(&signature, &driver).0, "failing");
        (signature, driver)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
#[ignore = "needs Mesa's Vulkan and EGL drivers, and SwiftShader from Debian's chromium"]
fn agents_on_lavapipe_llvmpipe_and_swiftshader_report_to_one_server() {
    let farm = Farm::start();
    let machines = [
        ("lavapipe", "vulkan:llvmpipe", None),
        ("llvmpipe", "gl:llvmpipe", None),
        ("swiftshader", "vulkan:SwiftShader", Some(SWIFTSHADER_ICD)),
    ];
    let agents = machines.map(|(machine, on, icd)| farm.agent(machine, on, icd));
    for ((machine, on, _), agent) in machines.into_iter().zip(agents) {
        let (driver, (backend, name)) = (farm.driver_of(machine), on.split_once(':').unwrap());
        assert!(driver["backend"] == backend && driver["adapter"].as_str().unwrap().contains(name));
        assert!(driver["unusable"].is_null() && driver["naga"] != "", "{driver}");
        assert_eq!(driver["details"]["driver_name"].is_string(), backend == "vulkan");
        agent.terminate();
        let detail = farm.get(&format!("drivers/{}", driver["id"].as_str().unwrap()));
        assert!(detail["results"].as_u64().unwrap() > 0, "{detail}");
        assert_eq!(
            fs::read_dir(farm.folder.path().join(machine).join("reports")).unwrap().count(),
            0
        );
    }
    assert_eq!(items(&farm.get("adapters")["items"]).count(), 3);
    assert_eq!(items(&farm.get("findings")["items"]).count(), 0);
}

#[test]
#[ignore = "needs Mesa 22.3.6"]
fn exhaustive_a_bug_of_mesa_22_is_failing_there_and_does_not_apply_to_gl() {
    let farm = Farm::start();
    let (signature, _) = farm.hunt();
    let _agent = farm.agent("gl", "gl:llvmpipe", None);
    assert_eq!(farm.verdict(&signature, &farm.driver_of("gl")).0, "not-applicable");
}

#[test]
#[ignore = "needs Mesa 22.3.6, and the ICD file of Mesa 26's lavapipe in LIMBWISE_TEST_MESA_26"]
fn a_bug_of_mesa_22_is_fixed_once_an_agent_on_mesa_26_has_retested_it() {
    let icd = env::var("LIMBWISE_TEST_MESA_26").expect("LIMBWISE_TEST_MESA_26 is not set");
    let farm = Farm::start();
    // The newer build reports first, so only its version can put it second.
    let first = format!("fuzz --on vulkan:llvmpipe --programs 1 {EASY}");
    exits(0, farm.on("conda", &first).env("VK_ICD_FILENAMES", &icd));
    let (signature, old) = farm.hunt();
    let agent = farm.agent("conda", "vulkan:llvmpipe", Some(&icd));
    let new = farm.driver_of("conda");
    assert!(new["driver"].as_str().unwrap().contains("Mesa 26."), "{new}");
    let (state, adapter) = farm.verdict(&signature, &new);
    assert_eq!(
        (&*state, &adapter["first_bad"], &adapter["first_good"]),
        ("fixed", &old["id"], &new["id"])
    );
    assert_eq!(farm.verdict(&signature, &old).0, "failing");
    agent.terminate();
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_run_says_when_its_upload_stays_in_the_spool_and_the_next_sends_it() {
    let mut farm = Farm::start();
    let sweep =
        "sweep --on vulkan:llvmpipe --ops xor --lowering limb=u32 --label build=7 --shard 1/4";
    let refused = exits(2, farm.on("ci", sweep).env("LIMBWISE_TOKEN", "not-the-token")).stderr;
    assert!(refused.contains("does not accept the token") && !refused.contains("not-the-token"));
    farm.server.take().unwrap().terminate();
    let offline = exits(2, &mut farm.on("ci", sweep)).stderr;
    assert!(offline.contains("2 reports stayed in the spool"), "{offline}");

    farm.address = "127.0.0.1:0".into();
    farm.serve();
    let mut from_file = farm.on("ci", &format!("{sweep} --token-file ci.token"));
    assert!(exits(0, from_file.env_remove("LIMBWISE_TOKEN")).stderr.contains("Uploaded 3 reports"));
    let driver = farm.driver_of("ci");
    assert!(driver["reports"] == 3 && driver["labels"]["build"] == "7", "{driver}");
}

#[test]
#[ignore = "needs Chromium, and Mesa's Vulkan drivers"]
fn chromium_joins_an_agent_over_https_and_retests_what_it_did_not_find() {
    let mut farm = Farm::start();
    farm.folder = browsers::with_browsers(farm.folder);
    let hunt = format!(
        "fuzz --on browser:./chromium {} --lowering shape=looped,zero=implicit --programs 2 --json",
        browsers::HUNT
    );
    let found = exits(1, &mut farm.on("desk", &hunt)).json();

    let mut agent = Watched::start(
        farm.on("shelf", &format!("agent --on browser --listen 0.0.0.0:0 --round 1s {EASY}")),
        true,
    );
    let link = agent.link();
    let port_and_secret = link.strip_prefix("https://").unwrap().split_once(':').unwrap().1;
    let url = format!("https://127.0.0.1:{port_and_secret}#start=Phone");
    let _browser = Watched::browser(farm.folder.path(), "chromium", &url);
    let driver = farm.driver_of("shelf");
    assert!(driver["backend"] == "browser" && driver["adapter"] == "Phone", "{driver}");
    assert_eq!(
        farm.verdict(found["findings"][0]["signature"].as_str().unwrap(), &driver).0,
        "failing"
    );
}

#[test]
fn the_simulator_is_never_reported() {
    let farm = Farm::start();
    let run = exits(0, &mut farm.on("a", "fuzz --on sim --programs 3 --seed 1"));
    assert!(run.stderr.contains("only adapters"), "{}", run.stderr);
    assert!(exits(2, &mut farm.on("a", "agent --on sim")).stderr.contains("only adapters"));
    assert_eq!(items(&farm.get("adapters")["items"]).count(), 0);
}

#[test]
fn bad_options_are_named_before_any_work() {
    let farm = Farm::start();
    for (arguments, words) in [
        ("agent --label plain", "KEY=VALUE"),
        ("agent --label a=1 --label a=2", "two different values"),
        ("agent --token-file missing", "missing"),
        ("fuzz --ca-file a.token", "no certificate"),
        ("agent --on vulkan:no-such-card", "no usable adapter matches"),
    ] {
        let stderr = exits(2, &mut farm.on("a", arguments)).stderr;
        assert!(stderr.contains(words), "{arguments}: {stderr}");
    }
    let stderr = exits(2, farm.on("a", "agent").env_remove("LIMBWISE_TOKEN")).stderr;
    assert!(stderr.contains("set LIMBWISE_TOKEN"), "{stderr}");
    for arguments in ["agent", "fuzz --label a=1"] {
        assert!(exits(2, &mut limbwise(&farm.folder, arguments)).stderr.contains("--server"));
    }
}
