//! Structured logs on stderr, as text or as JSON.

use std::io::IsTerminal;

use topickeeper_settings::{LogFormat, LogSettings};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub fn init(settings: &LogSettings) {
    // At their lower levels libraries log whole requests, and those can hold secrets. kube's
    // own warnings repeat, on every retry, errors that we report once.
    let filter = Targets::new()
        .with_default(settings.log_level.min(LevelFilter::WARN))
        .with_targets(["kube_client", "kube_runtime"].map(|name| (name, LevelFilter::OFF)))
        .with_targets(["topickeeper", "librdkafka"].map(|name| (name, settings.log_level)));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match settings.log_format {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => {
            let colour = std::io::stderr().is_terminal();
            lines.with_target(false).with_ansi(colour).boxed()
        }
    };
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
}
