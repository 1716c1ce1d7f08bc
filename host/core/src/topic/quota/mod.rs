//! Quotas: each tenant's account, and which resources have a place or room in one.

mod account;
mod usage;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use self::account::Account;
pub(crate) use self::account::Decision;
pub(crate) use self::usage::{Demand, MOST_NAMED};
pub use self::usage::{Usage, UsageListing};
use super::Rank;
use crate::index::Context;
use crate::object::{Key, Kind};
use crate::tenancy::{Platform, Policy, Tenancy, Territories, Territory};

#[derive(Default)]
pub(crate) struct Quotas {
    /// By tenant.
    accounts: HashMap<String, Account>,
    /// The tenant in whose account each resource stands.
    members: HashMap<Key, (String, Rank)>,
    running: HashMap<Key, Running>,
    enqueued: Vec<Key>,
}

/// What a running reconcile has in an account.
#[derive(Default)]
struct Running {
    /// The account in which room is reserved for it.
    granted_in: Option<String>,
    /// It was told of that room, and may be using it.
    is_using_it: bool,
    /// It made a demand, which waits or was refused.
    is_asking: bool,
}

/// True when some quota of this tenant needs each topic's `retention.bytes`.
pub(crate) fn counts_bytes(tenancy: &Tenancy, territory: &Territory) -> bool {
    let on_bytes = |policy: &&Arc<Policy>| policy.spec.quota.iter().any(|q| q.bytes.is_some());
    tenancy.policies().filter(on_bytes).any(|policy| {
        Platform::includes(tenancy.scope(), policy)
            || tenancy.rules(&policy.metadata.namespace).territory == *territory
    })
}

impl Quotas {
    /// `None` before the first listing.
    pub(crate) fn usage(&self, tenant: &str) -> Option<Usage> {
        self.accounts.get(tenant)?.listed_usage()
    }

    pub(crate) fn is_full(&self, tenant: &str) -> bool {
        self.accounts.get(tenant).is_some_and(Account::has_refused)
    }

    pub(super) fn refused(&self, territory: &Territory) -> impl Iterator<Item = Key> + use<'_> {
        self.accounts
            .get(&territory.tenant())
            .into_iter()
            .flat_map(Account::refused)
    }

    /// What each of a tenant's topics counts as.
    pub(crate) fn counted(
        &self,
        territory: &Territory,
    ) -> impl Iterator<Item = (&String, &Usage)> + use<'_> {
        let account = self.accounts.get(&territory.tenant());
        account.into_iter().flat_map(Account::counted)
    }

    pub(super) fn take_enqueued(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.enqueued)
    }

    /// Keeps a place on the wait list for a resource that may be about to ask for room.
    pub(super) fn hold_place(&mut self, context: Context<'_>, rank: Rank) {
        let key = rank.1.clone();
        // A namespace that cannot be seen is not reconciled, so its places would block the list.
        let in_sight = !context.watches.fail_alone(Kind::Topic, &key.namespace);
        let rules = context.tenancy.rules(&key.namespace);
        let tenant = (in_sight && !rules.quota.is_empty()).then(|| rules.territory.tenant());
        if self.members.get(&key).map(|(tenant, _)| tenant) != tenant.as_ref() {
            self.leave(&key);
        }
        if let Some(tenant) = tenant {
            let account = self.accounts.entry(tenant.clone()).or_default();
            account.hold_place(rank.clone());
            self.members.insert(key, (tenant, rank));
        }
    }

    pub(super) fn leave(&mut self, key: &Key) {
        // Room that a running reconcile is using stays reserved until that ends.
        let is_in_use = self.running.get(key).is_some_and(|run| run.is_using_it);
        if let Some((tenant, rank)) = self.members.remove(key) {
            self.update(&tenant, |account| {
                account.leave(&rank);
                if !is_in_use {
                    account.release(key);
                }
            });
        }
    }

    pub(super) fn begin(&mut self, key: &Key) {
        let has_grant =
            |tenant: &&String| self.accounts.get(*tenant).is_some_and(|a| a.has_grant(key));
        let tenant = self.members.get(key).map(|(tenant, _)| tenant);
        let running = Running {
            granted_in: tenant.filter(has_grant).cloned(),
            ..Running::default()
        };
        self.running.insert(key.clone(), running);
    }

    pub(crate) fn ask(&mut self, rank: Rank, territory: &Territory, demand: Demand) -> Decision {
        let (key, tenant) = (rank.1.clone(), territory.tenant());
        let decision = self.update(&tenant, |account| account.ask(&rank, demand));
        let running = self.running.entry(key.clone()).or_default();
        running.is_using_it = matches!(decision, Decision::Granted(_));
        running.is_asking = !running.is_using_it;
        match decision {
            Decision::Granted(_) => running.granted_in = Some(tenant.clone()),
            Decision::Refused(_) => running.granted_in = None,
            Decision::Wait => {}
        }
        self.members.insert(key, (tenant, rank));
        decision
    }

    /// Ends a reconcile. One that reached its verdict and asks for nothing gives up its place.
    pub(super) fn finish(&mut self, key: &Key, reached_verdict: bool) {
        let running = self.running.remove(key).unwrap_or_default();
        let member = self
            .members
            .get(key)
            .filter(|_| reached_verdict && !running.is_asking);
        if let Some((tenant, rank)) = member.cloned() {
            self.update(&tenant, |account| account.leave(&rank));
        }
        if let Some(tenant) = running.granted_in {
            self.update(&tenant, |account| account.release(key));
        }
    }

    /// Takes what Kafka has in a territory, and gives the tenant's use.
    pub(crate) fn listed(
        &mut self,
        territories: &Territories,
        territory: &Territory,
        listing: &UsageListing,
    ) -> Usage {
        self.update(&territory.tenant(), |account| {
            account.observe(listing, |name| territories.counts(territory, name));
            account.usage()
        })
    }

    /// Notes what a topic takes up after a write of ours, which for a topic of home's may be in a
    /// tenant's account. `None` is a deletion.
    pub(crate) fn record(
        &mut self,
        territories: &Territories,
        name: &str,
        usage: Option<Usage>,
        now: Timestamp,
    ) {
        let prefixes = (0..=name.len()).filter_map(|end| name.get(..end));
        let by_prefix = prefixes.filter(|prefix| {
            self.accounts.contains_key(*prefix)
                && territories.counts(&Territory::Prefix((*prefix).into()), name)
        });
        let owners = territories.owners(name).into_iter().map(Territory::tenant);
        let tenants: BTreeSet<_> = by_prefix.map(String::from).chain(owners).collect();
        for tenant in tenants {
            if self.accounts.contains_key(&tenant) {
                self.update(&tenant, |account| account.record(name, usage, now));
            }
        }
    }

    /// Changes an account, then lets in whoever now fits.
    fn update<T>(&mut self, tenant: &str, change: impl FnOnce(&mut Account) -> T) -> T {
        let account = self.accounts.entry(tenant.to_owned()).or_default();
        let result = change(account);
        account.serve(None);
        self.enqueued.extend(account.take_enqueued());
        result
    }
}
