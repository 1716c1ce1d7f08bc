//! Generates the manual's page of metrics and alerts, and fails when it is stale.

use regex::Regex;
use serde_json::Value;

use super::catalog::{CATALOG, Series};

const ALERTS: &str = include_str!("../../../../deploy/helm/topickeeper/files/alerts.yaml");

const INTRODUCTION: &str = "\
# Metrics and alerts

<!-- Generated from the code: UPDATE_GENERATED=1 ./dev test metrics_page -->

The operator serves Prometheus metrics at `/metrics` on port 8080. In the Helm chart, `monitoring.podMonitor` has them scraped,
`monitoring.alerts` adds the alerts below, and `monitoring.dashboard` a dashboard for Grafana.

No label holds a topic's name. The `strimzi_*` series of Strimzi's Topic Operator are served too, so its dashboards keep working.

## Alerts

| Alert | Severity | After | Says |
|---|---|---|---|
";

fn alert_row(rule: &Value) -> String {
    let text = |field: &Value| field.as_str().unwrap_or("At once").to_owned();
    let placeholder = Regex::new(r"\{\{ \$(?:labels\.)?(\w+)[^}]*\}\}").unwrap();
    let summary = text(&rule["annotations"]["summary"]);
    let summary = placeholder.replace_all(&summary, "*$1*");
    let [name, severity, after] =
        [&rule["alert"], &rule["labels"]["severity"], &rule["for"]].map(text);
    format!("| `{name}` | {severity} | {after} | {summary} |\n")
}

fn series_row(
    Series {
        name,
        help,
        kind,
        labels,
    }: &Series,
) -> String {
    let end = if *kind == "counter" { "_total" } else { "" };
    let labels: Vec<_> = labels.iter().map(|label| format!("`{label}`")).collect();
    format!(
        "| `topickeeper_{name}{end}` | {kind} | {} | {help} |\n",
        labels.join(", ")
    )
}

#[test]
fn the_metrics_page_matches_the_code() {
    let alerts: Value = serde_saphyr::from_str(ALERTS).unwrap();
    let mut page = INTRODUCTION.to_owned();
    page.extend(
        alerts["groups"][0]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(alert_row),
    );
    page += "\nThe thresholds are in the chart's `files/alerts.yaml`.\n";
    for (heading, series) in CATALOG {
        page +=
            &format!("\n## {heading}\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
        page.extend(series.iter().map(series_row));
    }
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/reference/metrics.md"
    );
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "the page of metrics is stale: run this test with UPDATE_GENERATED=1"
    );
}
