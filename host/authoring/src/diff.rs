//! Sets what a case expects against what the module answered.

use topickeeper_core::modules::ModuleFinding;
use topickeeper_core::object::Severity;

use super::cases::{Answer, Expected, ExpectedFinding};

/// A `-` line for each expectation that is not met, and a `+` line for each surprise.
pub(crate) fn differences(expected: &Expected, answer: &Answer) -> Vec<String> {
    let mut diff = Diff::default();
    let contains = |part: &String, text: &String| text.contains(part);
    if expected.name.is_some() {
        diff.compare(
            "name",
            expected.name.as_slice(),
            answer.name.as_slice(),
            String::eq,
            String::clone,
            String::clone,
        );
    }
    if let Some(defaults) = &expected.defaults {
        let [wanted, got] = [&defaults.0, &answer.defaults].map(|pairs| {
            pairs
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
        });
        diff.compare(
            "default",
            &wanted,
            &got,
            String::eq,
            String::clone,
            String::clone,
        );
    }
    diff.compare(
        "finding",
        &expected.findings,
        &answer.findings,
        is_met_by,
        show_expected,
        show_found,
    );
    diff.compare(
        "settings problem",
        &expected.settings_problems,
        &answer.settings_problems,
        contains,
        String::clone,
        String::clone,
    );
    diff.compare(
        "error",
        expected.error.as_slice(),
        answer.error.as_slice(),
        contains,
        String::clone,
        String::clone,
    );
    diff.0
}

#[derive(Default)]
struct Diff(Vec<String>);

impl Diff {
    fn compare<Wanted, Got>(
        &mut self,
        what: &str,
        wanted: &[Wanted],
        got: &[Got],
        fits: impl Fn(&Wanted, &Got) -> bool,
        show_wanted: impl Fn(&Wanted) -> String,
        show_got: impl Fn(&Got) -> String,
    ) {
        let mut holders = vec![None; got.len()];
        let fits = |w: usize, g: usize| fits(&wanted[w], &got[g]);
        for (index, item) in wanted.iter().enumerate() {
            if !claim(index, &mut holders, &mut vec![false; got.len()], &fits) {
                self.0.push(format!("- {what}: {}", show_wanted(item)));
            }
        }
        let surprises = got
            .iter()
            .zip(holders)
            .filter(|(_, holder)| holder.is_none());
        self.0
            .extend(surprises.map(|(item, _)| format!("+ {what}: {}", show_got(item))));
    }
}

/// Finds an answer for one expectation. A vague one moves aside for a precise one, so that the
/// order in which they are written does not matter.
fn claim(
    wanted: usize,
    holders: &mut [Option<usize>],
    tried: &mut [bool],
    fits: &impl Fn(usize, usize) -> bool,
) -> bool {
    (0..holders.len()).any(|got| {
        if !fits(wanted, got) || std::mem::replace(&mut tried[got], true) {
            return false;
        }
        let is_free = holders[got].is_none_or(|holder| claim(holder, holders, tried, fits));
        if is_free {
            holders[got] = Some(wanted);
        }
        is_free
    })
}

fn is_met_by(expected: &ExpectedFinding, found: &ModuleFinding) -> bool {
    expected
        .severity
        .is_none_or(|severity| severity == found.severity)
        && expected
            .rule
            .as_ref()
            .is_none_or(|rule| *rule == found.rule)
        && expected
            .field
            .as_ref()
            .is_none_or(|field| *field == found.field)
        && expected
            .message
            .as_ref()
            .is_none_or(|part| found.message.contains(part))
}

fn show_expected(finding: &ExpectedFinding) -> String {
    let fields = [
        finding.rule.as_deref(),
        finding.field.as_deref(),
        finding.message.as_deref(),
    ];
    show(finding.severity, fields)
}

fn show_found(finding: &ModuleFinding) -> String {
    show(
        Some(finding.severity),
        [&finding.rule, &finding.field, &finding.message].map(|text| Some(text.as_str())),
    )
}

/// In the form that a case takes, so that it can be pasted there.
fn show(severity: Option<Severity>, [rule, field, message]: [Option<&str>; 3]) -> String {
    let severity = severity.map(|severity| match severity {
        Severity::Refuse => "refuse",
        Severity::Warn => "warn",
    });
    let message = message.map(|text| format!("{text:?}"));
    let fields = [
        ("severity", severity),
        ("rule", rule),
        ("field", field),
        ("message", message.as_deref()),
    ];
    let given: Vec<_> = fields
        .iter()
        .filter_map(|(key, value)| Some(format!("{key}: {}", (*value)?)))
        .collect();
    format!("{{{}}}", given.join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_expectation_needs_a_finding_of_its_own() {
        let finding = |rule: &str| ModuleFinding {
            severity: Severity::Warn,
            rule: rule.into(),
            field: "spec".into(),
            message: "too long".into(),
        };
        let answer = Answer {
            findings: vec![finding("a"), finding("b")],
            ..Answer::default()
        };
        for (findings, diff) in [
            (
                json!([{"severity": "warn"}, {"rule": "a", "message": "long"}]),
                vec![],
            ),
            (
                json!([{"rule": "a"}, {"rule": "a"}]),
                vec![
                    "- finding: {rule: a}",
                    r#"+ finding: {severity: warn, rule: b, field: spec, message: "too long"}"#,
                ],
            ),
        ] {
            let expected = serde_json::from_value(json!({"findings": findings})).unwrap();
            assert_eq!(differences(&expected, &answer), diff);
        }
    }
}
