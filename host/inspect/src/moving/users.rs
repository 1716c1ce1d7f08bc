//! The KafkaUsers whose access ends when a topic gets another owner.

use std::collections::BTreeSet;

use super::Move;
use crate::kafka;
use crate::text::some;
use crate::view::View;

impl Move {
    /// Access follows the owner, so a move must not cut running applications off unasked.
    pub(super) async fn judge_users(&mut self, view: &View<'_>) {
        let listed = async {
            anyhow::Ok(
                kafka::connect(view.operator)
                    .await?
                    .admin()
                    .principals()
                    .await?,
            )
        };
        let principals = match listed.await {
            Ok(principals) => principals,
            Err(error) => {
                return self.problems.push(format!(
                    "cannot tell which KafkaUsers would lose these topics; --ignore-users moves them all the same. The cause: {error:#}"
                ));
            }
        };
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
                .reach(name, &principals)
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
