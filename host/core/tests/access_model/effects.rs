//! The simulated world, as a reconcile meets it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use topickeeper_core::effects::{
    ApiError, ApiReader, ApiWriter, Clock, Definition, MetadataPatch, Modules,
};
use topickeeper_core::kafka::principal::{AccessChange, Password, Principals, StoredPassword};
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind, NamePrefixes};
use topickeeper_core::object::{Key, Kind, Resource};
use topickeeper_core::user::{
    Authorities, Certificate, Issued, Secret, UserReader, UserWriter, Validity,
};

use crate::promise::{allowed, is_entitled};
use crate::world::World;

impl World {
    fn goes_wrong(&self) -> bool {
        let mut state = self.state.borrow_mut();
        state.is_troubled && state.random.usize(..8) == 0
    }

    /// A write can fail before it happens, or after.
    fn risking<T, E>(&self, error: E, write: impl FnOnce() -> T) -> Result<T, E> {
        if self.goes_wrong() {
            return Err(error);
        }
        let written = write();
        if self.goes_wrong() {
            Err(error)
        } else {
            Ok(written)
        }
    }

    fn patch<R: Resource>(&self, known: &R, edit: impl FnOnce(&mut Value)) -> Result<R, ApiError> {
        let key = known.metadata().key().of_kind(R::KIND);
        let written = self.risking(lost(), || self.edit(&key, edit))?;
        Ok(R::from_json(&written).unwrap())
    }

    fn carry_out(&self, name: &str, change: &AccessChange) {
        let state = &mut *self.state.borrow_mut();
        state.writes += 1;
        state
            .story
            .push(format!("    {name}: {}", change.lines().join("; ")));
        let principal = state.kafka.entry(name.to_owned()).or_default();
        let before = allowed(principal);
        match change {
            AccessChange::AddAcls(acls) => principal.acls.extend(acls.iter().cloned()),
            AccessChange::RemoveAcls(acls) => principal.acls.retain(|acl| !acls.contains(acl)),
            AccessChange::RemoveEvery(which) => principal.acls.retain(|a| a.permission != *which),
            AccessChange::SetQuotas(_) => unreachable!("no user here asks for a quota"),
            AccessChange::SetPassword {
                password,
                iterations,
            } => {
                principal.password = Some(StoredPassword::Ours {
                    iterations: *iterations,
                });
                state.passwords.insert(name.to_owned(), password.0.clone());
            }
            AccessChange::RemovePassword => {
                principal.password = None;
                state.passwords.remove(name);
            }
        }
        // Not even for a moment does a write open what should be shut.
        let after = allowed(principal);
        if let Some(act) = after
            .difference(&before)
            .find(|act| !is_entitled(state, &name[..1], **act))
        {
            state.fail(&format!("a write allowed {name} {act:?}"));
        }
    }
}

fn lost() -> ApiError {
    ApiError::Failed("lost".into())
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        self.state.borrow().now
    }

    async fn sleep(&self, _: Duration) {}
}

impl Modules for World {
    async fn run_modules<T>(&self, _: &str, work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl ApiReader for World {
    async fn read<R: Resource>(&self, known: &R) -> Result<R, ApiError> {
        Ok(known.clone())
    }

    async fn confirm_policies(&self, _: &str) -> Result<(), ApiError> {
        self.risking(lost(), || ())
    }

    async fn definition(&self, _: Kind) -> Result<Definition, ApiError> {
        self.risking(lost(), || Definition::Served)
    }
}

impl ApiWriter for World {
    async fn create_object<R: Resource>(&self, _: &Value) -> Result<R, ApiError> {
        unreachable!("no resource is made for a user")
    }

    async fn delete_object<R: Resource>(&self, _: &R) -> Result<(), ApiError> {
        unreachable!("no resource is deleted for a user")
    }

    async fn write_spec<R: Resource>(&self, _: &R, _: &Value) -> Result<R, ApiError> {
        unreachable!("a spec is its tenant's")
    }

    async fn write_metadata<R: Resource>(
        &self,
        known: &R,
        patch: &MetadataPatch,
    ) -> Result<R, ApiError> {
        self.patch(known, |object| {
            object["metadata"]["finalizers"] = json!(patch.finalizers)
        })
    }

    async fn write_status<R: Resource>(
        &self,
        known: &R,
        status: &R::Status,
    ) -> Result<R, ApiError> {
        self.patch(known, |object| object["status"] = json!(status))
    }
}

impl UserReader for World {
    async fn principals(&self) -> Result<Arc<Principals>, KafkaError> {
        let state = &mut *self.state.borrow_mut();
        state.now += SignedDuration::from_millis(10);
        if !state.is_troubled || state.random.usize(..3) == 0 {
            state.stale = state.kafka.clone();
        }
        Ok(Arc::new(Principals {
            taken: state.now,
            by_name: state.stale.clone(),
            ..Principals::default()
        }))
    }

    async fn topic_names(&self, _: &NamePrefixes) -> Result<BTreeSet<String>, KafkaError> {
        unreachable!("no policy here has a template")
    }
}

impl UserWriter for World {
    async fn change_access(
        &self,
        principal: &str,
        change: &AccessChange,
    ) -> Result<(), KafkaError> {
        let (kind, message) = (KafkaErrorKind::Unavailable, "lost".into());
        self.risking(KafkaError { kind, message }, || {
            self.carry_out(principal, change)
        })
    }

    async fn read_secret(&self, key: &Key) -> Result<Option<Secret>, ApiError> {
        self.risking(lost(), || self.state.borrow().secrets.get(key).cloned())
    }

    async fn write_secret(&self, _: Option<&Secret>, new: &Secret) -> Result<Secret, ApiError> {
        self.risking(lost(), || {
            let (state, mut new) = (&mut *self.state.borrow_mut(), new.clone());
            state.writes += 1;
            new.metadata.resource_version = state.next_version();
            let old = state.secrets.insert(new.metadata.key(), new.clone());
            if old.is_some_and(|old| old.data["password"] != new.data["password"]) {
                state.fail("a password changed unasked");
            }
            new
        })
    }

    async fn delete_secret(&self, known: &Secret) -> Result<(), ApiError> {
        self.risking(lost(), || {
            _ = self
                .state
                .borrow_mut()
                .secrets
                .remove(&known.metadata.key())
        })
    }

    async fn authorities(&self) -> Arc<Authorities> {
        unreachable!("no listener here is encrypted")
    }

    fn new_password(&self) -> Result<Password, String> {
        Ok(Password(self.state.borrow_mut().next_version()))
    }

    fn digest(&self, text: &str) -> String {
        text.to_owned()
    }

    async fn issue(&self, _: &str, _: u32) -> Result<Issued, String> {
        unreachable!("no user here has a certificate")
    }

    fn validity(&self, _: &Certificate) -> Option<Validity> {
        unreachable!("no user here has a certificate")
    }

    fn key_store(&self, _: &str, _: &Certificate, _: &Password) -> Result<Vec<u8>, String> {
        unreachable!("no user here has a certificate")
    }
}
