//! `limbwise db`, and the `--db` option.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use limbwise_server::Database;

use crate::output::{Content, Output};
use crate::terminal;

const AFTER_HELP: &str = "\
Examples:
  limbwise db export -o farm.jsonl
  limbwise db import farm.jsonl --db postgres://limbwise@db/limbwise
  limbwise db prune --older-than 30d";

/// Export, import or prune a server's database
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
    /// Write everything as JSON lines, with the tokens' hashes; a server may be running
    #[command(after_help = "Example:\n  limbwise db export -o farm.jsonl")]
    Export {
        /// Write to this file and not to standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Read an export into an empty database: all of it, or nothing
    #[command(after_help = "Example:\n  limbwise db import farm.jsonl --db restored.db")]
    Import {
        /// The export [default: standard input]
        file: Option<PathBuf>,
    },
    /// Forget old reports' ids and silent machines; findings, states and counts stay
    #[command(after_help = "Example:\n  limbwise db prune --older-than 30d")]
    Prune {
        /// A report that is sent again after this long counts twice
        #[arg(long, value_name = "AGE", default_value = "90d", value_parser = humantime::parse_duration)]
        older_than: Duration,
    },
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let (done, rows) = match self.action {
            Action::Export { output: None } => {
                ("Exported", self.database.open()?.export(io::stdout().lock())?)
            }
            Action::Export { output: Some(path) } => {
                let output = Output::new(&path, Content::Private, &[&self.database.db])?;
                let database = self.database.open()?;
                ("Exported", output.write_with(|file| Ok(database.export(file)?))?)
            }
            Action::Import { file } => {
                let input: Box<dyn io::Read> = match file.filter(|path| path != Path::new("-")) {
                    Some(path) => Box::new(fs_err::File::open(path)?),
                    None => Box::new(io::stdin()),
                };
                let imported = self.database.create()?.import(BufReader::new(input));
                ("Imported", imported.context("nothing was imported")?)
            }
            Action::Prune { older_than } => ("Removed", self.database.open()?.prune(older_than)?),
        };
        terminal::log(format!("{done} {}.", terminal::count(rows, "row")));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Location {
    /// A SQLite file, or postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, global = true, value_name = "URL", default_value = "limbwise.db")]
    #[arg(env = "LIMBWISE_DB", hide_env_values = true)]
    db: String,
}

impl Location {
    /// Opens the database, which must be there.
    pub fn open(&self) -> Result<Database> {
        Database::open_existing(&self.db).with_context(|| self.failure())
    }

    /// Opens the database, or makes the file.
    pub fn create(&self) -> Result<Database> {
        Database::open(&self.db).with_context(|| self.failure())
    }

    fn failure(&self) -> String {
        // A URL or a connection string may hold a password, which comes after one of these.
        let name = self.db.split([':', '=']).next().unwrap_or_default();
        format!("cannot open the database ({name})")
    }
}
