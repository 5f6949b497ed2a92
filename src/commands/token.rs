//! `limbwise token`.

use anyhow::Result;
use humantime::format_rfc3339_seconds;
use limbwise_server::{Role, Token};

use super::db::Location;
use crate::terminal;

const AFTER_HELP: &str = "\
Examples:
  limbwise token create rack-1 > rack-1.token
  limbwise token create maintainer --admin
  limbwise token revoke rack-1";

/// Manage the tokens that a server accepts
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    database: Location,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it; it cannot be shown again
    #[command(after_help = "Example:\n  limbwise token create rack-1 > rack-1.token")]
    Create {
        /// The machine or the person that will hold it
        name: String,
        /// Allow triage too
        #[arg(long)]
        admin: bool,
        /// Allow nothing but reading a private server; its holder is no machine
        #[arg(long, conflicts_with = "admin")]
        read_only: bool,
    },
    /// List the tokens' names
    #[command(after_help = "Example:\n  limbwise token list --db farm.db")]
    List,
    /// Make every server refuse a token from now on
    #[command(after_help = "Example:\n  limbwise token revoke rack-1")]
    Revoke {
        /// The name that it was made with
        name: String,
    },
}

impl Args {
    pub fn execute(self) -> Result<()> {
        match self.action {
            Action::Create { name, admin, read_only } => {
                let role = if admin {
                    Role::Admin
                } else if read_only {
                    Role::Reader
                } else {
                    Role::Machine
                };
                terminal::print(self.database.create()?.create_token(&name, role)?)
            }
            Action::List => list(&self.database.open()?.tokens()?),
            Action::Revoke { name } => {
                self.database.open()?.revoke_token(&name)?;
                terminal::log(format!("Revoked {name}."));
                Ok(())
            }
        }
    }
}

fn list(tokens: &[Token]) -> Result<()> {
    if tokens.is_empty() {
        terminal::log("There are no tokens. Make one with `limbwise token create NAME`.");
    }
    let width = tokens.iter().map(|token| token.name.chars().count()).max().unwrap_or(0);
    tokens.iter().try_for_each(|Token { name, role, created, revoked, .. }| {
        let role = format!("{role:?}").to_lowercase();
        let created = format_rfc3339_seconds(*created);
        let revoked = revoked.map(|time| format!("  revoked {}", format_rfc3339_seconds(time)));
        terminal::print(format!(
            "{name:width$}  {role:7}  created {created}{}",
            revoked.unwrap_or_default()
        ))
    })
}
