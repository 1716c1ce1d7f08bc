//! Structured logs on stderr, as text or as JSON.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::variables::Setting;

#[derive(Debug, Clone, clap::Args)]
pub struct LogSettings {
    /// OFF, ERROR, WARN, INFO, DEBUG or TRACE
    #[arg(long, value_name = "LEVEL", default_value = "INFO", value_parser = level)]
    #[arg(variables = ["STRIMZI_LOG_LEVEL"])]
    pub log_level: LevelFilter,

    /// The form of each log line
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", variables = [])]
    pub log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogSettings {
    pub fn init(&self) {
        // At their lower levels libraries log whole requests, and those can hold secrets. kube's
        // own warnings repeat, on every retry, errors that we report once.
        let filter = Targets::new()
            .with_default(self.log_level.min(LevelFilter::WARN))
            .with_targets(["kube_client", "kube_runtime"].map(|name| (name, LevelFilter::OFF)))
            .with_targets(["topickeeper", "librdkafka"].map(|name| (name, self.log_level)));
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let lines = match self.log_format {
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
}

/// Takes log4j's names, which is what Strimzi's variable holds.
fn level(text: &str) -> Result<LevelFilter, String> {
    Ok(match text.to_ascii_uppercase().as_str() {
        "OFF" => LevelFilter::OFF,
        "FATAL" | "ERROR" => LevelFilter::ERROR,
        "WARN" => LevelFilter::WARN,
        "INFO" => LevelFilter::INFO,
        "DEBUG" => LevelFilter::DEBUG,
        "TRACE" | "ALL" => LevelFilter::TRACE,
        _ => return Err("it takes OFF, ERROR, WARN, INFO, DEBUG or TRACE".into()),
    })
}
