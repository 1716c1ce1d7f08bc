//! What we have lately told Kafka. A broker may not show it yet, and does not say that it lags.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::kafka::config_value::same;
use crate::kafka::{ConfigChanges, LiveConfig, LiveTopic};

/// A broker that is this far behind has long been fenced, and is no longer asked.
const MEMORY: SignedDuration = SignedDuration::from_mins(2);

/// By topic name.
#[derive(Default)]
pub(crate) struct RecentWrites {
    /// The id that we deleted, or found replaced.
    gone: HashMap<String, (Timestamp, String)>,
    altered: HashMap<String, Altered>,
}

struct Altered {
    at: Timestamp,
    id: String,
    config: Vec<(String, Option<String>)>,
    partitions: u32,
}

impl RecentWrites {
    pub(crate) fn gone(&mut self, name: &str, id: &str, now: Timestamp) {
        self.gone.insert(name.to_owned(), (now, id.to_owned()));
    }

    pub(crate) fn is_gone(&self, name: &str, id: &str) -> bool {
        self.gone.get(name).is_some_and(|(_, gone)| gone == id)
    }

    /// Notes configs that were, or may have been, written.
    pub(crate) fn configured(&mut self, name: &str, id: &str, new: &ConfigChanges, now: Timestamp) {
        let config = &mut self.altered(name, id, now).config;
        config.retain(|(key, _)| !new.contains_key(key));
        config.extend(new.clone());
    }

    pub(crate) fn grown(&mut self, name: &str, id: &str, total: u32, now: Timestamp) {
        self.altered(name, id, now).partitions = total;
    }

    /// The partitions that we have grown a topic to, or 0.
    pub(crate) fn partitions(&self, name: &str, id: &str) -> u32 {
        let altered = self.altered.get(name).filter(|altered| altered.id == id);
        altered.map_or(0, |altered| altered.partitions)
    }

    /// The topic with our writes, unless `shown` has them all.
    pub(crate) fn applied_to(
        &self,
        name: &str,
        shown: &LiveTopic,
        now: Timestamp,
    ) -> Option<LiveTopic> {
        let altered = self
            .altered
            .get(name)
            .filter(|a| a.counts(&shown.id, now))?;
        let is_shown =
            |(key, value): &(String, Option<String>)| match (value, shown.override_of(key)) {
                (Some(value), Some(present)) => same(value, present),
                (value, present) => value.is_none() && present.is_none(),
            };
        if altered.config.iter().all(is_shown) && altered.partitions <= shown.partition_count() {
            return None;
        }
        let mut written = shown.clone();
        for (key, value) in altered
            .config
            .iter()
            .filter(|entry| !is_shown(entry))
            .cloned()
        {
            let overridden = true;
            match value {
                Some(value) => written.config.insert(key, LiveConfig { value, overridden }),
                None => written.config.remove(&key),
            };
        }
        let total = altered.partitions.max(shown.partition_count());
        written
            .partitions
            .resize(total as usize, *shown.partitions.first()?);
        Some(written)
    }

    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.gone
            .retain(|_, (at, _)| now.duration_since(*at) < MEMORY);
        self.altered
            .retain(|_, altered| now.duration_since(altered.at) < MEMORY);
        self.gone.shrink_to_fit();
        self.altered.shrink_to_fit();
    }

    fn altered(&mut self, name: &str, id: &str, now: Timestamp) -> &mut Altered {
        let fresh = || Altered {
            at: now,
            id: id.to_owned(),
            config: Vec::new(),
            partitions: 0,
        };
        let altered = self.altered.entry(name.to_owned()).or_insert_with(fresh);
        if !altered.counts(id, now) {
            *altered = fresh();
        }
        altered.at = now;
        altered
    }
}

impl Altered {
    fn counts(&self, id: &str, now: Timestamp) -> bool {
        self.id == id && now.duration_since(self.at) < MEMORY
    }
}
