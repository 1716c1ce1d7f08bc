//! From the operator's findings to an answer for the API server.

use serde_json::{Value, json};
use topickeeper_core::object::{Finding, Reason, join};
use topickeeper_core::tenancy::Fault;

use topickeeper_inspect::one_line;

/// The API server cuts every warning short once they pass 4,096 characters in all.
const WARNINGS_LIMIT: usize = 4000;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Decision {
    refusals: Vec<String>,
    pub warnings: Vec<String>,
}

impl Decision {
    pub(super) fn unchecked() -> Self {
        let warning = "topickeeper could not check this now, and its webhook's log says why; the status will give the verdict";
        Self {
            refusals: Vec::new(),
            warnings: vec![warning.into()],
        }
    }

    pub(super) fn warning(warning: Option<String>) -> Self {
        Self {
            refusals: Vec::new(),
            warnings: warning.into_iter().collect(),
        }
    }

    pub(crate) fn refusal(refusal: Option<String>) -> Self {
        Self::new(true, refusal.into_iter().collect())
    }

    /// `standing` holds the findings on the resource as it was before this write.
    pub(super) fn on_topic(findings: &[Finding], standing: &[Finding]) -> Self {
        // A rival is how a topic is handed over. Refused, for whatever else, a GitOps rename would
        // go on to prune the holder, and with nobody waiting for the topic, delete it.
        let is_heir = findings
            .iter()
            .any(|f| f.reason == Reason::ResourceConflict);
        let can_wait = |f: &Finding| f.transient || f.reason == Reason::ConfirmationNeeded;
        Self::of_findings(findings, |f| {
            !is_heir && !can_wait(f) && !standing.contains(f)
        })
    }

    /// For a user or a grant, with `standing` as above.
    pub(super) fn on_access(findings: &[Finding], standing: &[Finding]) -> Self {
        // A rule's place in the list may have moved.
        let stands = |f: &Finding| standing.iter().any(|old| old.message == f.message);
        let can_wait = |f: &Finding| f.transient || f.reason == Reason::QuotaExceeded;
        Self::of_findings(findings, |f| !can_wait(f) && !stands(f))
    }

    fn of_findings(findings: &[Finding], blocks: impl Fn(&Finding) -> bool) -> Self {
        let (refusals, warnings): (Vec<_>, Vec<_>) =
            findings.iter().partition(|finding| finding.refuses());
        let mut decision = Self::new(refusals.iter().any(|f| blocks(f)), refusals);
        decision
            .warnings
            .extend(warnings.iter().map(ToString::to_string));
        decision
    }

    pub(super) fn on_policy(faults: &[Fault], standing: &[Fault]) -> Self {
        let blocks = faults
            .iter()
            .any(|fault| !fault.transient && !standing.contains(fault));
        Self::new(blocks, faults.iter().map(|fault| &fault.problem).collect())
    }

    fn new(blocks: bool, refusals: Vec<impl std::fmt::Display>) -> Self {
        let texts = refusals.iter().map(ToString::to_string);
        match blocks {
            true => Self {
                refusals: texts.collect(),
                warnings: Vec::new(),
            },
            false => Self {
                refusals: Vec::new(),
                warnings: texts
                    .map(|text| format!("it will not be Ready: {text}"))
                    .collect(),
            },
        }
    }

    pub(super) fn refuses(&self) -> bool {
        !self.refusals.is_empty()
    }

    pub(super) fn response(&self, uid: &str) -> Value {
        let (mut warnings, mut room) = (Vec::new(), WARNINGS_LIMIT);
        for (index, warning) in self.warnings.iter().enumerate() {
            // The API server drops a warning that holds a control character.
            let warning: String = one_line(warning).chars().take(WARNINGS_LIMIT / 2).collect();
            let Some(left) = room.checked_sub(warning.chars().count()) else {
                warnings.push(format!("and {} more", self.warnings.len() - index));
                break;
            };
            room = left;
            warnings.push(warning);
        }
        let mut response = json!({"uid": uid, "allowed": !self.refuses(), "warnings": warnings});
        if self.refuses() {
            response["status"] =
                json!({"code": 403, "reason": "Forbidden", "message": join(&self.refusals)});
        }
        response
    }
}

#[cfg(test)]
mod tests {
    use topickeeper_core::object::Severity;

    use super::*;

    fn finding(reason: Reason, message: &str, transient: bool) -> Finding {
        Finding {
            severity: Severity::Refuse,
            reason,
            rule: "r".into(),
            field: "spec".into(),
            message: message.into(),
            policy: None,
            module: None,
            confirm: None,
            grandfathered: false,
            audited: false,
            transient,
        }
    }

    #[test]
    fn only_a_new_refusal_that_needs_an_edit_blocks() {
        let old = finding(Reason::PolicyViolation, "old", false);
        let as_warning = Finding {
            severity: Severity::Warn,
            ..old.clone()
        };
        for (found, standing, blocks) in [
            (old.clone(), vec![], true),
            (old.clone(), vec![old.clone()], false),
            (old.clone(), vec![as_warning.clone()], true),
            (
                finding(Reason::PolicyViolation, "other", false),
                vec![old],
                true,
            ),
            (finding(Reason::QuotaExceeded, "full", true), vec![], false),
            (
                finding(Reason::ResourceConflict, "taken", false),
                vec![],
                false,
            ),
            (as_warning, vec![], false),
        ] {
            let decision = Decision::on_topic(std::slice::from_ref(&found), &standing);
            assert_eq!(
                (decision.refuses(), decision.warnings.is_empty()),
                (blocks, blocks),
                "{found:?}"
            );
        }
    }

    #[test]
    fn a_flood_of_warnings_is_counted_past_the_limit() {
        let decision = Decision {
            refusals: Vec::new(),
            warnings: vec!["x\n".repeat(500); 9],
        };
        let warnings = decision.response("u")["warnings"].take();
        assert_eq!(
            (&warnings[3], &warnings[4]),
            (&json!("x ".repeat(500)), &json!("and 5 more"))
        );
    }
}
