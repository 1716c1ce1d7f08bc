//! At which version each kind is served, and whether its CRD is being deleted.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::Instant;
use topickeeper_core::effects::Definition;
use topickeeper_core::object::{GROUP, Kind};

use super::Collection;
use crate::json::items;
use crate::{Client, RequestError, path};

const TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_secs(10);
const POLL_WHILE_MISSING: Duration = Duration::from_secs(1);
/// How long a CRD that may not be read is not asked for again.
const FORBIDDEN_FOR: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Served {
    pub collection: Collection,
    /// The CRD is being deleted.
    pub withdrawn: bool,
}

type Answer = Result<Option<Served>, String>;

/// Newest first. Strimzi's kinds are served at whichever its release has.
fn versions(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Topic | Kind::User => &["v1", "v1beta2"],
        Kind::Policy | Kind::DeletedTopic | Kind::Grant | Kind::Tenant => &["v1"],
    }
}

/// Asks for the resource and not for the group, as the policy CRD alone makes the group serve `v1`.
/// Discovery needs no RBAC, and stops listing `create` when a CRD's deletion starts.
pub async fn discover(client: &Client, kind: Kind) -> Result<Option<Served>, RequestError> {
    for &version in versions(kind) {
        let resources = client.resources(&format!("{GROUP}/{version}")).await?;
        if let Some(found) = resources.iter().find(|r| r["name"] == kind.plural()) {
            return Ok(Some(Served {
                collection: Collection { kind, version },
                withdrawn: !items(&found["verbs"]).iter().any(|verb| verb == "create"),
            }));
        }
    }
    Ok(None)
}

/// Follows where the kinds are served.
pub struct Discovery {
    client: Client,
    kinds: BTreeMap<Kind, Known>,
    /// Tells the watches that are done without when one that was forbidden works again.
    pub(crate) rights_returned: watch::Sender<()>,
}

struct Known {
    collection: watch::Sender<Option<Collection>>,
    /// With the time at which it was asked for.
    last: Mutex<Option<(Instant, Answer)>>,
    /// The same, for the CRD itself.
    last_read: Mutex<Option<(Instant, Result<Definition, String>)>>,
}

impl Discovery {
    pub fn new(client: Client) -> Self {
        let known = |kind| Known {
            collection: watch::Sender::new(match *versions(kind) {
                [version] => Some(Collection { kind, version }),
                _ => None,
            }),
            last: Mutex::default(),
            last_read: Mutex::default(),
        };
        let kinds = Kind::ALL.map(|kind| (kind, known(kind))).into();
        Self {
            client,
            kinds,
            rights_returned: watch::Sender::new(()),
        }
    }

    /// Where to ask for a kind. One that has a single version is always asked for there.
    pub fn collection(&self, kind: Kind) -> Option<Collection> {
        *self.kinds[&kind].collection.borrow()
    }

    pub(crate) fn subscribe(&self, kind: Kind) -> watch::Receiver<Option<Collection>> {
        self.kinds[&kind].collection.subscribe()
    }

    /// Asks afresh. Those who ask at the same time share one request.
    pub async fn ask(&self, kind: Kind) -> Answer {
        let (called, known) = (Instant::now(), &self.kinds[&kind]);
        let mut last = known.last.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(asked, _)| *asked > called) {
            return answer.clone();
        }
        let asked = Instant::now();
        let answer = match tokio::time::timeout(TIMEOUT, discover(&self.client, kind)).await {
            Ok(answer) => answer.map_err(|error| error.message),
            Err(_) => Err("discovery did not answer in time".into()),
        };
        if let (Ok(served), [_, _, ..]) = (&answer, versions(kind)) {
            let now = served.map(|served| served.collection);
            known
                .collection
                .send_if_modified(|old| std::mem::replace(old, now) != now);
        }
        last.insert((asked, answer)).1.clone()
    }

    /// Discovery comes from the cache of whichever API server answers, and forgets a deletion that
    /// another finalizer holds up. So the CRD itself is read too, where that is allowed.
    pub async fn definition(&self, kind: Kind) -> Result<Definition, String> {
        let called = Instant::now();
        match self.ask(kind).await? {
            None => return Ok(Definition::Absent),
            Some(served) if served.withdrawn => return Ok(Definition::Withdrawn),
            Some(_) => {}
        }
        let mut last = self.kinds[&kind].last_read.lock().await;
        if let Some((asked, answer)) = &*last
            && (*asked > called
                || (*answer == Ok(Definition::Listed) && asked.elapsed() < FORBIDDEN_FOR))
        {
            return answer.clone();
        }
        let (asked, crd) = (Instant::now(), format!("{}.{GROUP}", kind.plural()));
        let answer = match self.client.as_metadata().find(&path::crd(&crd)).await {
            Ok(Some(crd)) if crd["metadata"]["deletionTimestamp"].is_null() => {
                Ok(Definition::Served)
            }
            Ok(_) => Ok(Definition::Withdrawn),
            Err(error) if error.code == Some(403) => Ok(Definition::Listed),
            Err(error) => Err(error.message),
        };
        last.insert((asked, answer)).1.clone()
    }

    /// Polls for a kind whose version can move, and never ends.
    pub async fn follow(&self, kind: Kind, on_withdrawn: impl Fn()) {
        let (name, plural, mut last) = (kind.name(), kind.plural(), None);
        loop {
            let answer = self.ask(kind).await;
            match &answer {
                _ if last.as_ref() == Some(&answer) => {}
                Ok(Some(served)) if served.withdrawn => {
                    tracing::warn!("the {name} CRD is being deleted; Kafka keeps all that it has");
                    on_withdrawn();
                }
                Ok(Some(served)) => {
                    tracing::info!(version = served.collection.version, "{name}s are served");
                }
                Ok(None) => tracing::warn!(
                    "waiting for the CRD {plural}.{GROUP}; install Strimzi's, or ours with \
                     `topickeeper install --crds-only`"
                ),
                Err(error) => tracing::warn!(error, "the API server cannot be reached"),
            }
            let found = matches!(answer, Ok(Some(_)));
            last = Some(answer);
            tokio::time::sleep(if found { POLL } else { POLL_WHILE_MISSING }).await;
        }
    }
}
