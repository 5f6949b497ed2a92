//! `limbwise devices`

use anyhow::Result;
use limbwise_gpu::{Backend, Runner};
use serde_json::json;

use crate::subjects::{self, INSTALL_HINT, Surveyed, browser};
use crate::{interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise devices
  VK_ICD_FILENAMES=build/my_icd.json limbwise devices --json";

/// List the adapters, and say whether each is usable
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// List this browser in place of the adapters: browser, browser:chromium, browser:firefox or browser:PATH
    #[arg(long, value_name = "BROWSER", value_parser = browser::Named::parse)]
    on: Vec<browser::Named>,
    #[command(flatten)]
    browser: browser::Options,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let stop = interrupt::flag()?;
        self.browser.open(&Vec::from_iter(&self.on), None, &stop)?;
        let runner =
            self.browser.opened().into_iter().fold(subjects::runner(stop)?, Runner::with_browsers);
        let backends = if self.on.is_empty() { Backend::ALL } else { &[Backend::Browser] };
        let adapters = subjects::survey(&runner, backends, |_| true)?;
        if adapters.iter().all(|adapter| adapter.unusable.is_some()) {
            terminal::log(format!("No usable adapter was found. {INSTALL_HINT}"));
        }
        for backend in
            Backend::ALL.iter().filter(|it| adapters.iter().all(|a| a.adapter.backend() != **it))
        {
            if let Some(log) = runner.listing_log(*backend) {
                terminal::log(format!("{backend} has no adapter:\n{}", terminal::indent(&log)));
            }
        }
        if self.json {
            let devices: Vec<_> = adapters.iter().map(to_json).collect();
            return terminal::print_json(&json!({ "devices": devices }));
        }
        adapters.iter().try_for_each(|adapter| terminal::print(describe(adapter)))
    }
}

fn selector(surveyed: &Surveyed) -> String {
    match surveyed.adapter.backend() {
        Backend::Browser => surveyed.adapter.on(),
        backend => format!("{backend}:#{}", surveyed.adapter.index()),
    }
}

fn describe(surveyed: &Surveyed) -> String {
    let capabilities = surveyed.adapter.capabilities();
    let yes_no = |has| if has { "yes" } else { "no" };
    let uses_fxc =
        surveyed.adapter.identity().details.get("dx12_compiler").is_some_and(|it| it == "Fxc");
    let hint = if uses_fxc { " (WGPU_DX12_COMPILER=dxc may give them)" } else { "" };
    let state = match &surveyed.unusable {
        Some(reason) => format!("unusable: {reason}"),
        None => format!(
            "usable as --on {}; 64-bit integers: {}{hint}; SPIR-V passthrough: {}",
            selector(surveyed),
            yes_no(capabilities.int64),
            yes_no(capabilities.spirv),
        ),
    };
    format!("{}\n{}", terminal::label(surveyed.adapter.identity()), terminal::indent(&state))
}

fn to_json(surveyed: &Surveyed) -> serde_json::Value {
    let (identity, capabilities) = (surveyed.adapter.identity(), surveyed.adapter.capabilities());
    json!({
        "on": selector(surveyed),
        "backend": identity.backend,
        "adapter": identity.adapter,
        "driver": identity.driver,
        "details": identity.details,
        "int64": capabilities.int64,
        "spirv": capabilities.spirv,
        "usable": surveyed.unusable.is_none(),
        "reason": surveyed.unusable,
    })
}

#[test]
fn fxc_is_said_to_be_why_there_are_no_64_bit_integers() {
    let identity = json!({"backend": "dx12", "adapter": "", "driver": "", "details": {"dx12_compiler": "Fxc"}});
    let adapter = json!({"backend": "Dx12", "index": 0, "identity": identity, "int64": false, "spirv": false});
    let surveyed = Surveyed { adapter: serde_json::from_value(adapter).unwrap(), unusable: None };
    assert!(describe(&surveyed).contains("integers: no (WGPU_DX12_COMPILER=dxc"));
}
