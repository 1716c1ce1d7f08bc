//! The KafkaUsers that are known, and which of them each change concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::acls;
use super::ground::Ground;
use super::known::RecentWrites;
use super::links::Links;
use super::resource::key_of;
use super::secret_checks::SecretChecks;
use super::{Grant, Grants, User, UserOptions};
use crate::index::Context;
use crate::kafka::acl::{Pattern, ResourceType};
use crate::kafka::principal::Principals;
use crate::object::{Key, Kind, ObjectKey};
use crate::store::{Store, Watch};
use crate::tenancy::scope::Selection;
use crate::tenant::GrantReceived;

static NO_TOPICS: BTreeSet<String> = BTreeSet::new();

#[derive(Default)]
pub struct Users {
    pub(super) options: Arc<UserOptions>,
    store: Store<User>,
    /// Strimzi's KafkaUsers whose names have a dot, and so could be a tenant's principal.
    strimzis: BTreeMap<Key, Key>,
    by_strimzis_principal: Links<Key>,
    /// They have a principal with our mark, and no resource that it was last brought in line with.
    loose: BTreeSet<Key>,
    /// They have a principal with our mark, and their namespace is no longer watched.
    unwatched: BTreeSet<Key>,
    /// They are over their tenant's `users.max`.
    pub(super) waiting_for_room: BTreeSet<Key>,
    /// By the names in their rules for topics.
    by_topic: Links<String>,
    /// By the Secrets that they read.
    by_secret: Links<Key>,
    holdings: BTreeMap<String, String>,
    grants: Grants,
    pub(super) recent: RecentWrites,
    pub(super) secrets: SecretChecks,
    arrivals: u64,
    enqueued: BTreeSet<Key>,
    /// Flags, so that many changes at once cost no more than one.
    are_all_enqueued: bool,
    are_loose_enqueued: bool,
}

impl Users {
    pub(crate) fn new(options: UserOptions) -> Self {
        Self {
            options: Arc::new(options),
            ..Self::default()
        }
    }

    /// The KafkaUsers that are ours.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<User>> {
        self.store.values()
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<User>> {
        self.store.get(key)
    }

    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// Counts the times that a user has come to ask for a principal.
    pub fn arrivals(&self) -> u64 {
        self.arrivals
    }

    /// When a user's certificate ends, if it has one.
    pub fn certificate_end(&self, user: &Key) -> Option<Timestamp> {
        self.secrets.end_of(user)
    }

    /// The users that have a principal of ours in Kafka, and no resource.
    pub fn orphans(&self) -> impl Iterator<Item = &Key> {
        self.loose.iter().filter(|key| self.get(key).is_none())
    }

    /// The namespaces that hold a user, a grant or a principal.
    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &String> {
        let granting = self.grants.iter().map(|grant| &grant.metadata.namespace);
        let loose = self.loose.iter().map(|key| &key.namespace);
        self.store.namespaces().chain(granting).chain(loose)
    }

    pub(super) fn ground<'a>(
        &'a self,
        context: Context<'a>,
        existing: Option<&'a BTreeSet<String>>,
    ) -> Ground<'a> {
        Ground {
            context,
            grants: &self.grants,
            holdings: &self.holdings,
            existing: existing.unwrap_or(&NO_TOPICS),
        }
    }

    /// The grants to a namespace, each with those of its topics that were its owner's to give.
    pub(crate) fn grants_received(
        &self,
        context: Context<'_>,
        namespace: &str,
    ) -> Vec<GrantReceived> {
        let ground = self.ground(context, None);
        let received = self.grants.to(namespace).filter_map(|grant| {
            let owns = |p: &Pattern| ground.owns(&grant.metadata.namespace, ResourceType::Topic, p);
            let spec = grant.in_force()?;
            let topics = spec.patterns().filter(owns);
            let topics: Vec<_> = topics.map(|pattern| pattern.to_string()).collect();
            (!topics.is_empty()).then(|| GrantReceived {
                namespace: grant.metadata.namespace.clone(),
                name: grant.metadata.name.clone(),
                topics,
                operations: spec.operations().to_vec(),
            })
        });
        received.collect()
    }

    /// True when one of Strimzi's KafkaUsers has the principal of this one.
    pub(super) fn is_strimzis(&self, key: &Key) -> bool {
        self.by_strimzis_principal.of(key).next().is_some()
    }

    /// Whether a new user is within its tenant's `most`. Running ones come first, then the oldest.
    pub(super) fn has_room_for(&self, context: Context<'_>, user: &User, most: usize) -> bool {
        if self.store.len() + self.loose.len() <= most {
            return true;
        }
        let territory = |namespace: &str| context.tenancy.rules(namespace).territory.clone();
        let own = territory(&user.metadata.namespace);
        let rank = |user: &User| {
            let created = user.metadata.creation_timestamp.unwrap_or(Timestamp::MAX);
            (user.status.username.is_none(), created, user.key())
        };
        let namespaces = self.store.namespaces().filter(|n| territory(n) == own);
        let peers = namespaces.flat_map(|namespace| self.store.in_namespace(namespace));
        let place = rank(user);
        let ahead = peers.filter(|peer| rank(peer) < place).map(drop);
        let orphans = self
            .orphans()
            .filter(|key| territory(&key.namespace) == own);
        ahead.chain(orphans.map(drop)).take(most).count() < most
    }

    pub(super) fn set_loose(&mut self, key: &Key, is_loose: bool) {
        if self.unwatched.contains(key) {
            if !is_loose {
                self.unwatched.remove(key);
            }
        } else if is_loose {
            self.loose.insert(key.clone());
        } else if self.loose.remove(key) {
            self.enqueued.append(&mut self.waiting_for_room);
        }
    }

    /// The grants, and then the oldest users first, as under a limit they come first.
    pub(crate) fn take_enqueued(&mut self) -> Vec<ObjectKey> {
        let mut grants = std::mem::take(&mut self.grants.enqueued);
        if std::mem::take(&mut self.are_loose_enqueued) {
            self.enqueued
                .extend(self.loose.union(&self.unwatched).cloned());
        }
        if std::mem::take(&mut self.are_all_enqueued) {
            self.enqueued.extend(self.store.keys().cloned());
            grants.extend(self.grants.iter().map(|grant| grant.key()));
        }
        let mut users = Vec::from_iter(std::mem::take(&mut self.enqueued));
        users.sort_by_key(|key| self.get(key).map(|user| user.metadata.creation_timestamp));
        let grants = grants.into_iter().map(|key| key.of_kind(Kind::Grant));
        let users = users.into_iter().map(|key| key.of_kind(Kind::User));
        grants.chain(users).collect()
    }

    pub(crate) fn enqueue_all(&mut self) {
        (self.are_all_enqueued, self.are_loose_enqueued) = (true, true);
    }

    pub(crate) fn enqueue_in(&mut self, namespace: &str) {
        let loose = [&self.loose, &self.unwatched].into_iter().flat_map(|keys| {
            let keys = keys.range(Key::new(namespace, "")..);
            keys.take_while(|key| key.namespace == namespace).cloned()
        });
        let users = self.store.in_namespace(namespace).map(|user| user.key());
        self.enqueued.extend(users.chain(loose));
    }

    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.recent.tidy(now);
        let by_secret = &self.by_secret;
        self.secrets.tidy(|key| by_secret.of(key).next().is_some());
    }

    pub(crate) fn seen(&mut self, context: Context<'_>, user: Arc<User>) {
        if self.store.believes_watch(&user) {
            self.put(context, user);
        }
    }

    /// Takes the API server's answer to a request made when we knew the resource as `asked`.
    pub(super) fn answered(&mut self, context: Context<'_>, asked: &User, answer: Arc<User>) {
        if self.store.believes_answer(asked, &answer) {
            self.put(context, answer);
        }
    }

    pub(crate) fn listed(
        &mut self,
        context: Context<'_>,
        watch: &Watch,
        keys: &BTreeSet<Key>,
        users: Vec<Arc<User>>,
    ) {
        let missing = self.store.missing_from(watch, keys);
        for key in missing.iter().chain(&watch.missing(&self.strimzis, keys)) {
            self.forget(key);
        }
        users.into_iter().for_each(|user| self.seen(context, user));
    }

    pub(crate) fn deleted(&mut self, last: &User) {
        let known = self.get(&last.key());
        if known.is_none_or(|known| known.metadata.uid == last.metadata.uid) {
            self.forget(&last.key());
        }
    }

    pub(crate) fn grant_seen(&mut self, context: Context<'_>, grant: Arc<Grant>) {
        let is_ours = context.tenancy.scope().select_topic(&grant.metadata) == Selection::Ours;
        self.replace_grant(&grant.key(), is_ours.then_some(grant));
    }

    pub(crate) fn grants_listed(
        &mut self,
        context: Context<'_>,
        watch: &Watch,
        keys: &BTreeSet<Key>,
        grants: Vec<Arc<Grant>>,
    ) {
        for key in self.grants.listed(watch, keys) {
            self.replace_grant(&key, None);
        }
        for grant in grants {
            self.grant_seen(context, grant);
        }
    }

    pub(crate) fn replace_grant(&mut self, key: &Key, new: Option<Arc<Grant>>) {
        for namespace in self.grants.replace(key, new) {
            self.enqueue_in(&namespace);
        }
    }

    pub(crate) fn set_holder(&mut self, topic: &str, holder: Option<String>) {
        let before = match &holder {
            Some(holder) => self.holdings.insert(topic.to_owned(), holder.clone()),
            None => self.holdings.remove(topic),
        };
        if before == holder {
            return;
        }
        self.enqueued.extend(self.by_topic.over(topic).cloned());
        self.are_loose_enqueued = true;
        self.grants.enqueue_for(topic);
    }

    /// Finds the principals that have our mark and no resource, and gives their namespaces.
    pub(crate) fn principals_listed(
        &mut self,
        context: Context<'_>,
        has: &Principals,
    ) -> Vec<String> {
        let scope = context.tenancy.scope();
        let mark = acls::mark(scope);
        let marked = has.by_name.iter().filter(|(_, p)| p.acls.contains(&mark));
        let keys = marked.filter_map(|(principal, _)| key_of(principal));
        let (keys, unwatched): (Vec<_>, _) = keys.partition(|key| scope.watches(&key.namespace));
        for key in unwatched {
            if self.unwatched.insert(key.clone()) {
                self.enqueued.insert(key);
            }
        }
        let found = (keys.into_iter())
            .filter(|key| scope.has_users_in(&key.namespace) && self.get(key).is_none());
        let found: Vec<_> = found.filter(|key| !self.loose.contains(key)).collect();
        self.loose.extend(found.iter().cloned());
        self.enqueued.extend(found.iter().cloned());
        found.into_iter().map(|key| key.namespace).collect()
    }

    /// A Secret was written or deleted, at this version.
    pub(crate) fn secret_seen(&mut self, secret: &Key, version: u64) {
        for user in self.by_secret.of(secret) {
            if self.secrets.seen(secret, version, user) {
                self.enqueued.insert(user.clone());
            }
        }
    }

    /// Secrets may have changed unseen, in a namespace or in all.
    pub(crate) fn doubt_secrets(&mut self, namespace: Option<&str>) {
        self.secrets.void(namespace);
    }

    fn put(&mut self, context: Context<'_>, user: Arc<User>) {
        let (key, scope) = (user.key(), context.tenancy.scope());
        if scope.select_user(&user.metadata) != Selection::Ours {
            let is_strimzis = !scope.has_users_in(&key.namespace)
                && scope.select_topic(&user.metadata) != Selection::NotOurs;
            match key_of(&key.name).filter(|_| is_strimzis) {
                Some(rival) => self.rival_seen(key, rival),
                None => self.forget(&key),
            }
            return;
        }
        let old = self.store.insert(Arc::clone(&user));
        if old.as_ref().is_some_and(|old| old.asks_the_same(&user)) {
            return;
        }
        let had = old.as_ref().and_then(|old| old.principal());
        self.arrivals += u64::from(had != user.principal());
        old.inspect(|old| self.unlink(old));
        self.by_topic.link(user.topic_names(), &key);
        self.by_secret.link(secrets_read(&user), &key);
        self.enqueued.insert(key);
    }

    fn rival_seen(&mut self, key: Key, rival: Key) {
        self.by_strimzis_principal.link([rival.clone()], &key);
        if self.strimzis.insert(key, rival.clone()).is_none() && self.get(&rival).is_some() {
            self.enqueued.insert(rival);
        }
    }

    /// Its principal is not touched, but is still kept within its namespace's rights.
    fn forget(&mut self, key: &Key) {
        if let Some(rival) = self.strimzis.remove(key) {
            self.by_strimzis_principal.unlink([rival.clone()], key);
            self.enqueued.insert(rival);
        }
        if let Some(old) = self.store.remove(key) {
            self.unlink(&old);
            self.secrets.forget(key);
            self.loose.insert(key.clone());
            self.enqueued.insert(key.clone());
        }
    }

    fn unlink(&mut self, old: &User) {
        self.by_topic.unlink(old.topic_names(), &old.key());
        self.by_secret.unlink(secrets_read(old), &old.key());
    }
}

fn secrets_read(user: &User) -> Vec<Key> {
    let source = user.spec.iter().filter_map(|spec| spec.password_source());
    let source = source.map(|source| Key::new(&user.metadata.namespace, &source.name));
    source.chain([user.key()]).collect()
}
