//! Collects wide-integer mismatches per adapter and driver, over HTTP.
//!
//! The interface blocks, and brings its own threads: call it from outside any async runtime.
//!
//! ```
//! use limbwise_server::{Database, Options, Role, Server};
//!
//! let folder = tempfile::tempdir()?;
//! let database = Database::open(&folder.path().join("farm.db").to_string_lossy())?;
//! let token = database.create_token("rack-1", Role::Machine)?;
//!
//! let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
//! let server = Server::start(database, Options::default(), listener)?;
//! println!("LIMBWISE_TOKEN={token} limbwise agent --server http://{}", server.address());
//! server.stop();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dashboard;
mod database;
mod error;
mod http;
mod read;
mod server;
mod store;

pub use database::Database;
pub use error::Error;
pub use server::{Attachments, Options, Server};
pub use store::tokens::{Role, Token};

pub(crate) use http::AppState;
pub(crate) use http::auth::{Admin, Reader};
pub(crate) use http::problem::Problem;
