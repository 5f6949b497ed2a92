//! A tab of headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct Tab {
    chromium: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    _profile: tempfile::TempDir,
}

impl Tab {
    pub fn open(chromium: (Command, tempfile::TempDir), width: u32) -> Self {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "exec \"$@\" 3<&0 4>&1 >/dev/null 2>&1", "sh"])
            .arg(chromium.0.get_program())
            .args(chromium.0.get_args());
        shell
            .args(["--remote-debugging-pipe", "--ignore-certificate-errors"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let mut tab = Self {
            replies: BufReader::new(child.stdout.take().unwrap()),
            chromium: child,
            session: None,
            _profile: chromium.1,
        };
        let target =
            tab.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        tab.session = tab.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].as_str().map(String::from);
        tab.call("Page.enable", json!({}));
        tab.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
        tab
    }

    pub fn go(&mut self, url: &str) {
        self.send("Page.navigate", json!({"url": url}));
        self.receive(|message| message["method"] == "Page.loadEventFired");
    }

    /// Fills in the form that has this button, and presses it.
    pub fn submit(&mut self, button: &str, fields: Value) {
        self.leave_by(&format!(
            "const button = [...document.querySelectorAll('button')].find(it => it.textContent == {});
             for (const [name, value] of Object.entries({fields})) button.form.elements[name].value = value;
             button.click()",
            json!(button)
        ));
    }

    /// Runs a script that leads to another page, and waits for that.
    pub fn leave_by(&mut self, script: &str) {
        self.send("Runtime.evaluate", json!({"expression": format!("{{ {script} }}")}));
        self.receive(|message| message["method"] == "Page.loadEventFired");
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}))["result"]["value"].clone()
    }

    /// The page has this text, and needs no sideways scrolling.
    #[track_caller]
    pub fn assert_shows(&mut self, text: &str) {
        let shown = self.evaluate("document.body.innerText");
        assert!(shown.as_str().unwrap().contains(text), "{shown}");
        assert_eq!(
            self.evaluate("document.documentElement.scrollWidth <= innerWidth"),
            true,
            "{shown}"
        );
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.send(method, parameters);
        self.receive(|message| message["id"] == id)["result"].clone()
    }

    fn send(&mut self, method: &str, parameters: Value) -> u32 {
        let id = fastrand::u32(1..1 << 30);
        let mut message = json!({"id": id, "method": method, "params": parameters});
        self.session.iter().for_each(|session| message["sessionId"] = session.as_str().into());
        write!(self.chromium.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        id
    }

    fn receive(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        let mut messages = (&mut self.replies)
            .split(0)
            .map(|bytes| serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap());
        let is_error = |message: &Value| {
            message.get("error").is_some() || message["result"].get("exceptionDetails").is_some()
        };
        let message = messages
            .find(|message| is_awaited(message) || is_error(message))
            .expect("Chromium has ended");
        assert!(!is_error(&message), "{message}");
        message
    }
}

/// Chromium ends when its pipe is closed.
impl Drop for Tab {
    fn drop(&mut self) {
        _ = self.chromium.wait();
    }
}
