//! Asking before what cannot be taken back.

use std::io::{IsTerminal, stdin};

use topickeeper_terminal::tell;

/// With no terminal to ask on, the answer is no.
pub fn agrees(question: &str) -> std::io::Result<bool> {
    let mut answer = String::new();
    if stdin().is_terminal() {
        topickeeper_terminal::write(format_args!("{question} [y/N] "));
        stdin().read_line(&mut answer)?;
    }
    let agrees = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if !agrees {
        tell!("nothing is changed; answer yes, or give --yes");
    }
    Ok(agrees)
}
