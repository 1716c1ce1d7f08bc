//! Exit codes: 0 when all is well, 1 for findings or a failure, 2 for bad usage or settings.

use std::io::ErrorKind;
use std::process::ExitCode;

use topickeeper_settings::BadSetting;

use topickeeper_terminal::tell;

use crate::output::indented;

/// How a command ended when it could do its work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Clean,
    /// It found problems, and has printed them.
    Findings,
}

impl Outcome {
    pub fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Clean }
    }
}

/// Prints a failure with its causes, and picks the exit code.
pub fn code(result: anyhow::Result<Outcome>) -> ExitCode {
    let error = match result {
        Ok(Outcome::Clean) => return ExitCode::SUCCESS,
        Ok(Outcome::Findings) => return ExitCode::FAILURE,
        Err(error) => error,
    };
    // A reader such as `head` has all it wants, so there is nothing to report.
    let closed_pipe = error.downcast_ref::<std::io::Error>();
    if closed_pipe.is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
        tell!("error: {}", indented(&format!("{error:#}")));
    }
    if error.chain().any(|cause| cause.is::<BadSetting>()) {
        ExitCode::from(2)
    } else {
        ExitCode::FAILURE
    }
}
