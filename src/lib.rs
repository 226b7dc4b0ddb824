//! The `rocectl` command: arguments, files, processes and reports.

mod agent;
mod change;
mod cli;
mod commands;
mod export;
mod gate;
mod input;
mod interruptible;
mod live;
mod monitor;
mod operand;
mod options;
mod output;
mod pool;
mod process;
mod prometheus;
mod report;
mod schemas;
mod signals;
mod ssh;
mod verify;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

/// Runs one command line, which starts with the program's name. It is public for `main` and the fuzzer.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    match cli::Cli::read(arguments).run() {
        Ok(status) => status.into(),
        Err(error) => {
            output::complain(&error);
            ExitCode::from(2)
        }
    }
}
