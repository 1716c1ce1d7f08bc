//! The client quotas that a user may have.

use crate::kafka::principal::{ClientQuotas, QuotaKey};
use crate::object::{Finding, Reason};
use crate::tenancy::{Mode, UserRules};

/// A quota of a user's own replaces Kafka's default, so where no policy has a limit, that is the most.
pub(super) fn judge(
    asked: &ClientQuotas,
    rules: &UserRules,
    kafka_defaults: &ClientQuotas,
) -> (ClientQuotas, Vec<Finding>) {
    let (mut quotas, mut findings) = (ClientQuotas::new(), Vec::new());
    for key in QuotaKey::ALL {
        let (name, stated) = (key.field(), rules.quotas.get(&key));
        let refusal = |value: f64, why: String| {
            let (field, message) = (
                format!("spec.quotas.{name}"),
                format!("{name} {value} {why}"),
            );
            Finding::refuse(Reason::PolicyViolation, "user-quota", &field, message)
        };
        let enforced = stated.filter(|s| s.mode == Mode::Enforce).map(|s| s.value);
        let default = kafka_defaults.get(&key).copied();
        let mut value = asked.get(&key).copied();
        if let Some(bad) = value.take_if(|value| *value <= 0.0) {
            findings.push(refusal(
                bad,
                "is left out, because Kafka needs more than 0".into(),
            ));
        }
        if let Some((own, stated)) = value.zip(stated).filter(|(own, s)| *own > s.value) {
            let why = format!("is above the most that a user may have, {}", stated.value);
            findings.push(stated.finding(refusal(own, why)));
            value = value.filter(|_| enforced.is_none());
        }
        if let Some(most) = default.filter(|_| enforced.is_none())
            && let Some(own) = value.take_if(|own| *own > most)
        {
            let why = format!(
                "is left out, because it is above Kafka's default of {most}; users.quotas in a \
                 platform policy can allow more"
            );
            findings.push(refusal(own, why));
        }
        quotas.extend(value.or(enforced).map(|value| (key, value)));
    }
    (quotas, findings)
}
