//! The modules that have been compiled, by digest.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{CompiledPolicy, LoadError};

/// How long a failure, or a module that no policy holds, is remembered.
const KEPT_FOR: Duration = Duration::from_secs(600);

type Outcome = Result<Arc<CompiledPolicy>, LoadError>;

#[derive(Default)]
pub(super) struct Compiled(Mutex<HashMap<String, Arc<Entry>>>);

struct Entry {
    since: Instant,
    outcome: OnceLock<Outcome>,
}

impl Compiled {
    /// Blocks while this digest is being compiled, and for no other.
    pub(super) fn get_or_compile(
        &self,
        digest: String,
        compile: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let entry = {
            let mut entries = self.0.lock();
            entries.retain(|_, entry| entry.is_wanted());
            let new = || {
                Arc::new(Entry {
                    since: Instant::now(),
                    outcome: OnceLock::new(),
                })
            };
            entries.entry(digest).or_insert_with(new).clone()
        };
        entry.outcome.get_or_init(compile).clone()
    }

    /// True while a policy runs this module.
    pub(super) fn is_held(&self, digest: &str) -> bool {
        let entries = self.0.lock();
        entries.get(digest).is_some_and(|entry| entry.is_held())
    }
}

impl Entry {
    fn is_held(&self) -> bool {
        matches!(self.outcome.get(), Some(Ok(policy)) if Arc::strong_count(policy) > 1)
    }

    fn is_wanted(&self) -> bool {
        self.is_held() || self.since.elapsed() < KEPT_FOR
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use crate::builtin_policy_bytes;

    use super::*;

    fn failure() -> Outcome {
        Err(builtin_policy_bytes("none").unwrap_err())
    }

    #[test]
    fn a_digest_is_compiled_once_and_holds_up_no_other() {
        let compiled = Compiled::default();
        let (started, has_started) = mpsc::channel();
        let (finish, may_finish) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                compiled.get_or_compile("slow".into(), move || {
                    started.send(()).unwrap();
                    may_finish.recv_timeout(Duration::from_secs(60)).unwrap();
                    failure()
                })
            });
            has_started.recv().unwrap();
            assert_eq!(
                compiled.get_or_compile("quick".into(), failure).err(),
                failure().err()
            );
            finish.send(()).unwrap();
            let again = compiled.get_or_compile("slow".into(), || panic!("compiled twice"));
            assert_eq!(again.err(), failure().err());
        });
    }
}
