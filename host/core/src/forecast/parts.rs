//! Splits topics into parts that can be judged apart. A ledger serves one core at a time, and
//! handing only its calls into modules to the others leaves them idle for much of the time.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Forecast;
use crate::kafka::fold;
use crate::policy::Territories;
use crate::resource::Topic;

/// Each part copies what the ledger knows of the policies. The number does not follow the cores,
/// so that every machine does the same work.
const MOST_PARTS: usize = 8;

impl Forecast {
    /// Gives `work` forecasts that hold each of `topics` once, several at a time. Their verdicts
    /// are those of one forecast with all the topics, and so is a tenant's use of its quota in the
    /// part that holds the tenant's topics.
    ///
    /// Make this forecast with no topics, and provide its modules first. The topics must be ours.
    /// Afterwards it knows their namespaces, on which a policy's faults can depend.
    pub fn in_parts<T: Send>(
        &self,
        topics: impl IntoIterator<Item = Arc<Topic>>,
        work: impl Fn(Self) -> T + Sync,
    ) -> Vec<T> {
        let topics = Vec::from_iter(topics);
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for topic in &topics {
            let own = by_namespace.entry(&topic.metadata.namespace).or_default();
            own.push(Arc::clone(topic));
        }
        self.ledger().meet(by_namespace.keys().copied());
        let groups = neighbourhoods(self.ledger().territories(), by_namespace);
        let run = |part| {
            let ledger = self.ledger().without_topics();
            work(Self::listing(ledger, part))
        };
        pack(groups).into_par_iter().map(run).collect()
    }
}

/// Topics bear on each other only through a name or a quota, and both lie within a territory. So
/// namespaces belong together when one's prefix starts with the other's. Home's is empty, and a
/// pin can hold a name anywhere, so either puts all topics together.
fn neighbourhoods(
    territories: &Territories,
    by_namespace: BTreeMap<&String, Vec<Arc<Topic>>>,
) -> Vec<Vec<Arc<Topic>>> {
    let mut by_reach = BTreeMap::<_, Vec<_>>::new();
    for (namespace, topics) in by_namespace {
        let reach = match topics.iter().any(|topic| topic.pin().is_some()) {
            true => String::new(),
            false => fold(territories.of(namespace).prefix()),
        };
        by_reach.entry(reach).or_default().extend(topics);
    }
    // In this order, a prefix is directly followed by all that start with it.
    let mut groups = Vec::<(String, Vec<_>)>::new();
    for (reach, topics) in by_reach {
        match groups.last_mut() {
            Some((widest, group)) if reach.starts_with(&*widest) => group.extend(topics),
            _ => groups.push((reach, topics)),
        }
    }
    groups.into_iter().map(|(_, topics)| topics).collect()
}

fn pack<T>(groups: Vec<Vec<T>>) -> Vec<Vec<T>> {
    let mut groups = groups.into_iter();
    let mut parts = Vec::from_iter(groups.by_ref().take(MOST_PARTS));
    for group in groups {
        if let Some(smallest) = parts.iter_mut().min_by_key(|part| part.len()) {
            smallest.extend(group);
        }
    }
    parts
}
