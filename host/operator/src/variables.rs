//! Gives flags their environment variables, under the parsing rules of Strimzi's operator.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use clap::{Arg, ArgAction};

/// A mistake in a flag or a variable. Anywhere in an error's chain, it makes the exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub String);

/// Methods for `#[arg(...)]`, as in `#[arg(long, switch = true, variables = ["STRIMZI_X"])]`.
pub trait Setting {
    /// Reads `TOPICKEEPER_<FLAG>`, else the given names. An empty variable counts as unset.
    /// It must come last among the attributes.
    fn variables<const N: usize>(self, others: [&'static str; N]) -> Self;

    /// Makes a boolean with this default. It takes `--flag`, `--flag=true` and `--flag=false`.
    fn switch(self, default: bool) -> Self;
}

impl Setting for Arg {
    fn variables<const N: usize>(self, others: [&'static str; N]) -> Self {
        bind(self, &others, |name| std::env::var_os(name))
    }

    fn switch(self, default: bool) -> Self {
        self.action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .value_name("BOOL")
            .value_parser(boolean)
            .default_missing_value("true")
            .default_value(if default { "true" } else { "false" })
    }
}

fn bind(arg: Arg, others: &[&str], read: impl Fn(&str) -> Option<OsString>) -> Arg {
    let flag = arg.get_long().unwrap_or(arg.get_id().as_str());
    let mut names = vec![format!(
        "TOPICKEEPER_{}",
        flag.to_uppercase().replace('-', "_")
    )];
    names.extend(others.iter().map(ToString::to_string));
    let listed = |help: &dyn fmt::Display| format!("{help} [env: {}]", names.join(", "));
    let (help, long_help) = (
        arg.get_help().map(|help| listed(help)),
        arg.get_long_help().map(|help| listed(help)),
    );
    let mut arg = arg.hide_env(true).help(help.unwrap_or_else(|| listed(&"")));
    if let Some(long_help) = long_help {
        arg = arg.long_help(long_help);
    }
    match names
        .into_iter()
        .find(|name| read(name).is_some_and(|value| !value.is_empty()))
    {
        // clap's errors quote the value's name, so they now name the variable.
        Some(name) => arg.value_name(name.clone()).env(name),
        None => arg,
    }
}

/// The variables that [`Setting::variables`] gave a flag. Only its help keeps them all.
pub fn names(arg: &Arg) -> Vec<String> {
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let listed = help.rsplit_once("[env: ").map(|(_, listed)| listed);
    let names = listed
        .into_iter()
        .flat_map(|listed| listed.trim_end_matches(']').split(", "));
    names.map(String::from).collect()
}

pub fn boolean(text: &str) -> Result<bool, String> {
    let parsed = text.to_ascii_lowercase().parse();
    parsed.map_err(|_| "it takes true or false, in any letter case".into())
}

/// A plain decimal number above zero.
pub(crate) fn positive<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let number = text.parse::<u64>().ok().filter(|&number| number > 0);
    let number = number.ok_or("it takes a whole number above zero, in plain digits")?;
    T::try_from(number).map_err(|_| "the number is too large".into())
}

/// A number of milliseconds, as Strimzi's variables have it, or a duration with its unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    // Adding more than this to the present could overflow a timer.
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let parsed = positive(text)
        .map(Duration::from_millis)
        .ok()
        .or_else(|| humantime::parse_duration(text).ok());
    let parsed = parsed
        .filter(|duration| !duration.is_zero())
        .map(|duration| duration.min(CENTURY));
    parsed.ok_or_else(|| "it takes milliseconds above zero, or a duration such as 30s or 2m".into())
}

/// A value that never appears in a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Masked(pub String);

impl FromStr for Masked {
    // A parser's error would quote the value.
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Debug for Masked {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("********")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_parsed_as_strictly_as_strimzi_does() {
        assert_eq!(["TRUE", "False"].map(boolean), [Ok(true), Ok(false)]);
        for bad in ["1", "yes", " true"] {
            assert!(boolean(bad).is_err(), "{bad}");
        }
        assert_eq!(positive("65535"), Ok(u16::MAX));
        for bad in ["0", "-1", "1.0", "0x10", " 1", "65536"] {
            assert!(positive::<u16>(bad).is_err(), "{bad}");
        }
        assert_eq!(duration("120000"), duration("2m"));
        assert!(duration("0").is_err() && duration("0s").is_err() && duration("-5").is_err());
    }

    #[test]
    fn our_variable_wins_and_an_empty_one_is_unset() {
        let chosen = |ours: &str, theirs: &str| {
            let read = |name: &str| Some(if name == "STRIMZI_X" { theirs } else { ours }.into());
            let arg = bind(Arg::new("x").long("some-flag"), &["STRIMZI_X"], read);
            arg.get_env()
                .map(|name| name.to_string_lossy().into_owned())
        };
        assert_eq!(chosen("a", "b").as_deref(), Some("TOPICKEEPER_SOME_FLAG"));
        assert_eq!(chosen("", "b").as_deref(), Some("STRIMZI_X"));
        assert_eq!(chosen("", ""), None);
    }
}
