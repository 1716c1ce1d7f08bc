//! How much each topic holds, and who uses it.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use topickeeper_core::kafka::{LastWrite, LiveTopic, Readers};
use topickeeper_core::tenancy::Bytes;
use topickeeper_terminal::count;

use crate::text::some;
use crate::view::View;

/// What Kafka has said of the topics that a command shows.
#[derive(Default)]
pub(super) struct Traffic {
    writes: HashMap<String, Result<LastWrite, String>>,
    /// `None` when Kafka was not asked.
    readers: Option<Readers>,
}

/// Of one topic. What is absent could not be seen.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RealUse {
    /// On disk, with all replicas.
    pub size_bytes: Option<u64>,
    #[serde(serialize_with = "last_write_as_text")]
    pub last_write: Option<LastWrite>,
    pub groups: Option<BTreeSet<String>>,
}

impl Traffic {
    pub(super) async fn of<'a>(view: &View<'_>, names: impl Iterator<Item = &'a String>) -> Self {
        let Some(admin) = &view.admin else {
            return Self::default();
        };
        let topics = &view.kafka.snapshot.topics;
        let topics =
            names.filter_map(|name| Some((name.clone(), topics.get(name)?.partition_count())));
        let topics: Vec<_> = topics.collect();
        if topics.is_empty() {
            return Self::default();
        }
        let (writes, readers) = tokio::join!(admin.last_writes(&topics), admin.readers());
        Self {
            writes: topics
                .into_iter()
                .map(|(name, _)| name)
                .zip(writes)
                .collect(),
            readers: Some(readers),
        }
    }

    pub(super) fn real_use(&self, view: &View<'_>, name: &str, live: &LiveTopic) -> RealUse {
        let (sizes, reported) = (view.kafka.snapshot.sizes.as_ref(), view.reported(name));
        let sizes = sizes.filter(|_| !view.kafka.assumed);
        let size =
            sizes.and_then(|s| s.on_disk(name, live.partition_count(), live.replica_count()));
        RealUse {
            size_bytes: size.or(reported.and_then(|topic| topic.size_bytes)),
            last_write: self.writes.get(name).and_then(|write| write.clone().ok()),
            groups: self.readers.as_ref().and_then(|readers| readers.of(name)),
        }
    }

    /// Each cause is given once, however many topics it concerns.
    pub(super) fn gaps(&self, view: &View<'_>) -> Vec<String> {
        let Some(readers) = &self.readers else {
            return Vec::new();
        };
        let mut gaps = Vec::new();
        let (mut without_size, mut without_write) = (BTreeSet::new(), BTreeSet::new());
        for (name, write) in &self.writes {
            let real = self.real_use(view, name, &view.kafka.snapshot.topics[name]);
            without_size.extend(real.size_bytes.is_none().then_some(name));
            without_write.extend(write.as_ref().err().map(|cause| (name, cause)));
        }
        match &view.kafka.sizes_hidden {
            _ if without_size.is_empty() || view.says_sizes_are_hidden(&view.now) => {}
            Some(cause) => gaps.push(format!("sizes on disk cannot be seen, because {cause}")),
            None => gaps.push(format!(
                "the size of {} is unknown, because no running broker tells of some partition: {}",
                count(without_size.len(), "topic"),
                some(&Vec::from_iter(without_size))
            )),
        }
        if let Some((_, cause)) = without_write.first() {
            let names: Vec<_> = without_write.iter().map(|(name, _)| name).collect();
            gaps.push(format!(
                "the last write of {} cannot be seen ({}): {cause}",
                count(names.len(), "topic"),
                some(&names)
            ));
        }
        let unseen = readers.unseen.iter();
        gaps.extend(
            unseen.map(|cause| format!("not every consumer group can be seen, because {cause}")),
        );
        gaps
    }
}

impl RealUse {
    /// Size, last write and groups.
    pub(super) fn cells(&self, now: Timestamp) -> [String; 3] {
        let last_write = self.last_write.map(|write| match write {
            LastWrite::Never => "never".into(),
            LastWrite::Expired => "expired".into(),
            LastWrite::At(at) => age(now.duration_since(at).as_secs()),
        });
        let groups = self.groups.as_ref().map(|groups| match groups.len() {
            0 => "none".into(),
            _ => some(&Vec::from_iter(groups)),
        });
        [size_text(self.size_bytes), last_write, groups].map(|cell| cell.unwrap_or("?".into()))
    }
}

pub(super) fn size_text(bytes: Option<u64>) -> Option<String> {
    bytes.map(|bytes| Bytes(bytes).rounded())
}

fn age(seconds: i64) -> String {
    match seconds {
        ..-60 => "in the future".into(),
        -60..60 => format!("{}s ago", seconds.max(0)),
        60..3600 => format!("{}m ago", seconds / 60),
        3600..86_400 => format!("{}h ago", seconds / 3600),
        _ => format!("{}d ago", seconds / 86_400),
    }
}

fn last_write_as_text<S: Serializer>(write: &Option<LastWrite>, to: S) -> Result<S::Ok, S::Error> {
    let text = write.map(|write| match write {
        LastWrite::Never => "never".into(),
        LastWrite::Expired => "expired".into(),
        LastWrite::At(at) => format!("{at:.0}"),
    });
    text.serialize(to)
}
