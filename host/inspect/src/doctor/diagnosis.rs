//! What the checks found, and how it is printed.

use std::fmt;

use serde::Serialize;
use topickeeper_terminal::count;

use crate::text::one_line;

#[derive(Serialize)]
pub struct Diagnosis {
    /// Every check, with the worst that it found.
    checks: Vec<Outcome>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Outcome {
    check: Check,
    result: Level,
}

#[derive(Serialize)]
pub(super) struct Finding {
    pub check: Check,
    pub level: Level,
    pub message: String,
    /// For a POSIX shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Check {
    Installation,
    Crds,
    Rbac,
    Kafka,
    Acls,
    AutoCreation,
    Policies,
    Labels,
    Finalizers,
    Trash,
    OtherOperators,
    Trust,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Ok,
    /// It could not be checked, or not in full.
    Skipped,
    Warning,
    Error,
}

impl Check {
    const ALL: [Self; 12] = [
        Self::Installation,
        Self::Crds,
        Self::Rbac,
        Self::Kafka,
        Self::Acls,
        Self::AutoCreation,
        Self::Policies,
        Self::Labels,
        Self::Finalizers,
        Self::Trash,
        Self::OtherOperators,
        Self::Trust,
    ];
}

impl Diagnosis {
    pub(super) fn of(mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| (finding.check as u8, std::cmp::Reverse(finding.level)));
        let worst = |check| {
            findings
                .iter()
                .filter(|finding| finding.check == check)
                .map(|finding| finding.level)
                .max()
        };
        let checks = Check::ALL.map(|check| Outcome {
            check,
            result: worst(check).unwrap_or(Level::Ok),
        });
        Self {
            checks: checks.into(),
            findings,
        }
    }

    /// True when there is an error or, if `strict`, anything but a clean result.
    pub fn fails(&self, strict: bool) -> bool {
        self.findings
            .iter()
            .any(|finding| strict || finding.level == Level::Error)
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |value: serde_json::Value| topickeeper_kube::json::text(&value).to_owned();
        for Outcome { check, result } in &self.checks {
            writeln!(
                f,
                "{:9}{}",
                word(serde_json::json!(result)),
                word(serde_json::json!(check))
            )?;
            for finding in self
                .findings
                .iter()
                .filter(|finding| finding.check == *check)
            {
                writeln!(f, "{:9}- {}", "", one_line(&finding.message))?;
                finding
                    .fix
                    .iter()
                    .try_for_each(|fix| writeln!(f, "{:11}fix: {}", "", one_line(fix)))?;
            }
        }
        let total = |level| {
            self.findings
                .iter()
                .filter(|finding| finding.level == level)
                .count()
        };
        let skipped = self
            .checks
            .iter()
            .filter(|outcome| outcome.result == Level::Skipped)
            .count();
        writeln!(
            f,
            "\n{}, {}, {} skipped.",
            count(total(Level::Error), "error"),
            count(total(Level::Warning), "warning"),
            count(skipped, "check")
        )
    }
}
