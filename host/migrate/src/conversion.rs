//! What to convert to, with which converters, and how much to say about it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use topickeeper_convert::{Converter, Converters, Goal};
use topickeeper_core::modules::ModuleSource;
use topickeeper_sandbox::loader::{ModuleLoader, read_file};
use topickeeper_settings::{BadSetting, ModuleSettings, RegistrySettings};
use topickeeper_terminal::tell;
use topickeeper_yaml::{Diagnostic, Level, one_line, printable};

#[derive(clap::Args)]
pub struct Conversion {
    /// The version to convert to, such as v1beta2 [default: each kind's newest]
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,

    /// With `--to v1beta2`: use only the fields that this Strimzi release has
    #[arg(long, value_name = "RELEASE", value_parser = ["0.48"], requires = "to")]
    layout: Option<String>,

    /// Also print each change
    #[arg(short, long)]
    pub(crate) debug: bool,

    /// The least that is printed; `-ll` works too
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: LogLevel,

    /// Your own converter: a .wasm file or oci://REFERENCE, with an optional #sha256=DIGEST
    #[arg(
        long = "module",
        value_name = "SOURCE",
        help_heading = "Your own converters"
    )]
    modules: Vec<String>,

    /// A setting for the converters
    #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_and_value, help_heading = "Your own converters")]
    options: Vec<(String, String)>,

    /// Where pulled and compiled converters are kept [default: the user's cache folder]
    #[arg(
        long,
        env = "TOPICKEEPER_MODULE_CACHE_DIR",
        value_name = "DIR",
        help_heading = "Your own converters"
    )]
    module_cache_dir: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Your own converters")]
    registry: RegistrySettings,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum LogLevel {
    #[value(alias = "trace", alias = "all")]
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    #[value(alias = "fatal", alias = "off")]
    Error,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("it must have the form KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

impl Conversion {
    pub async fn load(&self) -> anyhow::Result<(Converters, Goal)> {
        let settings = ModuleSettings {
            module_cache_dir: self.module_cache_dir.clone(),
            registry: self.registry.clone(),
            ..ModuleSettings::default()
        };
        let converters = load_converters(&self.modules, &settings).await?;
        let version = self
            .to
            .as_deref()
            .map(|to| topickeeper_convert::split_api_version(to).1);
        let known: BTreeSet<_> = converters
            .kinds()
            .flat_map(|kind| &kind.versions)
            .map(String::as_str)
            .collect();
        if let Some(version) = version.filter(|version| !known.contains(version)) {
            let known = known.into_iter().collect::<Vec<_>>().join(", ");
            return Err(BadSetting(format!(
                "--to {version:?} is no version of any kind; the versions are {known}"
            ))
            .into());
        }
        let layout = self
            .layout
            .clone()
            .map(|release| ("layout".to_owned(), release));
        let goal = Goal {
            version: version.map(Into::into),
            options: self.options.iter().cloned().chain(layout).collect(),
            ..Goal::default()
        };
        Ok((converters, goal))
    }

    /// A Strimzi that serves both versions runs every Kafka on node pools already.
    pub(crate) async fn load_for_cluster(&self) -> anyhow::Result<(Converters, Goal)> {
        let (converters, mut goal) = self.load().await?;
        goal.options
            .entry("node-pools".into())
            .or_insert("elsewhere".into());
        Ok((converters, goal))
    }

    /// The flags that make another command work towards the same goal.
    pub(crate) fn goal_flags(&self) -> String {
        let single = [("to", &self.to), ("layout", &self.layout)];
        let single = single
            .into_iter()
            .filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_ref()?)));
        let modules = self.modules.iter().map(|it| format!(" --module '{it}'"));
        let options = self
            .options
            .iter()
            .map(|(key, value)| format!(" --option '{key}={value}'"));
        single.chain(modules).chain(options).collect()
    }

    pub fn print<'a>(&self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in diagnostics {
            let level = match diagnostic.level {
                Level::Note => LogLevel::Info,
                Level::Warning => LogLevel::Warn,
                Level::Error => LogLevel::Error,
            };
            if self.shows(level) {
                tell!("{}\n", diagnostic.render(true));
            }
        }
    }

    pub fn log(&self, level: LogLevel, message: impl AsRef<str>) {
        if self.shows(level) {
            tell!("{}", one_line(message.as_ref()));
        }
    }

    pub(crate) fn shows(&self, level: LogLevel) -> bool {
        self.debug || level >= self.log_level
    }
}

/// The converters that `--module` names, and after them the built-in one.
pub async fn load_converters(
    modules: &[String],
    settings: &ModuleSettings,
) -> anyhow::Result<Converters> {
    let sandbox = topickeeper_sandbox::loader::sandbox(settings)?;
    let loader = ModuleLoader::new(settings, sandbox.clone(), None, "");
    let mut converters: Vec<Arc<dyn Converter>> = Vec::new();
    for module in modules {
        let (place, pin) = module
            .rsplit_once("#sha256=")
            .map_or((module.as_str(), None), |(place, pin)| (place, Some(pin)));
        let bytes = if place.starts_with("oci:") {
            let source: ModuleSource = place
                .parse()
                .map_err(|error| BadSetting(format!("--module: {error}")))?;
            loader.fetch(&source, pin).await
        } else {
            let read = read_file(Path::new(place)).await;
            Ok(read.map_err(|error| BadSetting(format!("the converter {error:#}")))?)
        };
        let loaded = bytes.and_then(|bytes| match (pin, topickeeper_sandbox::digest(&bytes)) {
            (Some(pin), actual) if !pin.eq_ignore_ascii_case(&actual) => {
                Err(format!("has the sha256 {actual}, not {pin}"))
            }
            _ => sandbox
                .load_converter(&bytes)
                .map_err(|error| error.to_string()),
        });
        converters.push(loaded.map_err(|error| anyhow!("the converter {place} {error}"))?);
    }
    converters.push(
        sandbox
            .builtin_converter()
            .context("cannot load the built-in converter")?,
    );
    Ok(Converters::new(converters))
}

pub fn unified_diff(name: &str, old: &str, new: &str) -> String {
    // Past the deadline the diff is still right, only longer.
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(2))
        .diff_lines(old, new);
    let name = one_line(name.trim_start_matches("./").trim_start_matches('/'));
    let text = diff
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string();
    // Windows line ends stay, so that the diff still applies.
    let lines = text
        .split("\r\n")
        .map(|part| printable(&part.replace('\r', "\n")));
    lines.collect::<Vec<_>>().join("\r\n")
}
