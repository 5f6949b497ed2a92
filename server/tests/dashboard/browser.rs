//! The pages in a real browser.

use std::process::Command;

use super::farm::Farm;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --enable-logging=stderr --dump-dom";

/// The document as the browser understood it, and its log.
fn load(url: &str) -> (String, String) {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
    // It refuses to start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg(url).output().expect("Chromium is on PATH, or named in CHROMIUM");
    let [document, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{log}");
    (document, log)
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_loads_every_page_without_a_complaint() {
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
