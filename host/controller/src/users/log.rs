//! Tells people what the reconcile of a user or a grant did: in the log, and in Events.

use kube::runtime::events::EventType::{Normal, Warning};
use topickeeper_core::object::{Finding, Kind, Metadata, join};
use topickeeper_core::user::{GrantReport, SecretWrite, UserReport, UserState};

use crate::Operator;
use crate::events::Note;
use crate::log::event;

pub(crate) fn user(operator: &Operator, report: &UserReport) {
    let (resource, dry_run) = (&report.key, operator.dry_run);
    for (principal, change) in &report.changes {
        let change = join(&change.lines());
        match dry_run {
            true => tracing::info!(%resource, principal, change, "dry run: would change a user"),
            false => tracing::info!(%resource, principal, change, "changed a user"),
        }
    }
    match &report.state {
        UserState::Failed(error) => {
            tracing::warn!(%resource, error, "a request to the API server failed");
        }
        UserState::Kept => {
            tracing::info!(%resource, "let a KafkaUser go with its CRD, and kept its access");
        }
        UserState::Waiting(what) => tracing::debug!(%resource, what, "waiting"),
        _ => {}
    }
    let Some(user) = &report.user else {
        if !report.findings.is_empty() {
            let findings = join(&report.findings);
            tracing::warn!(%resource, findings, "cannot look after a user that has no resource");
        }
        return;
    };
    let news = match report.secret {
        Some(SecretWrite::NewPassword) => Some(("PasswordSet", "stored a new password")),
        Some(SecretWrite::NewCertificate) => Some(("CertificateIssued", "issued a certificate")),
        Some(SecretWrite::Deleted) => Some(("SecretDeleted", "deleted the Secret")),
        Some(SecretWrite::Updated) | None => None,
    };
    if let Some((reason, text)) = news {
        tracing::info!(%resource, "{text}");
        event(
            operator,
            Kind::User,
            &user.metadata,
            Note::new(Normal, reason, text),
        );
    }
    if report.wrote_status {
        findings(operator, Kind::User, &user.metadata, &report.findings);
    }
}

pub(crate) fn grant(operator: &Operator, report: &GrantReport) {
    if let Some(error) = &report.failure {
        let resource = report.grant.key();
        tracing::warn!(%resource, error, "a request to the API server failed");
    }
    if report.wrote_status {
        findings(
            operator,
            Kind::Grant,
            &report.grant.metadata,
            &report.findings,
        );
    }
}

fn findings(operator: &Operator, kind: Kind, about: &Metadata, findings: &[Finding]) {
    let Some(first) = findings.iter().find(|f| f.refuses()).or(findings.first()) else {
        return;
    };
    let (resource, reason, findings) = (about.key(), first.reason.as_str(), join(findings));
    let verdict = match first.refuses() {
        true => "is not ready",
        false => "has warnings",
    };
    tracing::warn!(%resource, reason, findings, "a {} {verdict}", kind.name());
    event(operator, kind, about, Note::new(Warning, reason, &findings));
}
