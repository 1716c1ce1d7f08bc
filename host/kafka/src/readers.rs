//! Which groups read which topics, and whether those are all.
//!
//! librdkafka lists neither share nor Streams groups, and hides that groups were left out.

use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{
    DescribeClusterRequest, DescribeShareGroupOffsetsRequest, GroupId, ListGroupsRequest,
    OffsetFetchRequest,
};
use topickeeper_core::kafka::Readers;

use crate::errors::{Failure, code};
use crate::wire::{self, Session, Trouble};
use crate::{Admin, activity};

/// A group has an offset for each partition that it reads, and a reply has a limit.
const GROUPS_AT_ONCE: usize = 50;
/// Describe, among the bits of authorized operations.
const MAY_DESCRIBE: i32 = 1 << 8;

impl Admin {
    /// Whatever goes wrong, it gives those that could be seen.
    pub async fn readers(&self) -> Readers {
        let (shares, assigned) = tokio::join!(
            self.ask_each_broker(with_offsets),
            self.connection.request(activity::assignments),
        );
        let mut all = Readers::default();
        // A member that has committed nothing reads all the same.
        match assigned {
            Ok(assigned) => assigned.iter().for_each(|(t, group)| all.add(t, group)),
            Err(failure) => all.unseen = Some(Trouble::from(failure).cause()),
        }
        for share in shares.unwrap_or_else(|failure| vec![Err(failure.into())]) {
            match share {
                Ok(share) => {
                    all.unseen = share.unseen.or(all.unseen);
                    for (topic, groups) in share.by_topic {
                        all.by_topic.entry(topic).or_default().extend(groups);
                    }
                }
                Err(trouble) => all.unseen = Some(trouble.cause()),
            }
        }
        all
    }
}

/// The groups that one broker coordinates.
fn with_offsets(session: &mut Session) -> Result<Readers, Trouble> {
    let mut readers = Readers::default();
    // Without this right, Kafka lists only some groups and does not say so.
    let rights = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
    if session.call(&rights)?.cluster_authorized_operations & MAY_DESCRIBE == 0 {
        note(&mut readers, code::CLUSTER_AUTHORIZATION as i16);
    }
    let listed = session.call(&ListGroupsRequest::default())?;
    note(&mut readers, listed.error_code);
    let (mut sharing, mut others) = (Vec::new(), Vec::new());
    for group in listed.groups {
        match group.protocol_type.as_str() {
            "share" => sharing.push(group.group_id),
            _ => others.push(group.group_id),
        }
    }
    for groups in others.chunks(GROUPS_AT_ONCE) {
        add_committed(session, groups, &mut readers)?;
    }
    for groups in sharing.chunks(GROUPS_AT_ONCE) {
        add_shared(session, groups, &mut readers)?;
    }
    Ok(readers)
}

fn add_committed(
    session: &mut Session,
    groups: &[GroupId],
    readers: &mut Readers,
) -> Result<(), Trouble> {
    let about = |id: &GroupId| {
        let group = OffsetFetchRequestGroup::default().with_group_id(id.clone());
        group.with_topics(None)
    };
    let request = OffsetFetchRequest::default().with_groups(groups.iter().map(about).collect());
    // Earlier versions take one group, and later ones answer with topic ids.
    for group in session.call_in(8..=9, &request)?.groups {
        note(readers, group.error_code);
        for topic in &group.topics {
            if topic.partitions.iter().any(|p| p.committed_offset >= 0) {
                readers.add(&topic.name, &group.group_id);
            }
        }
    }
    Ok(())
}

fn add_shared(
    session: &mut Session,
    groups: &[GroupId],
    readers: &mut Readers,
) -> Result<(), Trouble> {
    let about = |id: &GroupId| {
        let group = DescribeShareGroupOffsetsRequestGroup::default().with_group_id(id.clone());
        group.with_topics(None)
    };
    let groups = groups.iter().map(about).collect();
    let request = DescribeShareGroupOffsetsRequest::default().with_groups(groups);
    for group in session.call(&request)?.groups {
        note(readers, group.error_code);
        for topic in &group.topics {
            readers.add(&topic.topic_name, &group.group_id);
        }
    }
    Ok(())
}

fn note(readers: &mut Readers, error: i16) {
    let cause = match wire::outcome(error, None) {
        Ok(())
        | Err(Failure {
            code: code::GROUP_NOT_FOUND,
            ..
        }) => return,
        Err(Failure {
            code: code::GROUP_AUTHORIZATION,
            ..
        }) => "that takes the right to Describe every group".into(),
        Err(failure) => Trouble::from(failure).cause(),
    };
    readers.unseen.get_or_insert(cause);
}
