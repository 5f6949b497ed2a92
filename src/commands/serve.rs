//! `limbwise serve`.

use std::net::TcpListener;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use limbwise_server::{Options, Server};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::db::Location;
use crate::{interrupt, terminal};

const AFTER_HELP: &str = "\
Examples:
  limbwise serve
  limbwise serve --listen 0.0.0.0:8080 --db postgres://limbwise@db/limbwise --private";

/// Collect a farm's reports, and show them on a dashboard
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    database: Location,
    /// The address and port; port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Ask for a token on pages, lists and metrics too
    #[arg(long)]
    private: bool,
    /// The writes that one token may make each second
    #[arg(long, value_name = "N", default_value_t = Options::default().rate)]
    rate: NonZeroU32,
    /// Log JSON lines
    #[arg(long)]
    log_json: bool,
    /// Log every request, and not only those that fail
    #[arg(long)]
    log_requests: bool,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        self.start_logging()?;
        let stop = interrupt::flag()?;
        let listener = TcpListener::bind(&self.listen)
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let mut options = Options::default();
        options.private = self.private;
        options.rate = self.rate;
        options.attachments = Arc::new(limbwise_gpu::reproducer);
        let server = Server::start(self.database.create()?, options, listener)?;
        terminal::print(format!("Listening on http://{}", server.address()))?;

        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(50));
        }
        tracing::info!("stopping");
        server.stop();
        Ok(())
    }

    fn start_logging(&self) -> Result<()> {
        let level = if self.log_requests { Level::DEBUG } else { Level::INFO };
        let ours = Targets::new().with_targets([("limbwise", level)]).with_default(Level::ERROR);
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines =
            if self.log_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
        Ok(tracing_subscriber::registry().with(lines).with(ours).try_init()?)
    }
}
