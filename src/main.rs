//! The `limbwise` command.

mod campaign;
mod cases;
mod commands;
mod farm;
mod findings;
mod interrupt;
mod junit;
mod negative;
mod output;
mod shard;
mod shell;
mod subjects;
mod terminal;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use commands::{
    agent, check, completions, devices, emit, eval, fuzz, generate, import, oracle, polyfill,
    reduce, run, sweep, test,
};

/// A campaign on a compiler spends a fifth of its own time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const AFTER_HELP: &str = "\
Examples:
  limbwise fuzz --time 30s
  limbwise eval udiv i256 0xff 7

Exit status:
  0  everything agreed
  1  a bug was found, or an expectation failed
  2  bad usage, bad input, or nothing could be checked";

/// Finds wide-integer bugs in GPU drivers, shader translators and compilers
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
enum Command {
    Devices(devices::Args),
    Eval(eval::Args),
    Run(run::Args),
    Test(test::Args),
    Fuzz(fuzz::Args),
    Sweep(sweep::Args),
    Reduce(reduce::Args),
    Emit(emit::Args),
    Polyfill(polyfill::Args),
    Check(check::Args),
    Import(import::Args),
    Gen(generate::Args),
    Oracle(oracle::Args),
    Agent(agent::Args),
    #[cfg(feature = "server")]
    Serve(commands::serve::Args),
    #[cfg(feature = "server")]
    Token(commands::token::Args),
    #[cfg(feature = "server")]
    Db(commands::db::Args),
    Completions(completions::Args),
    /// Serve one device to the limbwise process that started this one
    #[command(hide = true)]
    Worker,
}

/// How a command ended, if it could do its work.
enum Status {
    Success,
    /// There is a finding or a failed expectation.
    Found,
}

fn main() -> ExitCode {
    match execute(Command::parse_from(negative::shield(std::env::args_os().collect()))) {
        Ok(Status::Success) => ExitCode::SUCCESS,
        Ok(Status::Found) => ExitCode::from(1),
        Err(error) => {
            terminal::log(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn execute(command: Command) -> Result<Status> {
    match command {
        Command::Devices(args) => args.execute()?,
        Command::Eval(args) => args.execute()?,
        Command::Run(args) => return args.execute(),
        Command::Test(args) => return args.execute(),
        Command::Fuzz(args) => return args.execute(),
        Command::Sweep(args) => return args.execute(),
        Command::Reduce(args) => return args.execute(),
        Command::Emit(args) => args.execute()?,
        Command::Polyfill(args) => args.execute()?,
        Command::Check(args) => return args.execute(),
        Command::Import(args) => args.execute()?,
        Command::Gen(args) => args.execute()?,
        Command::Oracle(args) => args.execute()?,
        Command::Agent(args) => args.execute()?,
        #[cfg(feature = "server")]
        Command::Serve(args) => args.execute()?,
        #[cfg(feature = "server")]
        Command::Token(args) => args.execute()?,
        #[cfg(feature = "server")]
        Command::Db(args) => args.execute()?,
        Command::Completions(args) => args.execute(&Command::command())?,
        Command::Worker => limbwise_gpu::serve_worker()?,
    }
    Ok(Status::Success)
}
