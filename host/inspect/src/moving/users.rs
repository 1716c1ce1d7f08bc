//! The KafkaUsers whose access ends when a topic gets another owner.

use std::collections::BTreeSet;

use super::Move;
use crate::text::some;
use crate::view::View;

impl Move {
    /// Access follows the owner, so a move must not cut running applications off unasked.
    pub(super) fn judge_users(&mut self, view: &View<'_>) {
        if let Some(cause) = &view.kafka.principals_hidden {
            return self.problems.push(format!(
                "cannot tell which KafkaUsers would lose these topics; --ignore-users moves them all the same. The cause: {cause}"
            ));
        }
        let (mut index, to) = (view.now.dry_run.index(), &self.to);
        let territories = index.tenancy().territories().clone();
        for topic in self.topics.iter().filter(|topic| !topic.arrived) {
            let name = &topic.kafka_name;
            // Within one tenant, its users and its grants stand.
            let tenant = territories.of(to);
            let stays = |namespace: &str| territories.of(namespace) == tenant;
            let mut holders = topic.from.iter().map(|old| &old.metadata.namespace);
            if territories.counts(&tenant, name) && holders.all(|namespace| stays(namespace)) {
                continue;
            }
            let users = index
                .reach(name, &view.kafka.snapshot.principals)
                .into_iter()
                .filter_map(|reach| reach.user);
            let losers: BTreeSet<_> = users
                .filter(|user| !stays(&user.namespace))
                .map(|user| user.to_string())
                .collect();
            if !losers.is_empty() {
                self.problems.push(format!(
                    "{name:?} cannot move, because KafkaUsers would lose it: {}. Grant it to their namespaces from {to}, \
                     if they still need it, and then give --ignore-users",
                    some(&Vec::from_iter(losers))
                ));
            }
        }
    }
}
