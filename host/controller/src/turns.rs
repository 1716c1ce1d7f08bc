//! Taking turns by namespace, so that one tenant's flood delays the others by one item at most.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub per_namespace: usize,
    pub total: usize,
    /// A namespace with nothing running may go past `total`, so that stuck work cannot starve it.
    pub one_each: bool,
}

/// Items wait in a lane per namespace, and leave round-robin while the limits allow.
#[derive(Debug)]
pub(super) struct RoundRobin<T> {
    limits: Limits,
    lanes: HashMap<String, Lane<T>>,
    /// The namespaces that have items waiting, next first.
    order: VecDeque<String>,
    running: usize,
    /// How many lanes have nothing running. Without one, a full queue need not look at any.
    idle: usize,
}

#[derive(Debug)]
struct Lane<T> {
    waiting: VecDeque<T>,
    running: usize,
}

impl<T> RoundRobin<T> {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            lanes: HashMap::new(),
            order: VecDeque::new(),
            running: 0,
            idle: 0,
        }
    }

    pub(super) fn push(&mut self, namespace: &str, item: T) {
        let lane = self.lanes.entry(namespace.into()).or_insert_with(|| Lane {
            waiting: VecDeque::new(),
            running: 0,
        });
        if lane.waiting.is_empty() {
            self.order.push_back(namespace.into());
            self.idle += usize::from(lane.running == 0);
        }
        lane.waiting.push_back(item);
    }

    /// The next item, which counts against the limits until [`Self::done`].
    pub(super) fn pop(&mut self) -> Option<(String, T)> {
        let most = match self.limits {
            limits if self.running < limits.total => limits.per_namespace,
            limits if limits.one_each && self.idle > 0 => 1,
            _ => return None,
        };
        let may_run = |name: &String| self.lanes.get(name).is_some_and(|l| l.running < most);
        let namespace = self.order.remove(self.order.iter().position(may_run)?)?;
        let lane = self.lanes.get_mut(&namespace)?;
        let item = lane.waiting.pop_front()?;
        self.idle -= usize::from(lane.running == 0);
        lane.running += 1;
        self.running += 1;
        if !lane.waiting.is_empty() {
            self.order.push_back(namespace.clone());
        }
        Some((namespace, item))
    }

    pub(super) fn done(&mut self, namespace: &str) {
        let Some(lane) = self.lanes.get_mut(namespace) else {
            return;
        };
        lane.running -= 1;
        self.running -= 1;
        if lane.running == 0 && lane.waiting.is_empty() {
            self.lanes.remove(namespace);
        } else if lane.running == 0 {
            self.idle += 1;
        }
    }

    pub(super) fn running(&self) -> usize {
        self.running
    }
}

/// A semaphore whose waiters take turns by namespace.
#[derive(Clone)]
pub(super) struct Gate(Arc<Mutex<RoundRobin<oneshot::Sender<Permit>>>>);

pub(super) struct Permit {
    gate: Gate,
    namespace: String,
}

impl Gate {
    pub(super) fn new(per_namespace: usize, total: usize) -> Self {
        Self(Arc::new(Mutex::new(RoundRobin::new(Limits {
            per_namespace,
            total,
            one_each: false,
        }))))
    }

    pub(super) async fn enter(&self, namespace: &str) -> Option<Permit> {
        let (sender, receiver) = oneshot::channel();
        self.0.lock().push(namespace, sender);
        self.admit();
        receiver.await.ok()
    }

    fn admit(&self) {
        let next = self.0.lock().pop();
        if let Some((namespace, waiter)) = next {
            // If the waiter has gone, the permit is dropped here and goes to the next.
            let gate = self.clone();
            drop(waiter.send(Permit { gate, namespace }));
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.gate.0.lock().done(&self.namespace);
        self.gate.admit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lanes(per_namespace: usize, total: usize, one_each: bool) -> RoundRobin<&'static str> {
        let mut lanes = RoundRobin::new(Limits {
            per_namespace,
            total,
            one_each,
        });
        for item in ["a1", "a2", "a3", "b1", "b2", "c1"] {
            lanes.push(&item[..1], item);
        }
        lanes
    }

    fn drain(lanes: &mut RoundRobin<&'static str>) -> Vec<&'static str> {
        std::iter::from_fn(|| Some(lanes.pop()?.1)).collect()
    }

    #[test]
    fn namespaces_alternate_within_their_limits() {
        assert_eq!(
            drain(&mut lanes(9, 9, false)),
            ["a1", "b1", "c1", "a2", "b2", "a3"]
        );
        assert_eq!(drain(&mut lanes(1, 9, false)), ["a1", "b1", "c1"]);
        assert_eq!(drain(&mut lanes(9, 2, false)), ["a1", "b1"]);
        assert_eq!(drain(&mut lanes(9, 2, true)), ["a1", "b1", "c1"]);
    }

    #[test]
    fn a_full_queue_leaves_no_namespace_waiting_with_nothing_running() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut lanes, mut running) = (lanes(3, 2, true), Vec::new());
        for _ in 0..2000 {
            running.extend(std::iter::from_fn(|| lanes.pop()));
            assert!(lanes.lanes.values().all(|lane| lane.running > 0));
            assert_eq!(lanes.idle, 0);
            for _ in 0..3 {
                if running.is_empty() || random.u8(..5) < 2 {
                    lanes.push(&random.u8(..6).to_string(), "item");
                } else {
                    lanes.done(&running.swap_remove(random.usize(..running.len())).0);
                }
            }
        }
    }

    #[test]
    fn a_freed_slot_goes_to_the_namespace_that_waited_longest() {
        let mut lanes = lanes(9, 2, false);
        drain(&mut lanes);
        lanes.done("a");
        assert_eq!(drain(&mut lanes), ["c1"]);
    }
}
