//! `limbwise completions`

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use crate::terminal;

const NAME: &str = "limbwise";

const EXAMPLES: &str = "\
Examples:
  source <(limbwise completions bash)
  limbwise completions fish > ~/.config/fish/completions/limbwise.fish";

/// Print a script that lets a shell complete subcommands and options
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub fn execute(self, command: &Command) -> Result<()> {
        // clap_complete would offer hidden subcommands too.
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
        let mut offered = Command::new(NAME).version(env!("CARGO_PKG_VERSION")).subcommands(shown);
        // Into memory, because clap_complete panics when it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut offered, NAME, &mut script);
        terminal::write(&script)
    }
}
