//! The flags of `run`, which `install` takes too and hands to the Deployment as variables.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use topickeeper_install::Settings;
use topickeeper_operator::settings::RunSettings;
use topickeeper_operator::variables::Masked;

use crate::exit::BadSetting;

/// `install` has flags of these names that mean something else, or the Deployment fixes them.
const NOT_FORWARDED: [&str; 4] = ["context", "dry-run", "listen", "operator-namespace"];

pub struct Forwarded {
    settings: Settings,
    /// The flag of a password that was given.
    password: Option<String>,
}

impl Forwarded {
    pub fn settings(&self) -> Result<Settings, BadSetting> {
        match &self.password {
            None => Ok(self.settings.clone()),
            Some(flag) => Err(BadSetting(format!(
                "--{flag} would be readable in the Deployment; put it in a Secret as the entry {}, \
                 and name that Secret with --env-from-secret",
                Settings::variable(flag)
            ))),
        }
    }
}

fn flags() -> Vec<Arg> {
    let run = RunSettings::augment_args(Command::new("run"));
    let forwarded = |flag: &&Arg| {
        flag.get_long()
            .is_some_and(|long| !NOT_FORWARDED.contains(&long))
    };
    run.get_arguments().filter(forwarded).cloned().collect()
}

impl Args for Forwarded {
    fn augment_args(command: Command) -> Command {
        command.args(flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Forwarded {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut forwarded = Forwarded {
            settings: Settings::default(),
            password: None,
        };
        for flag in flags() {
            let (id, long) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            if matches
                .value_source(id)
                .is_none_or(|source| source == ValueSource::DefaultValue)
            {
                continue;
            }
            if matches.try_get_one::<Masked>(id).is_ok() {
                forwarded.password = Some(long.to_owned());
                continue;
            }
            let values: Vec<_> = matches
                .get_raw(id)
                .into_iter()
                .flatten()
                .map(|value| value.to_string_lossy())
                .collect();
            forwarded.settings.set(long, values.join(","));
        }
        Ok(forwarded)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
