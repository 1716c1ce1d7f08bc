//! Between the operator's flags, its variables and its parsed settings.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use topickeeper_install::Settings;
use topickeeper_operator::settings::{OperatorSettings, RunSettings};
use topickeeper_operator::variables::{BadSetting, names};

/// A parser that is deaf to the variables of this process.
fn parser<T: Args>() -> Command {
    T::augment_args(Command::new("run").no_binary_name(true)).mut_args(|arg| arg.env(None))
}

fn flags(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    command
        .get_arguments()
        .filter_map(|arg| Some((arg.get_long()?, arg)))
}

/// What the user set, by flag or by variable.
pub(super) fn given(matches: &ArgMatches) -> Settings {
    set_in(matches, &parser::<OperatorSettings>())
}

fn set_in(matches: &ArgMatches, command: &Command) -> Settings {
    let mut settings = Settings::default();
    for (flag, arg) in flags(command) {
        let id = arg.get_id().as_str();
        if matches
            .value_source(id)
            .is_some_and(|source| source != ValueSource::DefaultValue)
        {
            let values = matches
                .get_raw(id)
                .into_iter()
                .flatten()
                .map(|value| value.to_string_lossy());
            settings.set(flag, Vec::from_iter(values).join(","));
        }
    }
    settings
}

/// The settings of a container, each under our own variable, however it was spelt.
pub(super) fn of_container(variables: &BTreeMap<String, String>, arguments: &[&str]) -> Settings {
    let command = parser::<RunSettings>().ignore_errors(true);
    let mut settings = Settings::default();
    for (flag, arg) in flags(&command) {
        let names = [Settings::variable(flag)].into_iter().chain(names(arg));
        let mut values = names.filter_map(|name| variables.get(&name));
        if let Some(value) = values.find(|value| !value.is_empty() || flag == "watch") {
            settings.set(flag, value);
        }
    }
    let arguments = arguments
        .iter()
        .skip_while(|argument| !argument.starts_with('-'));
    if let Ok(matches) = command.clone().try_get_matches_from(arguments) {
        settings.0.extend(set_in(&matches, &command).0);
    }
    settings
}

/// Removes the paths and names their flags. They mean nothing here, and whoever can write a
/// Deployment must not choose which local files are read or run.
pub(super) fn take_paths(settings: &mut Settings) -> Vec<String> {
    let command = parser::<OperatorSettings>();
    let paths = flags(&command)
        .filter(|(_, arg)| arg.get_value_parser().type_id() == TypeId::of::<PathBuf>());
    let taken = paths.filter(|(flag, _)| settings.0.remove(&Settings::variable(flag)).is_some());
    taken.map(|(flag, _)| flag.to_owned()).collect()
}

pub(super) fn parse(settings: &Settings) -> Result<OperatorSettings, BadSetting> {
    let command = parser::<OperatorSettings>();
    let argument = |(flag, _)| {
        Some(format!(
            "--{flag}={}",
            settings.0.get(&Settings::variable(flag))?
        ))
    };
    let arguments = Vec::from_iter(flags(&command).filter_map(argument));
    let parsed = command
        .try_get_matches_from(arguments)
        .and_then(|matches| OperatorSettings::from_arg_matches(&matches));
    parsed.map_err(|error| {
        let error = error.to_string();
        let cause = error
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        BadSetting(format!(
            "a setting of the installed operator cannot be used: {cause}"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn container(variables: &[(&str, &str)], arguments: &[&str]) -> Settings {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()));
        of_container(&variables.collect(), arguments)
    }

    #[test]
    fn a_container_is_read_as_the_operator_reads_it() {
        let variables = [
            ("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", "theirs:1"),
            ("TOPICKEEPER_BOOTSTRAP_SERVERS", ""),
            ("STRIMZI_USE_FINALIZERS", "false"),
            ("TOPICKEEPER_WATCH", ""),
            ("TOPICKEEPER_CLUSTER", "by-variable"),
        ];
        let settings = parse(&container(&variables, &["run", "--cluster", "by-flag"])).unwrap();
        assert_eq!(
            settings.kafka.bootstrap_servers.as_deref(),
            Some("theirs:1")
        );
        assert_eq!(settings.selection.watch.as_deref(), Some(""));
        assert_eq!(settings.selection.cluster.as_deref(), Some("by-flag"));
        assert!(!settings.reconciling.use_finalizers);
    }

    #[test]
    fn no_path_of_a_deployment_is_used_here() {
        let variables = [
            ("TOPICKEEPER_MODULE_CACHE_DIR", "/a"),
            ("STRIMZI_KEYSTORE_LOCATION", "/b"),
            ("TOPICKEEPER_CLUSTER", "c"),
        ];
        let mut settings = container(&variables, &["--kafka-config=/c"]);
        assert_eq!(
            take_paths(&mut settings),
            ["module-cache-dir", "kafka-config", "keystore"]
        );
        assert_eq!(settings, container(&variables[2..], &[]));
    }
}
