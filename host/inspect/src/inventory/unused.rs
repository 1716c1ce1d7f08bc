//! `--unused`: the topics that nobody is seen to write or read.

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::kafka::{Idleness, is_internal};
use topickeeper_core::tenancy::Delay;

use super::Row;
use crate::import::tools::Tool;
use crate::view::View;

#[derive(Serialize)]
pub(super) struct Unused {
    #[serde(rename = "for")]
    pub window: Delay,
    /// The topics that show no use, and could have it unseen.
    pub undecided: Vec<Undecided>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Undecided {
    pub kafka_name: String,
    pub because: String,
}

impl Unused {
    /// True for an unused topic. One that cannot be told is noted.
    pub(super) fn takes(&mut self, view: &View<'_>, row: &Row) -> bool {
        let topic = row.topic().and_then(|name| Some((name, view.known(name)?)));
        let Some((name, live)) = topic.filter(|(name, _)| !is_internal(name)) else {
            return false;
        };
        let is_read = row.real.groups.as_ref().map(|groups| !groups.is_empty());
        let (window, now) = (self.window.0, Timestamp::now());
        let because = match Idleness::of(live, row.real.last_write, is_read, window, now) {
            Idleness::Used => return false,
            Idleness::Unknown(doubt) => doubt.to_string(),
            Idleness::Unused if Tool::of(name, |other| view.known(other).is_some()).is_some() => {
                "it looks like a tool's own, and tools read theirs without a group".into()
            }
            Idleness::Unused => return true,
        };
        let kafka_name = name.clone();
        self.undecided.push(Undecided {
            kafka_name,
            because,
        });
        false
    }
}
