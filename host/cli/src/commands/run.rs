//! `topickeeper run`: the operator.

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;
use crate::heap;
use crate::runtime::block_on;

pub fn run(settings: RunSettings) -> anyhow::Result<Outcome> {
    heap::favour_size();
    settings.log.init();
    // Modules and Kafka have threads of their own. The rest is many small steps under one lock, and
    // handing those between threads costs more than it gains.
    block_on(topickeeper_operator::run(settings)).map(|()| Outcome::Clean)
}
