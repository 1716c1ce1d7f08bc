//! All that the operator knows: resources, policies, who claims which name, who waits for room.
//!
//! The ledger is rebuilt from Kubernetes and Kafka after a restart; nothing in it needs saving.
//! Every method that changes it notes which resources need another pass, for [`Ledger::take_woken`].

mod admission;
mod claimants;
mod claims;
mod entries;
mod feeds;
mod passes;
mod policies;
mod policy_status;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

pub(crate) use self::admission::METADATA_LAG;
pub(crate) use self::claims::{Claim, Rival};
pub use self::feeds::{Feed, Kind};
pub(crate) use self::passes::{Start, Stayed};
pub use self::policy_status::Metered;
use crate::governance::LoadedModule;
use crate::module::PolicyModule;
use crate::naming::Wish;
use crate::options::Options;
use crate::policy::{ModuleSpec, Policy, Territories};
use crate::quota::Book;
use crate::resource::{Key, Topic};
use crate::scope::{Scope, Selection};

pub struct Ledger {
    scope: Arc<Scope>,
    options: Arc<Options>,
    entries: entries::Entries,
    /// KafkaTopics in watched namespaces that are not ours, kept only to be counted.
    others: BTreeMap<Key, Other>,
    /// Absent before a feed's first attempt to list.
    feeds: BTreeMap<Feed, feeds::Listing>,

    policies: BTreeMap<Key, Arc<Policy>>,
    unlabelled_policies: BTreeSet<Key>,
    territories: Territories,
    standard: Arc<dyn PolicyModule>,
    /// The modules to load, with the policies that use each.
    wanted: BTreeMap<ModuleSpec, BTreeSet<Key>>,
    modules: HashMap<ModuleSpec, Result<LoadedModule, LoadFailure>>,
    /// By namespace.
    resolved: BTreeMap<String, policies::Resolved>,

    claimants: claimants::Claimants,
    /// The name that each resource wished for before its policy or module broke.
    lapsed: BTreeMap<Key, String>,
    /// The pass that may write to each folded name now, and those that wait for it to end.
    acting: HashMap<String, (Key, Vec<Key>)>,
    /// The resources that the modules have yet to name, by namespace.
    unnamed: BTreeMap<String, BTreeSet<String>>,
    /// Resources that wait to see a namespace which could hold a rival.
    blinded: BTreeSet<Key>,
    /// When we last changed each topic, with its id if we deleted it.
    touched: HashMap<String, (Timestamp, Option<String>)>,
    /// By tenant.
    books: HashMap<String, Book>,

    woken: BTreeSet<Key>,
    /// Counts the changes to entries, so that stale work can be told from fresh.
    stamps: u64,
}

/// Why a module is not there to be called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadFailure {
    /// Completes the sentence "The module ...".
    pub message: String,
    /// True when fetching it again can cure it.
    pub transient: bool,
}

struct Entry {
    topic: Arc<Topic>,
    /// `None` until the modules have named it.
    wish: Option<Wish>,
    /// The name under which it stands among the claimants.
    claimed: Option<String>,
    stamp: u64,
    /// It came in an answer, and the watch has not caught up with it.
    ahead_of_watch: bool,
    /// Its hint named no existing topic.
    hint_is_void: bool,
    /// It was deleted without a finalizer, and is kept until its topic has been dealt with.
    vanished: bool,
    /// Its deletion went through our finalizer, so its vanishing means nothing more.
    finalized: bool,
    /// The tenant in whose line it stands.
    book: Option<String>,
    pass: Option<passes::Running>,
}

#[derive(Debug, Clone, Copy)]
pub struct Other {
    pub lacks_cluster_namespace: bool,
    pub paused: bool,
}

impl Ledger {
    /// `standard` is the built-in component of that name.
    pub fn new(scope: Scope, options: Options, standard: Arc<dyn PolicyModule>) -> Self {
        let scope = Arc::new(scope);
        Self {
            territories: Territories::new(Arc::clone(&scope), [].into_iter(), []),
            scope,
            options: Arc::new(options),
            entries: entries::Entries::default(),
            others: BTreeMap::new(),
            feeds: BTreeMap::new(),
            policies: BTreeMap::new(),
            unlabelled_policies: BTreeSet::new(),
            standard,
            wanted: BTreeMap::new(),
            modules: HashMap::new(),
            resolved: BTreeMap::new(),
            claimants: claimants::Claimants::default(),
            lapsed: BTreeMap::new(),
            acting: HashMap::new(),
            unnamed: BTreeMap::new(),
            blinded: BTreeSet::new(),
            touched: HashMap::new(),
            books: HashMap::new(),
            woken: BTreeSet::new(),
            stamps: 0,
        }
    }

    /// A ledger with the same policies, modules and namespaces, whose topics are yet to be listed.
    pub(crate) fn without_topics(&self) -> Self {
        let mut feeds = self.feeds.clone();
        feeds.retain(|feed, _| feed.kind == Kind::Policies);
        let (scope, options) = (Scope::clone(&self.scope), Options::clone(&self.options));
        Self {
            feeds,
            policies: self.policies.clone(),
            unlabelled_policies: self.unlabelled_policies.clone(),
            territories: self.territories.clone(),
            wanted: self.wanted.clone(),
            modules: self.modules.clone(),
            resolved: self.resolved.clone(),
            ..Self::new(scope, options, Arc::clone(&self.standard))
        }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn territories(&self) -> &Territories {
        &self.territories
    }

    /// The KafkaTopics that are ours.
    pub fn topics(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.entries.iter().map(|(_, entry)| &entry.topic)
    }

    pub fn topic(&self, key: &Key) -> Option<&Arc<Topic>> {
        self.entries.get(key).map(|entry| &entry.topic)
    }

    pub fn others(&self) -> impl Iterator<Item = (&Key, &Other)> {
        self.others.iter()
    }

    /// The resources that need a pass, oldest first, since that is the order in which they win.
    pub fn take_woken(&mut self) -> Vec<Key> {
        let woken = std::mem::take(&mut self.woken).into_iter();
        let mut ranks =
            Vec::from_iter(woken.filter_map(|key| Some((self.topic(&key)?.created(), key))));
        ranks.sort();
        ranks.into_iter().map(|(_, key)| key).collect()
    }

    /// Starts a resync: every resource gets a pass.
    pub fn wake_all(&mut self) {
        self.woken.extend(self.entries.keys().cloned());
    }

    /// Takes a KafkaTopic as a watch or a list gave it.
    ///
    /// They are believed even when versions go back, as after a restore of etcd. The exception is
    /// an answer to our own request that has overtaken them, which they must not undo.
    pub fn topic_seen(&mut self, topic: impl Into<Arc<Topic>>) {
        let topic = topic.into();
        if let Some(entry) = self.entries.get_mut(&topic.key())
            && entry.topic.metadata.uid == topic.metadata.uid
            && entry.ahead_of_watch
        {
            let (seen, known) = (version(&topic), version(&entry.topic));
            entry.ahead_of_watch = seen < known;
            if seen <= known {
                return;
            }
        }
        self.store(topic);
    }

    /// Takes the API server's answer to a request made when we knew the resource as `asked`.
    /// It never brings back a resource that has gone.
    pub(crate) fn topic_answered(&mut self, asked: &Topic, answer: Topic) {
        let Some(entry) = self.entries.get_mut(&answer.key()) else {
            return;
        };
        if entry.topic.metadata.uid != answer.metadata.uid || entry.vanished {
            return;
        }
        let (answered, known) = (version(&answer), version(&entry.topic));
        // Removing the last finalizer deletes the resource, and leaves its version as it was.
        if answered >= known || known == version(asked) {
            entry.ahead_of_watch |= answered > known;
            self.store(answer.into());
        }
    }

    /// Takes a watch's word that a KafkaTopic was deleted, with its last state.
    pub fn topic_deleted(&mut self, mut last: Topic, now: Timestamp) {
        let key = last.key();
        self.others.remove(&key);
        let Some(entry) = self.entries.get(&key) else {
            return;
        };
        if entry.topic.metadata.uid != last.metadata.uid {
            return;
        }
        if self.uses_finalizers(&key.namespace)
            || entry.finalized
            || self.scope.select_topic(&last.metadata) != Selection::Ours
        {
            return self.forget(&key);
        }
        last.metadata.deletion_timestamp.get_or_insert(now);
        self.store(last.into());
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.vanished = true;
        }
        self.woken.insert(key);
    }

    pub(crate) fn uses_finalizers(&self, namespace: &str) -> bool {
        self.options.finalizers || namespace != self.scope.home
    }

    fn store(&mut self, topic: Arc<Topic>) {
        let key = topic.key();
        let selection = self.scope.select_topic(&topic.metadata);
        let birth = |t: &Topic| (t.metadata.uid.clone(), t.metadata.creation_timestamp);
        let replaced = (self.topic(&key)).is_some_and(|known| birth(known) != birth(&topic));
        if selection != Selection::Ours || replaced {
            self.forget(&key);
        }
        if selection != Selection::Ours {
            if self.scope.watches(&key.namespace) {
                let other = Other {
                    lacks_cluster_namespace: selection == Selection::LacksClusterNamespace,
                    paused: topic.is_paused(),
                };
                self.others.insert(key, other);
            }
            return;
        }
        self.others.remove(&key);
        self.meet([&key.namespace]);

        let mut changed = self.entries.get(&key).is_none();
        let entry = self.entries.get_or_insert_with(&key, || Entry {
            topic: Arc::clone(&topic),
            wish: None,
            claimed: None,
            stamp: 0,
            ahead_of_watch: false,
            hint_is_void: false,
            vanished: false,
            finalized: false,
            book: None,
            pass: None,
        });
        changed |= !entry.topic.same_content(&topic);
        entry.hint_is_void &= entry.topic.hint() == topic.hint();
        entry.finalized |= topic.is_deleting() && topic.has_finalizer();
        let before = std::mem::replace(&mut entry.topic, topic);
        // A running pass sees at its end whether the change was its own.
        let idle = entry.pass.is_none();
        if changed {
            self.rewish(&key, Some(&before));
            if idle {
                self.wake_changed(&key);
            }
        }
    }

    /// Drops a resource and everything that it holds. Its topic is not touched.
    fn forget(&mut self, key: &Key) {
        self.set_wish(key, Some(Wish::default()));
        self.leave_book(key);
        self.blinded.remove(key);
        self.entries.remove(key);
    }

    /// Wakes a resource whose verdict may be new, and holds its place in its tenant's line.
    fn wake_changed(&mut self, key: &Key) {
        if let Some(running) = self.entries.get_mut(key).and_then(|e| e.pass.as_mut()) {
            running.outdated = true;
        }
        self.hold_place(key);
        self.woken.insert(key.clone());
    }

    fn keys_in(&self, namespace: &str) -> Vec<Key> {
        self.entries.keys_in(namespace).cloned().collect()
    }
}

fn version(topic: &Topic) -> Option<u64> {
    topic.metadata.resource_version.parse().ok()
}
