//! Where there is no trash to keep a record: for how long a topic has been seen without clients.
//!
//! One look is not enough. A group has no assignments while it rebalances, and a mirror's records
//! have old timestamps.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::kafka::Activity;

const BETWEEN_LOOKS: SignedDuration = SignedDuration::from_secs(1);
const AFTER_USE: SignedDuration = SignedDuration::from_secs(20);
/// A look that is older says nothing of what came after it.
const MEMORY: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lull {
    None,
    /// With the time that it still has to last.
    TooShort(Duration),
    LongEnough,
}

/// By topic id.
#[derive(Default)]
pub(crate) struct Lulls(HashMap<String, Look>);

struct Look {
    at: Timestamp,
    end_offset: u64,
    /// Since when it has been idle, and for how long it has to be.
    idle: Option<(Timestamp, SignedDuration)>,
}

impl Lulls {
    /// `was_in_use` is what the status says, which outlasts a restart.
    pub(crate) fn look(
        &mut self,
        id: &str,
        seen: &Activity,
        was_in_use: bool,
        now: Timestamp,
    ) -> Lull {
        let last = self.0.get(id);
        let has_grown = last.is_some_and(|last| seen.end_offset > last.end_offset);
        let idle = match last {
            _ if has_grown || seen.has_recent_record || !seen.groups.is_empty() => None,
            Some(last) => last.idle.or(Some((now, AFTER_USE))),
            None if was_in_use => Some((now, AFTER_USE)),
            None => Some((now, BETWEEN_LOOKS)),
        };
        let end_offset = seen.end_offset;
        self.0.insert(
            id.to_owned(),
            Look {
                at: now,
                end_offset,
                idle,
            },
        );
        match idle.map(|(since, needed)| needed - now.duration_since(since)) {
            None => Lull::None,
            Some(left) if left.is_positive() => Lull::TooShort(left.unsigned_abs()),
            Some(_) => Lull::LongEnough,
        }
    }

    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.0
            .retain(|_, look| now.duration_since(look.at) < MEMORY);
        self.0.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each look is its second, the end offset, and whether a group has the topic.
    fn may_go(was_in_use: bool, looks: &[(i64, u64, bool)]) -> bool {
        let mut lulls = Lulls::default();
        let look = |&(second, end_offset, is_read): &(i64, u64, bool)| {
            let seen = Activity {
                end_offset,
                has_recent_record: false,
                groups: is_read.then(|| "readers".into()).into_iter().collect(),
            };
            lulls.look(
                "id",
                &seen,
                was_in_use,
                Timestamp::from_second(second).unwrap(),
            )
        };
        looks.iter().map(look).any(|lull| lull == Lull::LongEnough)
    }

    #[test]
    fn one_idle_look_deletes_nothing() {
        for (what, was_in_use, looks, expected) in [
            ("one look", false, &[(0, 5, false)][..], false),
            ("idle", false, &[(0, 5, false), (1, 5, false)], true),
            (
                "a mirror",
                false,
                &[(0, 5, false), (1, 6, false), (16, 6, false), (31, 7, false)],
                false,
            ),
            (
                "a rebalance",
                false,
                &[(0, 5, true), (15, 5, false), (25, 5, false), (35, 5, true)],
                false,
            ),
            (
                "readers left",
                false,
                &[(0, 5, true), (15, 5, false), (35, 5, false)],
                true,
            ),
            (
                "a restart in a rebalance",
                true,
                &[(0, 5, false), (10, 5, false)],
                false,
            ),
        ] {
            assert_eq!(may_go(was_in_use, looks), expected, "{what}");
        }
    }
}
