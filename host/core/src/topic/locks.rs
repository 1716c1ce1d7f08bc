//! One reconcile at a time may write to a Kafka name, with `.` and `_` folded.

use std::collections::HashMap;

use crate::kafka::fold;
use crate::object::{Key, Kind, ObjectKey};

#[derive(Default)]
pub(crate) struct Locks {
    /// By folded name: the holder, and those that wait for it.
    names: HashMap<String, (ObjectKey, Vec<ObjectKey>)>,
    held: HashMap<ObjectKey, Vec<String>>,
    released: Vec<ObjectKey>,
}

impl Locks {
    /// Where that fails, `who` is enqueued once the holder has ended.
    pub(crate) fn lock(&mut self, name: &str, who: ObjectKey) -> bool {
        let name = fold(name);
        match self.names.get_mut(&name) {
            Some((holder, _)) if *holder == who => true,
            Some((_, waiting)) => {
                waiting.push(who);
                false
            }
            None => {
                self.names.insert(name.clone(), (who.clone(), Vec::new()));
                self.held.entry(who).or_default().push(name);
                true
            }
        }
    }

    pub(crate) fn unlock(&mut self, who: &ObjectKey) {
        for name in self.held.remove(who).unwrap_or_default() {
            let waiting = self.names.remove(&name).into_iter();
            self.released
                .extend(waiting.flat_map(|(_, waiting)| waiting));
        }
    }

    pub(crate) fn take_enqueued(&mut self, kind: Kind) -> impl Iterator<Item = Key> {
        let of_kind = self.released.extract_if(.., move |who| who.kind == kind);
        of_kind.map(|who| who.key)
    }
}
