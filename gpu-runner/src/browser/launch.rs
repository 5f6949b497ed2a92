//! Keeps a headless browser running on the page, with a profile that is thrown away.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use limbwise_fuzz::Identity;
use limbwise_process::{Child, Deadline, Error, TICK};

use super::page::Page;
use crate::NO_SHADER_CACHES;
use crate::dispatch::Fault;
use crate::lock;
use crate::supervisor::{START_DEADLINE, TRIES};

const PROGRAMS: [(&str, &[&str]); 2] = [
    ("chromium", &["chromium", "chromium-browser", "google-chrome", "chrome"]),
    ("firefox", &["firefox", "firefox-esr"]),
];

/// Without the first three, a headless Chromium ignores the GPU; the fourth is for a machine
/// without one. Limbwise rations resets itself.
const CHROMIUM_FLAGS: [&str; 13] = [
    "--enable-gpu",
    "--enable-unsafe-webgpu",
    "--ignore-gpu-blocklist",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-process-crash-limit",
    "--disable-domain-blocking-for-3d-apis",
    "--disable-gpu-shader-disk-cache",
    "--headless=new",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

const FIREFOX_PREFERENCES: &str = r#"
user_pref("dom.webgpu.enabled", true);
user_pref("gfx.webgpu.ignore-blocklist", true);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
"#;

pub(super) struct Launcher {
    program: PathBuf,
    /// Of the browser that is running.
    page: Mutex<Option<(Arc<Page>, Identity)>>,
    failure: Mutex<Option<String>>,
    must_end: AtomicBool,
    is_dropped: AtomicBool,
}

/// Dropping it ends the browser, and removes its profile.
pub(super) struct Started(Arc<Launcher>, Option<JoinHandle<()>>);

impl Launcher {
    pub fn find(name: &str) -> io::Result<Self> {
        let names = PROGRAMS
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(std::slice::from_ref(&name), |it| it.1);
        let program = names.iter().find_map(|name| which::which(name).ok());
        let program = program.ok_or(io::Error::new(
            ErrorKind::NotFound,
            "there is no such program; install it, or give its path",
        ))?;
        let (page, failure, must_end, is_dropped) = Default::default();
        Ok(Self { program, page, failure, must_end, is_dropped })
    }

    pub fn start(self: &Arc<Self>, link: String) -> io::Result<Started> {
        let launcher = Arc::clone(self);
        let thread = thread::Builder::new().spawn(move || launcher.keep_running(&link))?;
        Ok(Started(Arc::clone(self), Some(thread)))
    }

    /// Takes a page for this browser's, and names its device after the machine.
    pub fn adopt(&self, page: &Arc<Page>, identity: &mut Identity) {
        identity.adapter = gethostname::gethostname().to_string_lossy().into_owned();
        let name = if self.is_firefox() { "firefox" } else { "chromium" };
        identity.details.insert("started_as".into(), name.into());
        *lock(&self.page) = Some((Arc::clone(page), identity.clone()));
    }

    pub fn is_of_another(&self, identity: &Identity) -> bool {
        lock(&self.page).as_ref().is_some_and(|(_, own)| own != identity)
    }

    pub fn wait_for_page(&self, stop: &AtomicBool) -> Result<(), Fault> {
        while !self.has_page() {
            if let Some(why) = &*lock(&self.failure) {
                return Err(Fault::Unusable(format!("{}: {why}", self.program.display())));
            } else if stop.load(Ordering::Relaxed) {
                return Err(Fault::Interrupted);
            }
            thread::sleep(TICK);
        }
        Ok(())
    }

    /// A browser that has worked may only need a new start.
    pub fn give_up(&self, why: String) {
        if lock(&self.page).is_some() { self.restart() } else { self.fail(why) }
    }

    fn fail(&self, why: String) {
        lock(&self.failure).get_or_insert(why);
    }

    pub fn restart(&self) {
        self.must_end.store(true, Ordering::Relaxed);
    }

    fn is_firefox(&self) -> bool {
        self.program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .contains("firefox")
    }

    fn has_page(&self) -> bool {
        lock(&self.page).as_ref().is_some_and(|(page, _)| page.ended().is_none())
    }

    fn keep_running(&self, link: &str) {
        let mut failed_starts = 0;
        while !self.is_dropped.load(Ordering::Relaxed) && lock(&self.failure).is_none() {
            let printed = self.run(link).unwrap_or_else(|error| format!(": {error}"));
            match lock(&self.page).take() {
                Some((page, _)) => {
                    page.end();
                    failed_starts = 0;
                }
                None if failed_starts + 1 == TRIES => {
                    self.fail(format!("it does not open the page{printed}"))
                }
                None => failed_starts += 1,
            }
        }
    }

    /// Runs the browser until it exits, must end or loses its page, and quotes its last output.
    fn run(&self, link: &str) -> io::Result<String> {
        const LOOK: Duration = Duration::from_millis(250);
        let profile = tempfile::Builder::new().prefix("limbwise-").tempdir()?;
        let mut command = self.command(profile.path())?;
        command.arg(format!("{link}#start"));
        let discard = |stdout: &mut _| {
            io::copy(stdout, &mut io::sink()).and(Err(ErrorKind::UnexpectedEof.into()))
        };
        let (mut child, mut without_page) = (Child::start(command, 2000, discard)?, Duration::ZERO);
        while !self.must_end.swap(false, Ordering::Relaxed)
            && matches!(
                child.wait(&mut Deadline::new(LOOK, &self.is_dropped)),
                Err(Error::TimedOut)
            )
        {
            without_page = if self.has_page() { Duration::ZERO } else { without_page + LOOK };
            match lock(&self.page).is_some() {
                // The tab has crashed.
                true if without_page > START_DEADLINE / 10 => break,
                false if without_page > START_DEADLINE => {
                    self.fail(format!("it does not open the page{}", child.kill_and_quote()));
                    break;
                }
                _ => {}
            }
        }
        Ok(child.kill_and_quote())
    }

    fn command(&self, profile: &Path) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        // Reports quote what a browser prints, so it gets no token.
        command
            .envs(NO_SHADER_CACHES.iter().copied())
            .env("TMPDIR", profile)
            .env_remove("LIMBWISE_TOKEN");
        // A browser does not notice that this process was killed.
        #[cfg(target_os = "linux")]
        // SAFETY: the closure makes one system call, and touches no memory.
        #[allow(unsafe_code)]
        unsafe {
            use rustix::process::{Signal, set_parent_process_death_signal};
            let die_with_parent = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
            std::os::unix::process::CommandExt::pre_exec(&mut command, die_with_parent);
        }
        if self.is_firefox() {
            std::fs::write(profile.join("user.js"), FIREFOX_PREFERENCES)?;
            command.args(["--headless", "--no-remote", "--profile"]).arg(profile);
        } else {
            command
                .args(CHROMIUM_FLAGS)
                .arg(OsString::from_iter(["--user-data-dir=".as_ref(), profile.as_os_str()]));
            #[cfg(unix)]
            command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        }
        Ok(command)
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, Ordering::Relaxed);
        let _ = self.1.take().map(JoinHandle::join);
    }
}
