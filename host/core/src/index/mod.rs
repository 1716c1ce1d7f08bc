//! All that the operator knows, and the one place where each kind is registered.
//!
//! The index is rebuilt from Kubernetes and Kafka after a restart; nothing in it needs saving.
//! Whatever changes it enqueues the resources concerned, for [`Index::take_enqueued`].

mod access;
mod policy_status;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

pub use self::access::{AccessOutcome, reconcile_access};
pub use self::policy_status::TenantQuota;
use crate::effects::{Reader, Writer};
use crate::modules::{LoadFailure, LoadedModule, ModuleSpec, PolicyModule};
use crate::object::{Key, Kind, Metadata, ObjectKey, Problem, Resource};
use crate::store::{Health, Watch, Watches};
use crate::tenancy::scope::{CLUSTER_NAMESPACE_LABEL, Scope, Selection};
use crate::tenancy::{Affected, LoadedRules, Policy, Tenancy, Territory};
use crate::tenant::{Tenant, Tenants};
use crate::topic::{self, DeletedTopic, Moves, Options, Topic, Topics, Usage, UsageListing};
use crate::user::{Grant, User, Users};

pub type SharedIndex = Arc<Mutex<Index>>;

/// A resource of any kind.
#[derive(Debug, Clone, PartialEq)]
pub enum Object {
    Topic(Arc<Topic>),
    Policy(Arc<Policy>),
    DeletedTopic(Arc<DeletedTopic>),
    Tenant(Arc<Tenant>),
    User(Arc<User>),
    Grant(Arc<Grant>),
}

/// What one reconcile found and did.
#[derive(Debug, Clone)]
#[allow(
    clippy::large_enum_variant,
    reason = "it is read at once, and not stored"
)]
pub enum Outcome {
    Topic(topic::Report),
    DeletedTopic(topic::TrashReport),
}

/// Reconciles one resource, unless it is not ours or its namespace cannot be seen. With no
/// `writer` it decides everything and changes nothing.
///
/// The caller runs one at a time for a key, and lets each run to its end. Afterwards it takes
/// [`Index::take_enqueued`] and heeds [`Outcome::retry`].
pub async fn reconcile<R: Reader, W: Writer>(
    index: &SharedIndex,
    reader: &R,
    writer: Option<&W>,
    ObjectKey { kind, key }: &ObjectKey,
) -> Option<Outcome> {
    match kind {
        Kind::Topic => topic::reconcile(index, reader, writer, key)
            .await
            .map(Outcome::Topic),
        // Their statuses depend on each other, and are made together by `policy_statuses`.
        Kind::Policy => None,
        // They follow from all the rest, and are made by `tenant_writes`.
        Kind::Tenant => None,
        // They need other effects: see `reconcile_access`.
        Kind::User | Kind::Grant => None,
        // An entry is all about what to write, so a dry run has nothing to say of it.
        Kind::DeletedTopic => {
            let report = topic::reconcile_entry(index, reader, writer?, key).await;
            report.map(Outcome::DeletedTopic)
        }
    }
}

impl Outcome {
    pub fn retry(&self) -> crate::effects::Retry {
        match self {
            Self::Topic(report) => report.retry,
            Self::DeletedTopic(report) => report.retry,
        }
    }
}

impl Object {
    /// Reads the JSON of a kind's newest version.
    pub fn from_json(kind: Kind, object: &Value) -> Result<Self, Problem> {
        Ok(match kind {
            Kind::Topic => Topic::from_json(object)?.into(),
            Kind::Policy => Policy::from_json(object)?.into(),
            Kind::DeletedTopic => DeletedTopic::from_json(object)?.into(),
            Kind::Tenant => Self::Tenant(Tenant::from_json(object)?.into()),
            Kind::User => Self::User(User::from_json(object)?.into()),
            Kind::Grant => Self::Grant(Grant::from_json(object)?.into()),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Topic(_) => Kind::Topic,
            Self::Policy(_) => Kind::Policy,
            Self::DeletedTopic(_) => Kind::DeletedTopic,
            Self::Tenant(_) => Kind::Tenant,
            Self::User(_) => Kind::User,
            Self::Grant(_) => Kind::Grant,
        }
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Topic(topic) => &topic.metadata,
            Self::Policy(policy) => &policy.metadata,
            Self::DeletedTopic(entry) => &entry.metadata,
            Self::Tenant(tenant) => &tenant.metadata,
            Self::User(user) => &user.metadata,
            Self::Grant(grant) => &grant.metadata,
        }
    }

    pub fn key(&self) -> ObjectKey {
        self.metadata().key().of_kind(self.kind())
    }

    pub fn selection(&self, scope: &Scope) -> Selection {
        match self {
            Self::Topic(topic) => scope.select_topic(&topic.metadata),
            Self::Policy(p) => scope.select_policy(&p.metadata, p.spec.namespaces.is_some()),
            Self::DeletedTopic(entry) => scope.select_topic(&entry.origin),
            Self::Tenant(tenant) => scope.select_topic(&tenant.metadata),
            Self::User(user) => scope.select_user(&user.metadata),
            Self::Grant(grant) => scope.select_topic(&grant.metadata),
        }
    }

    /// The warning for one that is ours but for the second label, unless another operator has
    /// given it a status.
    pub fn overlooked(&self, scope: &Scope) -> Option<String> {
        let generation = match self {
            Self::Topic(topic) => topic.status.observed_generation,
            Self::Policy(policy) => policy.status.observed_generation,
            Self::User(user) => user.status.observed_generation,
            Self::Grant(grant) => grant.status.observed_generation,
            Self::DeletedTopic(_) | Self::Tenant(_) => return None,
        };
        (generation.is_none() && self.selection(scope) == Selection::LacksClusterNamespace).then(
            || {
                format!(
                    "this {} is ignored until it has the label {CLUSTER_NAMESPACE_LABEL}: {}",
                    self.kind().name(),
                    scope.cluster_namespace
                )
            },
        )
    }
}

impl From<Topic> for Object {
    fn from(topic: Topic) -> Self {
        Self::Topic(Arc::new(topic))
    }
}

impl From<Policy> for Object {
    fn from(policy: Policy) -> Self {
        Self::Policy(Arc::new(policy))
    }
}

impl From<DeletedTopic> for Object {
    fn from(entry: DeletedTopic) -> Self {
        Self::DeletedTopic(Arc::new(entry))
    }
}

pub struct Index {
    watches: Watches,
    tenancy: Tenancy,
    topics: Topics,
    pub(crate) tenants: Tenants,
    users: Users,
}

/// What the resources of one kind may know of the rest.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub tenancy: &'a Tenancy,
    pub watches: &'a Watches,
}

impl Context<'_> {
    /// `None` until the namespace's policies are listed and their modules are loaded.
    pub(crate) fn loaded_rules(self, namespace: &str) -> Option<Arc<LoadedRules>> {
        let loaded = self.tenancy.loaded_rules(namespace);
        loaded.filter(|_| self.watches.policies_are_listed(namespace))
    }
}

impl Index {
    /// `standard` is the built-in component of that name.
    pub fn new(scope: Scope, options: Options, standard: Arc<dyn PolicyModule>) -> Self {
        let scope = Arc::new(scope);
        Self {
            watches: Watches::new(Arc::clone(&scope)),
            tenancy: Tenancy::new(scope, standard),
            users: Users::new(options.users.clone()),
            topics: Topics::new(options),
            tenants: Tenants::default(),
        }
    }

    pub fn scope(&self) -> &Scope {
        self.tenancy.scope()
    }

    pub fn watches(&self) -> &Watches {
        &self.watches
    }

    pub fn tenancy(&self) -> &Tenancy {
        &self.tenancy
    }

    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    pub(crate) fn context(&self) -> Context<'_> {
        let (tenancy, watches) = (&self.tenancy, &self.watches);
        Context { tenancy, watches }
    }

    pub fn moves(&mut self) -> &mut Moves {
        &mut self.topics.moves
    }

    pub(crate) fn topics_mut(&mut self) -> (&mut Topics, Context<'_>) {
        let (tenancy, watches) = (&self.tenancy, &self.watches);
        (&mut self.topics, Context { tenancy, watches })
    }

    /// The resources to reconcile, oldest first, since that is the order in which they win.
    pub fn take_enqueued(&mut self) -> Vec<ObjectKey> {
        let of_kind = |kind| {
            let keys = match kind {
                Kind::Topic => self.topics.take_enqueued(),
                Kind::Policy | Kind::User | Kind::Grant | Kind::Tenant => Vec::new(),
                Kind::DeletedTopic => self.topics.take_enqueued_entries(),
            };
            keys.into_iter().map(move |key| key.of_kind(kind))
        };
        Kind::ALL.into_iter().flat_map(of_kind).collect()
    }

    /// Starts a resync.
    pub fn enqueue_all(&mut self) {
        for kind in Kind::ALL {
            match kind {
                Kind::Topic => self.topics.enqueue_all(),
                // Grants come with the users.
                Kind::Policy | Kind::Grant | Kind::Tenant => {}
                Kind::User => self.users.enqueue_all(),
                Kind::DeletedTopic => self.topics.enqueue_all_entries(),
            }
        }
    }

    /// Forgets the writes that every broker shows by now.
    pub fn tidy(&mut self, now: Timestamp) {
        self.topics.tidy(now);
        self.users.tidy(now);
    }

    /// Our own copy of an object where that is the same, so that a new list costs no memory.
    pub fn share(&self, object: Object) -> Object {
        match &object {
            Object::Topic(topic) => match self.topics.get(&topic.key()) {
                Some(known) if known == topic => Object::Topic(Arc::clone(known)),
                _ => object,
            },
            Object::Policy(_)
            | Object::DeletedTopic(_)
            | Object::User(_)
            | Object::Grant(_)
            | Object::Tenant(_) => object,
        }
    }

    /// Takes a watch's word that an object was added or changed.
    pub fn seen(&mut self, object: Object) {
        self.meet_owners(std::slice::from_ref(&object));
        match object {
            Object::Topic(topic) => {
                let (topics, context) = self.topics_mut();
                topics.seen(context, topic);
            }
            Object::Policy(policy) => self.update_policies(&[], vec![policy]),
            Object::DeletedTopic(entry) => {
                let (topics, context) = self.topics_mut();
                topics.entry_seen(context, entry);
            }
            Object::Tenant(tenant) => self.tenants.seen(tenant),
            Object::User(user) => {
                let (users, context) = self.users_mut();
                users.seen(context, user);
            }
            Object::Grant(grant) => {
                let (users, context) = self.users_mut();
                users.grant_seen(context, grant);
            }
        }
        self.follow_holdings();
    }

    /// Takes a watch's word that an object was deleted, with its last state.
    pub fn deleted(&mut self, last: Object, now: Timestamp) {
        match last {
            Object::Topic(last) => {
                let (topics, context) = self.topics_mut();
                topics.deleted(context, Arc::unwrap_or_clone(last), now);
            }
            Object::Policy(last) => self.update_policies(&[last.key()], Vec::new()),
            Object::DeletedTopic(last) => {
                let (topics, context) = self.topics_mut();
                topics.entry_gone(context, &last);
            }
            Object::Tenant(last) => self.tenants.gone(&last.metadata.key()),
            Object::User(last) => self.users.deleted(&last),
            Object::Grant(last) => self.users.replace_grant(&last.key(), None),
        }
    }

    /// Takes a whole list. What is missing from it is forgotten, and never taken as deleted.
    pub fn listed(&mut self, watch: &Watch, objects: Vec<Object>) {
        self.replace(watch, objects);
        self.set_health(watch, Health::Listed);
    }

    /// Goes on without a kind whose CRD is not installed.
    pub fn absent(&mut self, watch: &Watch) {
        self.replace(watch, Vec::new());
        self.set_health(watch, Health::Waived);
    }

    fn replace(&mut self, watch: &Watch, objects: Vec<Object>) {
        let keys: BTreeSet<_> = objects.iter().map(|o| o.metadata().key()).collect();
        let (mut topics, mut policies, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let mut tenants = Vec::new();
        let (mut users, mut grants) = (Vec::new(), Vec::new());
        self.meet_owners(&objects);
        for object in objects {
            match object {
                Object::Topic(topic) => topics.push(topic),
                Object::Policy(policy) => policies.push(policy),
                Object::DeletedTopic(entry) => entries.push(entry),
                Object::Tenant(tenant) => tenants.push(tenant),
                Object::User(user) => users.push(user),
                Object::Grant(grant) => grants.push(grant),
            }
        }
        match watch.kind {
            Kind::Topic => {
                let (known, context) = self.topics_mut();
                known.listed(context, watch, &keys, topics);
            }
            Kind::Policy => {
                self.update_policies(&self.tenancy.missing_from(watch, &keys), policies)
            }
            Kind::DeletedTopic => {
                let (topics, context) = self.topics_mut();
                topics.entries_listed(context, watch, &keys, entries);
            }
            Kind::Tenant => self.tenants.listed(watch, &keys, tenants),
            Kind::User => {
                let (known, context) = self.users_mut();
                known.listed(context, watch, &keys, users);
            }
            Kind::Grant => {
                let (known, context) = self.users_mut();
                known.grants_listed(context, watch, &keys, grants);
            }
        }
    }

    pub fn set_health(&mut self, watch: &Watch, health: Health) {
        let had_started = self.watches.have_started();
        let before = self.watches.set(watch, health);
        // No verdict rests on a KafkaTenant.
        if watch.kind == Kind::Tenant {
            return;
        }
        let moved = before.is_usable() != health.is_usable();
        if before != health {
            // A user can depend on any watch but that of another namespace's users.
            let own = watch
                .namespace
                .as_deref()
                .filter(|_| watch.kind == Kind::User);
            if own.is_some() || self.watches.were_tried(watch.kind) {
                self.enqueue_users(own);
            }
        }
        if watch.kind.is_about_access() {
            return;
        }
        let is_own = watch.namespace.as_ref() == Some(&self.scope().operator_namespace);
        let (topics, context) = self.topics_mut();
        if let Some(namespace) = watch.namespace.as_ref().filter(|_| moved) {
            topics.visibility_changed(context, namespace);
        }
        let opened = before != health && health.is_usable();
        match &watch.namespace {
            _ if !self.watches.have_started() || (had_started && !opened) => {}
            Some(namespace) if had_started && !is_own => self.topics.came_into_sight(namespace),
            _ => self.enqueue_all(),
        }
    }

    /// Rights have come back, so what was done without may only have been out of reach for a while.
    pub fn doubt_waived(&mut self) {
        for watch in self.watches.waived() {
            self.set_health(&watch, Health::Failed);
        }
    }

    pub fn module_loaded(&mut self, spec: &ModuleSpec, result: Result<LoadedModule, LoadFailure>) {
        let affected = self.tenancy.module_loaded(spec, result);
        self.rules_changed(&affected);
    }

    /// Learns that these namespaces exist, which matters where their territories nest in others.
    pub fn meet<'a>(&mut self, namespaces: impl IntoIterator<Item = &'a String>) {
        let affected = self.tenancy.meet(namespaces);
        self.rules_changed(&affected);
    }

    /// Takes what Kafka has in a territory, and gives the tenant's use.
    pub fn usage_listed(&mut self, territory: &Territory, listing: &UsageListing) -> Usage {
        let territories = self.tenancy.territories();
        self.topics.quotas.listed(territories, territory, listing)
    }

    /// Policies are met as they are taken in, and the trash lies in our own namespace.
    fn meet_owners(&mut self, objects: &[Object]) {
        let ours = objects.iter().filter(|object| {
            matches!(object.kind(), Kind::Topic | Kind::User | Kind::Grant)
                && object.selection(self.scope()) == Selection::Ours
        });
        let namespaces: BTreeSet<_> = ours.map(|object| &object.metadata().namespace).collect();
        self.meet(namespaces);
    }

    fn update_policies(&mut self, gone: &[Key], seen: Vec<Arc<Policy>>) {
        let occupied = self.topics.namespaces().chain(self.users.namespaces());
        let affected = self.tenancy.update_policies(gone, seen, occupied);
        self.rules_changed(&affected);
    }

    fn rules_changed(&mut self, affected: &Affected) {
        let (topics, context) = self.topics_mut();
        topics.rules_changed(context, affected);
        if matches!(affected, Affected::All) {
            self.territories_changed();
        }
    }
}
