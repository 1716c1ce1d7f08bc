//! The types of settings, to and from text, under the parsing rules of Strimzi's operator.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use topickeeper_core::tenancy::Bytes;
use topickeeper_core::topic::Alterable;
use topickeeper_core::user::Listener;
use tracing::level_filters::LevelFilter;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// It takes `--flag`, `--flag=true` and `--flag=false`.
    Switch,
    /// It takes commas, and the flag several times.
    List,
    Path,
    Secret,
}

pub trait Value: Sized {
    const KIND: Kind = Kind::Text;

    /// The error says what it takes, and never quotes the text.
    fn parse(text: &str) -> Result<Self, String>;

    /// What [`Value::parse`] reads back as this. `None` when it is not set.
    fn text(&self) -> Option<String>;

    /// What it is when not set, for a type that needs no default.
    fn absent() -> Option<Self> {
        None
    }
}

/// A value that never appears in a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Masked(pub String);

impl fmt::Debug for Masked {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("********")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

impl<T: Value> Value for Option<T> {
    const KIND: Kind = T::KIND;

    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }

    fn text(&self) -> Option<String> {
        self.as_ref()?.text()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl Value for Vec<String> {
    const KIND: Kind = Kind::List;

    fn parse(text: &str) -> Result<Self, String> {
        let items = text.split(',').map(str::trim);
        Ok(items
            .filter(|item| !item.is_empty())
            .map(String::from)
            .collect())
    }

    fn text(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.join(","))
    }
}

/// Implements [`Value`] for a type of this kind, with a function each way.
macro_rules! value {
    ($type:ty, $kind:ident, $parse:expr, $text:expr) => {
        impl Value for $type {
            const KIND: Kind = Kind::$kind;

            fn parse(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Result<Self, String> = $parse;
                parse(text)
            }

            fn text(&self) -> Option<String> {
                let text: fn(&Self) -> String = $text;
                Some(text(self))
            }
        }
    };
}

value!(String, Text, |text| Ok(text.into()), String::clone);
value!(PathBuf, Path, path, |path| path.display().to_string());
value!(Masked, Secret, |text| Ok(Self(text.into())), |secret| {
    secret.0.clone()
});
value!(Listener, Text, str::parse, Listener::to_string);
value!(bool, Switch, boolean, bool::to_string);
value!(u16, Text, positive, u16::to_string);
value!(usize, Text, positive, usize::to_string);
value!(Duration, Text, duration, |time| humantime::format_duration(
    *time
)
.to_string());
value!(Bytes, Text, size, Bytes::to_string);
value!(SocketAddr, Text, address, SocketAddr::to_string);
value!(LevelFilter, Text, level, |level| level
    .to_string()
    .to_uppercase());
value!(
    LogFormat,
    Text,
    |text| named(&LOG_FORMATS, text),
    |format| name(&LOG_FORMATS, format)
);
value!(Protocol, Text, |text| named(&PROTOCOLS, text), |protocol| {
    name(&PROTOCOLS, protocol)
});
value!(
    Alterable,
    Text,
    |text| text.parse().map_err(|never| match never {}),
    alterable
);

const LOG_FORMATS: [(&str, LogFormat); 2] = [("text", LogFormat::Text), ("json", LogFormat::Json)];
const PROTOCOLS: [(&str, Protocol); 4] = [
    ("PLAINTEXT", Protocol::Plaintext),
    ("SSL", Protocol::Ssl),
    ("SASL_PLAINTEXT", Protocol::SaslPlaintext),
    ("SASL_SSL", Protocol::SaslSsl),
];

fn named<T: Copy>(names: &[(&str, T)], text: &str) -> Result<T, String> {
    let found = names
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text));
    found
        .map(|(_, value)| *value)
        .ok_or_else(|| "it is none of the choices".into())
}

fn name<T: PartialEq>(names: &[(&str, T)], value: &T) -> String {
    let found = names.iter().filter(|(_, named)| named == value);
    found.map(|(name, _)| *name).collect()
}

fn alterable(keys: &Alterable) -> String {
    match keys {
        Alterable::All => "ALL".into(),
        Alterable::Only(keys) if keys.is_empty() => "NONE".into(),
        Alterable::Only(keys) => keys.join(","),
    }
}

fn path(text: &str) -> Result<PathBuf, String> {
    (!text.is_empty())
        .then(|| text.into())
        .ok_or_else(|| "it takes a path".into())
}

fn size(text: &str) -> Result<Bytes, String> {
    Bytes::parse(text).ok_or_else(|| "it takes a number of bytes, such as 50Mi or 100M".into())
}

fn boolean(text: &str) -> Result<bool, String> {
    let parsed = text.to_ascii_lowercase().parse();
    parsed.map_err(|_| "it takes true or false, in any letter case".into())
}

/// A plain decimal number above zero.
fn positive<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let number = text.parse::<u64>().ok().filter(|&number| number > 0);
    let number = number.ok_or("it takes a whole number above zero, in plain digits")?;
    T::try_from(number).map_err(|_| "the number is too large".into())
}

/// A number of milliseconds, as Strimzi's variables have it, or a duration with its unit.
fn duration(text: &str) -> Result<Duration, String> {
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

/// `HOST:PORT`, or `:PORT` or `PORT` for every address.
fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text.strip_prefix(':').unwrap_or(text).parse::<u16>();
    let everywhere = port.map(|port| SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)));
    everywhere
        .or_else(|_| text.parse())
        .map_err(|_| "it takes an IP address and a port, such as 127.0.0.1:8080, or a port".into())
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
}
