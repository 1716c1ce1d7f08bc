//! The resources that ask for each Kafka name, in the order in which they would win it.

use std::collections::HashMap;

use crate::kafka::fold;
use crate::object::Key;
use crate::topic::{Rank, Topic};

/// Whether it has no pin, and its rank. Less is better.
type Place = (bool, Rank);

/// By folded name. Nearly every line holds one resource, but a tenant can make one as long as it likes.
#[derive(Default)]
pub(super) struct Claimants(HashMap<String, Vec<Place>>);

impl Claimants {
    /// Those with a pin first, and within each group the oldest first.
    pub(super) fn of(&self, name: &str) -> impl Iterator<Item = &Key> + use<'_> {
        let line = self.0.get(&fold(name)).into_iter().flatten();
        line.map(|(_, (_, key))| key)
    }

    /// Puts a resource in its place, which moves when it gains or loses its pin.
    pub(super) fn enter(&mut self, name: &str, topic: &Topic) {
        let line = self.0.entry(fold(name));
        let line = line.or_insert_with(|| Vec::with_capacity(1));
        let place = (topic.pin().is_none(), topic.rank());
        if line.binary_search(&place).is_err() {
            remove(line, place.1.clone());
            line.insert(line.partition_point(|other| *other < place), place);
        }
    }

    /// True when it stood among those with a pin.
    pub(super) fn leave(&mut self, name: &str, topic: &Topic) -> bool {
        let name = fold(name);
        let Some(line) = self.0.get_mut(&name) else {
            return false;
        };
        let had_pin = line.binary_search(&(false, topic.rank())).is_ok();
        remove(line, topic.rank());
        if line.is_empty() {
            self.0.remove(&name);
        }
        had_pin
    }
}

fn remove(line: &mut Vec<Place>, rank: Rank) {
    let mut place = (false, rank);
    for has_no_pin in [false, true] {
        place.0 = has_no_pin;
        if let Ok(index) = line.binary_search(&place) {
            line.remove(index);
        }
    }
}
