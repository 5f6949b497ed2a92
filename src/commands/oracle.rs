//! `limbwise oracle`

use std::io::{self, BufRead, Write};

use anyhow::{Context, Result};

const EXAMPLES: &str = r#"Example:
  echo '{"op": "udiv", "type": "i256", "operands": ["0xff", 7]}' | limbwise oracle"#;

/// Answer each JSON line of standard input with a JSON line, until it ends
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn execute(self) -> Result<()> {
        let mut stdout = io::stdout().lock();
        for line in io::stdin().lock().split(b'\n') {
            let line = line.context("cannot read standard input")?;
            if !line.trim_ascii().is_empty() {
                let answer = limbwise_formats::answer(&String::from_utf8_lossy(&line));
                match writeln!(stdout, "{answer}").and_then(|()| stdout.flush()) {
                    // The reader has left, and the questions may never end.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                    written => written.context("cannot write to standard output")?,
                }
            }
        }
        Ok(())
    }
}
