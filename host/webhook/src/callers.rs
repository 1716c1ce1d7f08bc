//! The open connections. There is always room for a new one, at the cost of the greediest caller.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: usize = 512;

#[derive(Default)]
pub(crate) struct Callers(Mutex<Table>);

#[derive(Default)]
struct Table {
    count: u64,
    /// By their number, so the oldest comes first.
    open: BTreeMap<u64, (IpAddr, CancellationToken)>,
}

/// One connection's place, which is given up when this is dropped.
pub(crate) struct Place {
    callers: Arc<Callers>,
    number: u64,
    pub evicted: CancellationToken,
}

impl Callers {
    /// When all places are taken, the address with the most loses its oldest.
    pub(crate) fn admit(self: &Arc<Self>, peer: IpAddr) -> Place {
        let mut table = self.0.lock();
        if table.open.len() >= MAX_CONNECTIONS {
            let mut held = HashMap::<IpAddr, usize>::new();
            for (address, _) in table.open.values() {
                *held.entry(*address).or_default() += 1;
            }
            let newest_first = table.open.iter().rev();
            let loser = newest_first.max_by_key(|(_, (address, _))| held[address]);
            let loser = loser.map(|(number, _)| *number);
            if let Some((_, evicted)) = loser.and_then(|number| table.open.remove(&number)) {
                evicted.cancel();
            }
        }
        table.count += 1;
        let (number, evicted) = (table.count, CancellationToken::new());
        table.open.insert(number, (peer, evicted.clone()));
        Place {
            callers: self.clone(),
            number,
            evicted,
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.callers.0.lock().open.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_from_one_address_pushes_out_only_its_own_oldest() {
        let callers = Arc::new(Callers::default());
        let from = |last: u8| callers.admit([127, 0, 0, last].into());
        let mut places = vec![from(1), from(1)];
        places.extend((0..MAX_CONNECTIONS).map(|_| from(2)));
        places.push(from(3));
        let evicted = (0..places.len()).filter(|&at| places[at].evicted.is_cancelled());
        assert_eq!(evicted.collect::<Vec<_>>(), [2, 3, 4]);
        drop(places);
        assert!(callers.0.lock().open.is_empty());
    }
}
