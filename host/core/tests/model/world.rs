//! The whole simulation.

use crate::cluster::Cluster;
use crate::oracle::Oracle;
use crate::users::{self, Theme};

pub struct World {
    pub rng: fastrand::Rng,
    pub cluster: Cluster,
    pub oracle: Oracle,
    pub theme: Theme,
    /// Whether the operator watches `*`, or a list.
    pub watches_all: bool,
    /// Whether the CRD of the trash is installed.
    pub has_trash: bool,
    /// While set, no request fails.
    pub calm: bool,
    /// Kafka was changed behind the operator's back.
    pub drifted: bool,
    pub writes: usize,
    pub history: Vec<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            rng: fastrand::Rng::with_seed(seed),
            cluster: Cluster::default(),
            oracle: Oracle::default(),
            watches_all: seed.is_multiple_of(2),
            has_trash: seed % 7 != 6,
            theme: match seed % 5 {
                1 | 2 => Theme::Slips,
                3 => Theme::Rivals,
                4 => Theme::Quotas,
                _ => Theme::Everything,
            },
            calm: false,
            drifted: false,
            writes: 0,
            history: Vec::new(),
        };
        users::set_up(&mut world);
        world
    }

    pub fn note(&mut self, line: String) {
        self.history.push(line);
    }

    pub fn fails(&mut self) -> bool {
        !self.calm && self.rng.usize(..25) == 0
    }
}
