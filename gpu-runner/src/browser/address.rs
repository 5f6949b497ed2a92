//! Where the page is served: the socket, the secret in the link, and the certificate.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err as fs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

const SECRET_BYTES: usize = 16;

/// How browsers reach the page.
#[derive(Clone, Debug)]
pub struct Listen {
    /// On any but loopback, the page is served over HTTPS.
    pub address: SocketAddr,
    /// The PEM files of a certificate chain and its key, in place of a self-signed one.
    pub certificate: Option<(PathBuf, PathBuf)>,
    /// Keeps the secret and the self-signed certificate.
    pub folder: PathBuf,
}

pub(super) struct Bound {
    pub listener: TcpListener,
    pub tls: Option<Arc<ServerConfig>>,
    pub secret: String,
    pub link: String,
}

impl Listen {
    pub(super) fn bind(&self) -> io::Result<Bound> {
        let listener = TcpListener::bind(self.address)?;
        let file = self.folder.join("link-secret");
        let secret = kept(&file, new_secret)?.trim().to_owned();
        if secret.len() < 2 * SECRET_BYTES || !secret.bytes().all(|it| it.is_ascii_alphanumeric()) {
            return Err(io::Error::other(format!("{} is damaged; delete it", file.display())));
        }
        let host = reachable(self.address.ip())?;
        let tls = match &self.certificate {
            Some((chain, key)) => Some(tls(&fs::read(chain)?, &fs::read(key)?)?),
            None if self.address.ip().is_loopback() => None,
            None => {
                let both = kept(&self.folder.join("certificate.pem"), || self_signed(host))?;
                Some(tls(both.as_bytes(), both.as_bytes())?)
            }
        };
        bound(listener, host, tls, secret)
    }
}

/// For one browser on this machine.
pub(super) fn private() -> io::Result<Bound> {
    let host = Ipv4Addr::LOCALHOST.into();
    bound(TcpListener::bind((host, 0))?, host, None, new_secret()?)
}

fn bound(
    listener: TcpListener,
    host: IpAddr,
    tls: Option<Arc<ServerConfig>>,
    secret: String,
) -> io::Result<Bound> {
    let scheme = if tls.is_some() { "https" } else { "http" };
    let link =
        format!("{scheme}://{}/{secret}/", SocketAddr::new(host, listener.local_addr()?.port()));
    Ok(Bound { listener, tls, secret, link })
}

/// An address of this machine in place of "any".
fn reachable(host: IpAddr) -> io::Result<IpAddr> {
    if !host.is_unspecified() {
        return Ok(host);
    }
    let mut own = if_addrs::get_if_addrs()?.into_iter().map(|interface| interface.ip());
    Ok(own.find(|it| it.is_ipv4() && !it.is_loopback()).unwrap_or(Ipv4Addr::LOCALHOST.into()))
}

/// A file that is made once, and that only its owner can read.
fn kept(path: &Path, make: impl FnOnce() -> io::Result<String>) -> io::Result<String> {
    if let (false, Some(folder)) = (path.exists(), path.parent()) {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(make()?.as_bytes())?;
        file.as_file().sync_all()?;
        // If another process was first, its file is as good.
        let _ = file.persist_noclobber(path);
    }
    fs::read_to_string(path)
}

fn new_secret() -> io::Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn self_signed(host: IpAddr) -> io::Result<String> {
    let made = rcgen::generate_simple_self_signed([host.to_string()]).map_err(io::Error::other)?;
    Ok(made.cert.pem() + &made.signing_key.serialize_pem())
}

fn tls(chain: &[u8], key: &[u8]) -> io::Result<Arc<ServerConfig>> {
    let build = || -> Result<_, Box<dyn std::error::Error>> {
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is easy to build"
        )]
        let config = ServerConfig::builder_with_provider(crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(config.with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?.into())
    };
    build().map_err(|error| {
        io::Error::other(format!("the PEM certificate and key cannot be used: {error}"))
    })
}
