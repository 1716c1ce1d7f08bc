//! `topickeeper run`: the operator.

use topickeeper_settings::RunSettings;

use crate::exit::Outcome;
use crate::runtime::block_on;

pub fn run(settings: RunSettings) -> anyhow::Result<Outcome> {
    crate::logging::init(&settings.log);
    // Modules and Kafka have threads of their own. The rest is many small steps under one lock, and
    // handing those between threads costs more than it gains.
    block_on(topickeeper_controller::run(settings)).map(|()| Outcome::Clean)
}
