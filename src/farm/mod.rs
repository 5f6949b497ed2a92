//! What `agent`, `fuzz --server` and `sweep --server` share: the way to a server.

mod devices;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use limbwise_agent::{Agent, Client, Delivery, Spool};
use limbwise_fuzz::Summary;
use limbwise_protocol::{MAX_ENTRIES, MAX_NAME_BYTES};

use crate::subjects;
use crate::terminal::{self, count};

pub const TOKEN_VARIABLE: &str = "LIMBWISE_TOKEN";

/// How long a run that uploads once keeps trying.
const RETRY_TIME: Duration = Duration::from_secs(5);

/// The options that say where to report.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reporting")]
pub struct Options {
    /// Report to this Limbwise server, with the token in LIMBWISE_TOKEN
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Read the token from this file
    #[arg(long, value_name = "FILE", requires = "server")]
    token_file: Option<PathBuf>,
    /// Trust the certificate authorities in this PEM file, in place of the public ones
    #[arg(long, value_name = "FILE", requires = "server")]
    ca_file: Option<PathBuf>,
    /// Tell a local build from others with the same version, such as commit=4f2a; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "server", value_parser = parse_label)]
    label: Vec<(String, String)>,
    /// Where reports wait until the server has them
    #[arg(long, value_name = "DIR", requires = "server", default_value = "limbwise-spool")]
    pub spool: PathBuf,
}

impl Options {
    /// An agent for the adapters that `subjects` picks, if there is a server. Nothing is sent yet.
    pub fn agent(
        &self,
        subjects: &subjects::Options,
        spool_limit: u64,
        stop: &Arc<AtomicBool>,
    ) -> Result<Option<Agent>> {
        let Some(server) = &self.server else { return Ok(None) };
        ensure!(
            !subjects.pinned()?.lowering().or_default().is_optimised(),
            "a farm tests drivers, so optimise=spirv-opt cannot go with --server"
        );
        let _ = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).try_init();
        let ca = self.ca_file.as_ref().map(fs_err::read).transpose()?;
        let (client, labels) =
            (Client::new(server, &self.token()?, ca.as_deref())?, self.labels()?);
        let client = self.token_file.iter().fold(client, |client, file| client.token_file(file));
        let list = devices::lister(subjects.clone(), Arc::clone(stop))?;
        let agent = Agent::new(client, Spool::open(&self.spool, spool_limit)?, list);
        Ok(Some(agent.labels(labels).stop(Arc::clone(stop))))
    }

    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.token_file.iter().chain(&self.ca_file).cloned()
    }

    /// Uploads one campaign and its retests. It is an error if the server lacks any of it.
    pub fn upload(&self, agent: &mut Agent, summary: &Summary) -> Result<()> {
        let mut of_adapters = summary.clone();
        of_adapters.subjects.retain(|subject| subject.description.is_adapter);
        if of_adapters.subjects.len() < summary.subjects.len() {
            terminal::log(
                "warning: only adapters are reported to a server, and `--on` names something else",
            );
        }
        agent.submit(&of_adapters)?;
        let delivery = agent.flush(RETRY_TIME)?;
        terminal::log(format!("Uploaded {}.", count(delivery.sent, "report")));
        self.shortfall(&delivery).map_or(Ok(()), |shortfall| bail!(shortfall))
    }

    /// What did not reach the server, if anything.
    pub fn shortfall(&self, delivery: &Delivery) -> Option<String> {
        let mut lines = Vec::new();
        if delivery.waiting > 0 {
            lines.push(format!(
                "{} stayed in the spool {}, for the next run with --server to upload: {}",
                count(delivery.waiting, "report"),
                self.spool.display(),
                delivery.trouble.as_deref().unwrap_or("interrupted"),
            ));
        }
        if delivery.set_aside > 0 {
            let (files, folder) = (count(delivery.set_aside, "file"), self.spool.join("set-aside"));
            lines.push(format!("{files} cannot be uploaded; see why in {}", folder.display()));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn token(&self) -> Result<String> {
        match &self.token_file {
            Some(file) => Ok(fs_err::read_to_string(file)?),
            // The error would quote a value that is not UTF-8.
            None => env::var(TOKEN_VARIABLE).ok().with_context(|| {
                format!(
                    "there is no token; set {TOKEN_VARIABLE} or give --token-file. \
                     `limbwise token create NAME` on the server makes one"
                )
            }),
        }
    }

    fn labels(&self) -> Result<BTreeMap<String, String>> {
        let labels: BTreeMap<_, _> = self.label.iter().cloned().collect();
        for (key, value) in &self.label {
            ensure!(labels[key] == *value, "the label `{key}` is given two different values");
        }
        ensure!(labels.len() <= MAX_ENTRIES, "there may be at most {MAX_ENTRIES} labels");
        Ok(labels)
    }
}

fn parse_label(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    let (key, value) = pair.context("it is not of the form KEY=VALUE")?;
    ensure!(key.len().max(value.len()) <= MAX_NAME_BYTES, "it is over {MAX_NAME_BYTES} bytes");
    Ok((key.to_owned(), value.to_owned()))
}
