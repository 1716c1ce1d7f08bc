//! `topickeeper run`: the operator.

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;
use crate::runtime::block_on_threads;

pub fn run(settings: RunSettings) -> anyhow::Result<Outcome> {
    settings.log.init();
    block_on_threads(topickeeper_operator::run(settings)).map(|()| Outcome::Clean)
}
