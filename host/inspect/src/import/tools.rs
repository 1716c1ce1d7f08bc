//! The topics that tools make and configure for themselves, told by their names.

/// Which of them to take all the same.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct Included {
    /// Also take topics that look like a tool's own, such as Connect's, MirrorMaker's or Debezium's
    #[arg(long)]
    include_internal: bool,

    /// Also take the changelog, repartition and subscription topics of Kafka Streams
    #[arg(long)]
    include_streams: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    Connect,
    MirrorMaker,
    Debezium,
    Streams,
    Other,
}

impl Included {
    /// The tool whose topic this is, unless a flag takes it. `exists` asks about other topics.
    pub(crate) fn leaves_out(&self, name: &str, exists: impl Fn(&str) -> bool) -> Option<Tool> {
        Tool::of(name, exists).filter(|tool| match tool {
            Tool::Streams => !self.include_streams,
            _ => !self.include_internal,
        })
    }
}

impl Tool {
    pub(crate) fn of(name: &str, exists: impl Fn(&str) -> bool) -> Option<Self> {
        // Where the user names a tool's topic, the separator and the case are the user's too.
        let words = name.to_ascii_lowercase().replace(['.', '_'], "-");
        let is_other = name.starts_with('_')
            || name.ends_with(".internal")
            || name.starts_with("strimzi.cruisecontrol.");
        let tools = [
            (Self::MirrorMaker, is_of_mirror_maker(name, exists)),
            (Self::Debezium, is_of_debezium(&words)),
            (Self::Connect, is_of_connect(&words)),
            (Self::Other, is_other),
            (Self::Streams, is_of_streams(name)),
        ];
        tools.into_iter().find_map(|(tool, is)| is.then_some(tool))
    }

    /// Completes "a topic ...".
    pub(crate) fn why(self) -> &'static str {
        match self {
            Self::Connect => "internal to Kafka Connect (see --include-internal)",
            Self::MirrorMaker => "internal to MirrorMaker (see --include-internal)",
            Self::Debezium => "internal to Debezium (see --include-internal)",
            Self::Other => "internal to a tool (see --include-internal)",
            Self::Streams => "of Kafka Streams (see --include-streams)",
        }
    }
}

fn is_of_mirror_maker(name: &str, exists: impl Fn(&str) -> bool) -> bool {
    // A team may have heartbeats too, so what stands before them must be known as a cluster's alias.
    let is_alias = |alias: &str| {
        let stores =
            ["offset-syncs", "configs"].map(|store| format!("mm2-{store}.{alias}.internal"));
        exists(&format!("{alias}.checkpoints.internal")) || stores.iter().any(|name| exists(name))
    };
    let mirrored = name.strip_suffix(".heartbeats");
    name == "heartbeats"
        || mirrored.is_some_and(|hops| is_alias(hops) || hops.split('.').any(is_alias))
        || name.ends_with(".checkpoints.internal")
        || (name.starts_with("mm2-") && name.ends_with(".internal"))
        || name.starts_with("mirrormaker2-cluster-")
}

/// Its change events and transaction markers are for consumers, and so are a team's.
fn is_of_debezium(words: &str) -> bool {
    let histories = [
        "schemahistory",
        "schema-history",
        "schema-changes",
        "dbhistory",
    ];
    let has = |part: &str| format!("-{words}-").contains(&format!("-{part}-"));
    histories.into_iter().any(has)
        || (has("debezium")
            && ["heartbeat", "signal", "signals", "offsets"]
                .into_iter()
                .any(has))
}

fn is_of_connect(words: &str) -> bool {
    let endings = ["-offsets", "-configs", "-status", "-statuses"];
    words
        .split('-')
        .any(|word| word.ends_with("connect") || word == "connector")
        && endings.iter().any(|end| words.ends_with(end))
}

fn is_of_streams(name: &str) -> bool {
    let endings = [
        "-changelog",
        "-repartition",
        "-subscription-registration-topic",
        "-subscription-response-topic",
    ];
    endings.iter().any(|end| name.ends_with(end)) || name.contains("-KTABLE-FK-JOIN-SUBSCRIPTION-")
}

#[cfg(test)]
mod tests {
    use super::Tool::*;
    use super::*;

    #[test]
    fn the_topics_of_tools_are_told_from_a_teams() {
        let exists = |name: &str| name == "east.checkpoints.internal";
        for (name, expected) in [
            ("_schemas", Some(Other)),
            ("a.sync.internal", Some(Other)),
            ("connect-cluster-offsets", Some(Connect)),
            ("my_connect_statuses", Some(Connect)),
            ("mm2-offset-syncs.east.internal", Some(MirrorMaker)),
            ("east.checkpoints.internal", Some(MirrorMaker)),
            ("heartbeats", Some(MirrorMaker)),
            ("east.heartbeats", Some(MirrorMaker)),
            ("east.west.heartbeats", Some(MirrorMaker)),
            ("__debezium-heartbeat.dbserver1", Some(Debezium)),
            ("schema-changes.inventory", Some(Debezium)),
            ("schemahistory.fulfillment", Some(Debezium)),
            ("dbserver1.schema_history", Some(Debezium)),
            ("dbhistory.inventory", Some(Debezium)),
            ("a.app-counts-changelog", Some(Streams)),
            (
                "app-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic",
                Some(Streams),
            ),
            ("a.heartbeats", None),
            ("east.orders", None),
            ("dbserver1.inventory.orders", None),
            ("a.connection-status", None),
            ("a.order-status", None),
            ("a.changelog", None),
        ] {
            assert_eq!(Tool::of(name, exists), expected, "{name}");
        }
    }
}
