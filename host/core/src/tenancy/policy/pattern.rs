//! How a policy lists Kafka topics: by name, or by a prefix and `*`.

use crate::kafka::acl::Pattern;
use crate::kafka::is_name_character;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TopicPattern<'a> {
    Name(&'a str),
    Prefix(&'a str),
}

impl<'a> TopicPattern<'a> {
    /// A bare `*` is none, since it would speak of every topic in the cluster.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let pattern = text
            .strip_suffix('*')
            .map_or(Self::Name(text), Self::Prefix);
        let text = pattern.text();
        (!text.is_empty() && text.chars().all(is_name_character)).then_some(pattern)
    }

    pub(crate) fn text(self) -> &'a str {
        match self {
            Self::Name(text) | Self::Prefix(text) => text,
        }
    }

    pub(crate) fn matches(self, name: &str) -> bool {
        match self {
            Self::Name(text) => name == text,
            Self::Prefix(prefix) => name.starts_with(prefix),
        }
    }
}

impl std::fmt::Display for TopicPattern<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Prefix(prefix) => write!(f, "{prefix}*"),
        }
    }
}

impl From<TopicPattern<'_>> for Pattern {
    fn from(pattern: TopicPattern<'_>) -> Self {
        match pattern {
            TopicPattern::Name(name) => Self::literal(name),
            TopicPattern::Prefix(prefix) => Self::prefix(prefix),
        }
    }
}
