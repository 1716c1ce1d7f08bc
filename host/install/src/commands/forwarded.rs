//! The flags of `run`, which `install` takes too and hands to the Deployment as variables.

use clap::{ArgMatches, Args, Command, FromArgMatches};
use topickeeper_settings::{BadSetting, Group, Kind, RunSettings, Setting, Variables, flags};

/// `install` has flags of these names that mean something else, or the Deployment fixes them.
const NOT_FORWARDED: [&str; 4] = ["context", "dry_run", "listen", "operator_namespace"];

pub(super) struct Forwarded(Variables);

fn settings() -> impl Iterator<Item = &'static Setting> {
    let all = RunSettings::settings().into_iter();
    all.filter(|setting| !NOT_FORWARDED.contains(&setting.name))
}

impl Forwarded {
    pub(super) fn variables(&self) -> Result<&Variables, BadSetting> {
        match settings().find(|setting| setting.kind == Kind::Secret && self.0.names(setting)) {
            None => Ok(&self.0),
            Some(password) => Err(BadSetting(format!(
                "--{} would be readable in the Deployment; put it in a Secret as the entry {}, \
                 and name that Secret with --env-from-secret",
                password.flag(),
                password.variable()
            ))),
        }
    }
}

impl Args for Forwarded {
    fn augment_args(command: Command) -> Command {
        flags::add(command, settings())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Forwarded {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(flags::given(settings(), matches)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
