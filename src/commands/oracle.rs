//! `limbwise oracle`

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::terminal;

const MAX_LINE_MIB: u64 = 64;

const EXAMPLES: &str = r#"Example:
  echo '{"op": "udiv", "type": "i256", "operands": ["0xff", 7]}' | limbwise oracle"#;

/// Answer each JSON line of standard input with a JSON line, until it ends
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn execute(self) -> Result<()> {
        let (mut stdin, most) = (io::stdin().lock(), MAX_LINE_MIB << 20);
        // Once the reader has left, the questions may never end.
        while !terminal::is_closed() {
            let mut line = Vec::new();
            let read = stdin.by_ref().take(most + 1).read_until(b'\n', &mut line);
            if read.context("cannot read standard input")? == 0 {
                break;
            }
            let line = line.strip_suffix(b"\n").unwrap_or(&line);
            if line.len() as u64 > most {
                // The line may never end either, so it is not skipped.
                let limit = format!("a question's line has at most {MAX_LINE_MIB} MiB");
                terminal::print_json(&json!({ "error": limit }))?;
                bail!(limit);
            } else if !line.trim_ascii().is_empty() {
                let answer = limbwise_formats::answer(&String::from_utf8_lossy(line));
                terminal::write(format!("{answer}\n").as_bytes())?;
            }
        }
        Ok(())
    }
}
