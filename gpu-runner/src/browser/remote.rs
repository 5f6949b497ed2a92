//! The devices that have joined. A device outlasts its pages.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use limbwise_fuzz::{Finding, Identity};
use limbwise_process::TICK;
use serde::Deserialize;
use serde_json::json;

use super::launch::Launcher;
use super::page::Page;
use crate::dispatch::{Dispatch, Fault, Link, Output};
use crate::resets::{MACHINE, Resets};
use crate::{Adapter, Backend, lock};

const MAX_DEVICES: usize = 256;
const MAX_NAME_CHARACTERS: usize = 64;
const MAX_SHOWN_FINDINGS: usize = 100;
/// How long work waits for a page to come back, as after a reload, before its device is absent.
const RETURN_TIME: Duration = Duration::from_secs(8);

/// What a page says of itself.
#[derive(Deserialize)]
pub(super) struct Hello {
    name: String,
    /// Random, and kept in the page's storage, to tell two devices of one name apart.
    key: String,
    browser: String,
    version: String,
    system: String,
    gpu: BTreeMap<String, String>,
    software: bool,
}

#[derive(Default)]
pub(super) struct Registry {
    pub devices: Mutex<Vec<Arc<Device>>>,
}

pub(super) struct Device {
    pub adapter: Adapter,
    pub resets: Arc<Resets>,
    launcher: Option<Arc<Launcher>>,
    /// The latest, with its key.
    page: Mutex<(Arc<Page>, String)>,
    programs: AtomicU64,
    /// By signature.
    findings: Mutex<BTreeMap<String, String>>,
}

impl Registry {
    /// The error is for the device's owner.
    pub fn join(
        &self,
        hello: &Hello,
        launcher: Option<Arc<Launcher>>,
    ) -> Result<Arc<Page>, String> {
        // Random, so that a page of an earlier run is not taken for one of this.
        let page = Arc::new(Page::new(getrandom::u64().map_err(|error| error.to_string())?));
        let (mut devices, mut identity) = (lock(&self.devices), hello.identity());
        if let Some(launcher) = &launcher {
            launcher.adopt(&page, &mut identity);
        }
        let latest = (Arc::clone(&page), hello.key.clone());
        if let Some(device) = devices.iter().find(|it| it.adapter.identity == identity) {
            let mut last = lock(&device.page);
            if last.0.ended().is_none() && last.1 != hello.key {
                return Err("Another device has this name. Choose another.".into());
            }
            std::mem::replace(&mut *last, latest).0.end();
        } else if devices.len() == MAX_DEVICES {
            return Err(format!("At most {MAX_DEVICES} devices can join."));
        } else {
            let resets = match (hello.software, &launcher) {
                (true, _) => Arc::new(Resets::without_watchdog()),
                (false, Some(_)) => Arc::clone(&MACHINE),
                (false, None) => Arc::default(),
            };
            let (backend, index) = (Backend::Browser, devices.len());
            let adapter = Adapter { backend, index, identity, int64: false, spirv: false };
            let (programs, findings) = Default::default();
            devices.push(Arc::new(Device {
                adapter,
                resets,
                launcher,
                page: Mutex::new(latest),
                programs,
                findings,
            }));
        }
        Ok(page)
    }

    pub fn device(&self, adapter: &Adapter) -> Arc<Device> {
        Arc::clone(&lock(&self.devices)[adapter.index])
    }

    /// The page of this id, unless it has ended.
    pub fn page(&self, id: u64) -> Option<(Arc<Device>, Arc<Page>)> {
        let with_page = |device: &Arc<Device>| Some((Arc::clone(device), device.page()));
        lock(&self.devices)
            .iter()
            .filter_map(with_page)
            .find(|(_, page)| page.id == id && page.ended().is_none())
    }
}

impl Hello {
    fn identity(&self) -> Identity {
        let short = |text: &str| plain(text, MAX_NAME_CHARACTERS);
        let (browser, version) = (short(&self.browser), short(&self.version));
        let mut identity = Identity::new(
            Backend::Browser.name(),
            &short(&self.name),
            &format!("{browser} {version}"),
        );
        let kind = if self.software { "Cpu" } else { "" };
        let own =
            [("driver_name", browser), ("os", short(&self.system)), ("device_type", kind.into())];
        let of_gpu = ["vendor", "architecture", "device", "description"]
            .map(|key| (format!("gpu_{key}"), short(self.gpu.get(key).map_or("", String::as_str))));
        let details = own.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(of_gpu);
        identity.details.extend(details.filter(|(_, value)| !value.is_empty()));
        identity
    }
}

/// A page's text on one line, without what could steer a terminal.
pub(super) fn plain(text: &str, characters: usize) -> String {
    text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(characters).collect()
}

impl Device {
    fn page(&self) -> Arc<Page> {
        Arc::clone(&lock(&self.page).0)
    }

    /// A browser that was started here is started again.
    pub fn is_absent(&self) -> bool {
        self.launcher.is_none() && self.page().ended() > Some(RETURN_TIME)
    }

    pub fn count(&self, programs: u64, finding: Option<&Finding>) {
        self.programs.fetch_add(programs, Ordering::Relaxed);
        let mut findings = lock(&self.findings);
        if let Some(finding) = finding.filter(|_| findings.len() < MAX_SHOWN_FINDINGS) {
            findings
                .entry(finding.signature.clone())
                .or_insert_with(|| format!("{} in {}", finding.kind, finding.title()));
        }
    }

    pub fn status(&self) -> serde_json::Value {
        json!({"programs": self.programs, "findings": Vec::from_iter(lock(&self.findings).values())})
    }
}

/// A device as one of its pages has it. A new page has a new WebGPU device, which must be checked anew.
pub(super) struct Connection {
    page: Arc<Page>,
    launcher: Option<Arc<Launcher>>,
    stop: Arc<AtomicBool>,
}

impl Connection {
    pub fn open(device: Arc<Device>, stop: Arc<AtomicBool>) -> Result<Self, Fault> {
        while device.page().ended().is_some() {
            match &device.launcher {
                _ if stop.load(Ordering::Relaxed) => return Err(Fault::Interrupted),
                _ if device.is_absent() => return Err(Fault::Absent),
                Some(launcher) => {
                    launcher.wait_for_page(&stop)?;
                    if device.page().ended().is_some()
                        && launcher.is_of_another(&device.adapter.identity)
                    {
                        return Err(Fault::Unusable(
                            "the browser came back with another version or GPU".into(),
                        ));
                    }
                }
                None => thread::sleep(TICK),
            }
        }
        Ok(Self { page: device.page(), launcher: device.launcher.clone(), stop })
    }
}

impl Link for Connection {
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Output, Fault> {
        let output = self.page.run(dispatch, deadline, &self.stop);
        if let (Err(Fault::Hang(_)), Some(launcher)) = (&output, &self.launcher) {
            launcher.restart();
        }
        output
    }
}
