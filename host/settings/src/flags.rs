//! Settings as flags of a command, with this process's variables behind them.

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use topickeeper_core::tenancy::scope::is_namespace_name;

use crate::{Group, Kind, Setting, Variables};

pub fn add(command: Command, settings: impl IntoIterator<Item = &'static Setting>) -> Command {
    command.args(settings.into_iter().map(|setting| {
        match setting.find(|name| std::env::var_os(name)) {
            // clap's errors quote the value's name, so they now name the variable.
            Some((variable, _)) => flag(setting).value_name(variable.clone()).env(variable),
            None => flag(setting),
        }
    }))
}

/// The flag alone, deaf to variables.
pub(crate) fn flag(setting: &'static Setting) -> Arg {
    let variables = setting.variables().join(", ");
    let mut arg = Arg::new(setting.name)
        .long(setting.flag())
        .short((setting.short != ' ').then_some(setting.short))
        .help(format!("{} [env: {variables}]", setting.help()))
        .hide_env(true)
        .value_name(setting.value)
        .value_parser(Parser(setting));
    if !setting.heading.is_empty() {
        arg = arg.help_heading(setting.heading);
    }
    if !setting.default.is_empty() {
        arg = arg.default_value(setting.default);
    }
    match setting.kind {
        Kind::Switch => arg
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .hide_possible_values(true),
        Kind::List => arg.action(ArgAction::Append),
        Kind::Path => arg.value_hint(clap::ValueHint::AnyPath),
        Kind::Text | Kind::Secret => arg,
    }
}

/// What the user set of these settings, by flag or by variable, each under our own variable.
pub fn given(
    settings: impl IntoIterator<Item = &'static Setting>,
    matches: &ArgMatches,
) -> Variables {
    let entry = |setting: &Setting| Some((setting.variable(), text(setting, matches)?));
    settings.into_iter().filter_map(entry).collect()
}

pub(crate) fn read(group: &mut impl Group, matches: &ArgMatches) -> Result<(), clap::Error> {
    for mut field in group.fields() {
        if let Some(text) = text(field.setting, matches) {
            let invalid = |problem| clap::Error::raw(ErrorKind::ValueValidation, problem);
            field.set(&text).map_err(invalid)?;
        }
    }
    Ok(())
}

fn text(setting: &Setting, matches: &ArgMatches) -> Option<String> {
    let source = matches.value_source(setting.name)?;
    let values: Vec<String> = matches.get_many(setting.name)?.cloned().collect();
    (source != ValueSource::DefaultValue).then(|| values.join(","))
}

/// A namespace, or another name that Kubernetes wants as a DNS label.
pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let problem =
        "it takes up to 63 lower-case letters, digits and '-', with a letter or digit at both ends";
    is_namespace_name(text)
        .then(|| text.to_owned())
        .ok_or(problem)
}

/// Lets clap refuse a bad value in its own words, and complete the choices.
#[derive(Clone)]
struct Parser(&'static Setting);

impl TypedValueParser for Parser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        let setting = self.0;
        let check = move |text: String| (setting.parses)(&setting.checked(&text)?).map(|()| text);
        StringValueParser::new()
            .try_map(check)
            .parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let choices = self
            .0
            .choices
            .iter()
            .map(|choice| PossibleValue::new(*choice));
        (!self.0.choices.is_empty()).then(|| Box::new(choices) as _)
    }
}
