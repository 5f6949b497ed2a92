//! `--on browser` and `--on browser:NAME`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use limbwise_gpu::{Browsers, Listen};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use crate::terminal;

/// Fixed, since a page's storage, and so its device's name, belongs to one address.
const DEFAULT_ADDRESS: ([u8; 4], u16) = ([127, 0, 0, 1], 8081);

#[derive(Clone, PartialEq)]
pub enum Named {
    /// Each browser that opens the link.
    Link,
    Started(String),
}

impl Named {
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.strip_prefix("browser:").filter(|name| !name.is_empty());
        let named = name
            .map(|name| Self::Started(name.into()))
            .or((text == "browser").then_some(Self::Link));
        named.context(
            "a browser is `browser`, `browser:chromium`, `browser:firefox` or `browser:PATH`",
        )
    }
}

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Serve the page of `--on browser` here; any address but loopback gets HTTPS [default: 127.0.0.1:8081]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// The page's certificate chain, as PEM [default: a self-signed one, which is kept]
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    #[arg(skip)]
    opened: Arc<OnceLock<Arc<Browsers>>>,
}

impl Options {
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.cert.iter().chain(&self.key).cloned()
    }

    pub fn opened(&self) -> Option<Arc<Browsers>> {
        self.opened.get().cloned()
    }

    /// Starts the named browsers and serves the link, once. With a `folder` for the link's secret, as
    /// an agent has, it does not wait for a browser to open the link.
    pub fn open(&self, named: &[&Named], folder: Option<&Path>, stop: &AtomicBool) -> Result<()> {
        let has_link = named.contains(&&Named::Link);
        ensure!(
            has_link || (self.listen.is_none() && self.cert.is_none()),
            "--listen and --cert need `--on browser`"
        );
        if named.is_empty() || self.opened.get().is_some() {
            return Ok(());
        }
        let mut browsers = Browsers::new()?;
        for (position, browser) in named.iter().enumerate() {
            if let (Named::Started(name), false) = (browser, named[..position].contains(browser)) {
                browsers.start(name, stop)?;
            }
        }
        let started = browsers.adapters().len();
        if has_link {
            self.serve(&browsers, folder)?;
        }
        while has_link && folder.is_none() && browsers.adapters().len() == started {
            ensure!(!stop.load(Ordering::Relaxed), "nothing was checked: no browser pressed Start");
            thread::sleep(Duration::from_millis(50));
        }
        self.opened.get_or_init(|| Arc::new(browsers));
        Ok(())
    }

    fn serve(&self, browsers: &Browsers, folder: Option<&Path>) -> Result<()> {
        let folder =
            folder.map(Path::to_owned).or_else(|| Some(dirs::data_local_dir()?.join("limbwise")));
        let listen = Listen {
            address: self.listen.unwrap_or(DEFAULT_ADDRESS.into()),
            certificate: self.cert.clone().zip(self.key.clone()),
            folder: folder.context("there is no home folder to keep the link's secret in")?,
        };
        let link = browsers
            .listen(&listen)
            .with_context(|| format!("cannot serve the page on {}", listen.address))?;
        if !listen.address.ip().is_loopback() {
            // For a dark terminal. Cameras read the inverse too.
            let code = QrCode::new(&link)?;
            terminal::log(
                code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build(),
            );
            if listen.certificate.is_none() {
                terminal::log(
                    "The certificate is self-signed, so each browser will warn of it once.",
                );
            }
        }
        terminal::log(format!("Open this link in a browser, and press Start: {link}"));
        Ok(())
    }
}
