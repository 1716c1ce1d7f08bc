//! The answers of a `topickeeper:policy` component.

use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::{ModuleError, ModuleFinding, Naming};

use crate::{MAX_MESSAGE, MAX_RULE, clean};

/// Findings, or config defaults, in one answer.
const MAX_ITEMS: usize = 100;
/// Past the longest legal topic name and label key, so that cutting never makes one legal.
const MAX_NAME: usize = 400;

pub fn error(text: String) -> ModuleError {
    ModuleError::Failed(format!("returned an error: {}", clean(&text, MAX_MESSAGE)))
}

pub fn problems(problems: &[String]) -> Vec<String> {
    let shown = problems.iter().take(MAX_ITEMS);
    shown.map(|problem| clean(problem, MAX_MESSAGE)).collect()
}

pub fn naming(naming: Naming) -> Result<Naming, ModuleError> {
    Ok(match naming {
        Naming::Pass => Naming::Pass,
        // Whatever cleaning changes was illegal in a name, and stays so.
        Naming::Named(name) => Naming::Named(clean(&name, MAX_NAME)),
        Naming::Refused(found) => Naming::Refused(findings(found)?),
    })
}

/// These go to Kafka, so text that needs cleaning is refused and never altered.
pub fn defaults(defaults: Vec<(String, String)>) -> Result<Pairs, ModuleError> {
    at_most(defaults.len(), "config defaults")?;
    for (key, value) in &defaults {
        let shown = clean(key, MAX_NAME);
        if shown != *key || clean(value, usize::MAX) != *value {
            return Err(ModuleError::Failed(format!(
                "gave a default for {shown} that holds control characters or has too long a key"
            )));
        }
    }
    Ok(defaults.into_iter().collect())
}

pub fn findings(findings: Vec<ModuleFinding>) -> Result<Vec<ModuleFinding>, ModuleError> {
    // Dropping the excess could drop a refusal.
    at_most(findings.len(), "findings")?;
    let cleaned = |finding: ModuleFinding| ModuleFinding {
        severity: finding.severity,
        rule: clean(&finding.rule, MAX_RULE),
        field: clean(&finding.field, MAX_NAME),
        message: clean(&finding.message, MAX_MESSAGE),
    };
    Ok(findings.into_iter().map(cleaned).collect())
}

fn at_most(count: usize, what: &str) -> Result<(), ModuleError> {
    if count > MAX_ITEMS {
        let text = format!("returned {count} {what}, and the limit is {MAX_ITEMS}");
        return Err(ModuleError::Failed(text));
    }
    Ok(())
}
