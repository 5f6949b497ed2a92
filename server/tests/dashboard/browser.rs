//! The pages in a real browser.

use std::process::Command;

use super::farm::Farm;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --enable-logging=stderr";

/// The command, and its profile.
fn chromium() -> (Command, tempfile::TempDir) {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
    // It refuses to start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    (chromium, profile)
}

/// The document as the browser understood it, and its log.
fn load(url: &str) -> (String, String) {
    let (mut chromium, _profile) = chromium();
    let output = chromium
        .args(["--dump-dom", url])
        .output()
        .expect("Chromium is on PATH, or named in CHROMIUM");
    let [document, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{log}");
    (document, log)
}

#[test]
#[ignore = "needs Chromium"]
fn exhaustive_chromium_loads_every_page_without_a_complaint() {
    let farm = Farm::on_sqlite(Default::default());
    let check = |path: &str, text: &str| {
        let (document, log) = load(&farm.url(path));
        assert!(document.contains(text) && document.contains("</footer>"), "{path}: {document}");
        // Where a breach of the content security policy or a refused stylesheet would show.
        assert!(!log.contains(":CONSOLE"), "{path}: {log}");
    };
    check("/", "Connect the first machine");
    for path in farm.hostile_pages() {
        check(&path, "&lt;script&gt;alert(1)&lt;/script&gt;");
    }
}

#[cfg(unix)]
mod triage {
    use std::net::{TcpListener, TcpStream};
    use std::process::{Child, Command, Stdio};
    use std::time::Duration;

    use limbwise_server::Options;
    use serde_json::json;

    use crate::dashboard::farm::{Farm, driver, mismatch};
    use crate::dashboard::storage::Storage;
    use crate::dashboard::tab::Tab;

    /// Signs in, triages, has another site try to undo that, and looks again after a restart.
    fn triage(mut farm: Farm, site: &str) {
        for (width, op) in [(1280, "add"), (375, "sub")] {
            let (bug, link) = (mismatch(op, 64), format!("https://tracker.example/{op}"));
            farm.found(&driver("card", "1.0"), &[&bug]);
            let (page, mut tab) =
                (format!("{site}/findings/{}", bug.signature), Tab::open(super::chromium(), width));
            tab.go(&page);
            tab.assert_shows("Sign in");
            if tab.evaluate("document.forms.length") == 0 {
                tab.leave_by("document.querySelector('#triage a').click()");
            }
            tab.submit("Sign in", json!({"token": farm.admin}));
            tab.submit("Save", json!({"standing": "reported"}));
            tab.assert_shows("needs its tracker link");
            tab.submit("Save", json!({"tracker": link}));
            tab.assert_shows(&format!("Tracked at {link}"));

            // Even with the form's key, which no other site has.
            let key = tab.evaluate("document.forms[0].key.value");
            let forged = format!(
                "<form method=post action={page}/triage><input name=key value={key}><input name=standing value=invalid><button>Win</button>"
            );
            tab.go("data:text/html,elsewhere");
            tab.evaluate(&format!("document.body.innerHTML = {}", json!(forged)));
            tab.submit("Win", json!({}));
            tab.assert_shows("Nothing was changed");

            farm = farm.restart();
            tab.go(&page);
            tab.assert_shows(&format!("maintainer marked it as open, reported at {link}"));
            assert_eq!(tab.evaluate("document.forms[0].standing.value"), "reported");
            for path in
                ["/", "/findings", "/machines", &format!("/drivers/{}", driver("card", "1.0").id())]
            {
                tab.go(&format!("{site}{path}"));
                tab.assert_shows("card");
            }
        }
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn exhaustive_chromium_triages_on_sqlite() {
        let farm = Farm::on_sqlite(Options::default());
        let site = farm.url("");
        triage(farm, &site);
    }

    struct Proxy(Child);

    impl Drop for Proxy {
        fn drop(&mut self) {
            _ = (self.0.kill(), self.0.wait());
        }
    }

    #[test]
    #[ignore = "needs Chromium, PostgreSQL, openssl and socat"]
    fn chromium_triages_on_a_private_server_with_postgres_behind_https() {
        let mut options = Options::default();
        options.private = true;
        let (farm, folder) =
            (Farm::start(Storage::postgres(), options), tempfile::tempdir().unwrap());
        let certify =
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem";
        assert!(
            Command::new("openssl")
                .args(certify.split(' '))
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let listen = format!(
            "OPENSSL-LISTEN:{},bind=127.0.0.1,fork,reuseaddr,cert=cert.pem,key=key.pem,verify=0",
            address.port()
        );
        let mut socat = Command::new("socat");
        socat
            .args([listen, farm.url("").replace("http://", "TCP:")])
            .current_dir(&folder)
            .stderr(Stdio::null());
        let _proxy = Proxy(socat.spawn().unwrap());
        assert!((0..600).any(|_| {
            TcpStream::connect(address)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        }));
        triage(farm, &format!("https://{address}"));
    }
}
