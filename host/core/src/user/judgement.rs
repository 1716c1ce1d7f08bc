//! The changes that take a principal to what it should have, in an order that is safe at each step.

use std::collections::BTreeSet;

use super::acls::{self, Rule};
use super::ground::Ground;
use super::known::Known;
use super::{UserSpec, quotas};
use crate::kafka::acl::{ANY_HOST, Acl, Operation, Permission, ResourceType};
use crate::kafka::principal::{AccessChange, ClientQuotas};
use crate::object::{Finding, Kind};
use crate::tenancy::Login;

/// One principal, and all that bears on it.
pub(super) struct Case<'a> {
    pub ground: &'a Ground<'a>,
    pub namespace: &'a str,
    pub known: &'a Known,
    pub default_quotas: &'a ClientQuotas,
}

impl Case<'_> {
    /// Gives it what a spec asks for, as far as it may have that.
    pub(super) fn provision(&self, spec: &UserSpec) -> (Vec<AccessChange>, Vec<Finding>) {
        let (known, tenancy) = (self.known, self.ground.context.tenancy);
        let mut judged = acls::judge(self.ground, self.namespace, &Rule::all_of(spec));
        let asked = spec.quotas.as_ref().map(|q| q.values()).unwrap_or_default();
        let rules = &tenancy.rules(self.namespace).users;
        let (quotas, excesses) = quotas::judge(&asked, rules, self.default_quotas);
        judged.findings.extend(excesses);

        let mut wanted: BTreeSet<_> = judged.acls.union(&judged.guards).cloned().collect();
        wanted.insert(acls::mark(tenancy.scope()));
        let is_external = spec.login() == Login::TlsExternal;
        wanted.extend(is_external.then(|| acls::external_mark(tenancy.scope())));
        let is_unwanted = |acl: &Acl| !wanted.contains(acl) && !judged.undecided.contains(acl);
        let may_still_guard = |deny: &Acl| {
            let mut undecided = judged.undecided.iter();
            undecided.any(|allow| allow.pattern.covers(&deny.pattern))
                || self.may_guard_unseen(deny)
        };
        let changes = [
            known.adding(wanted.iter().filter(|acl| !acl.allows())),
            known.adding(wanted.iter().filter(|acl| acl.allows())),
            known.removing(|acl| acl.allows() && is_unwanted(acl)),
            known.removing(|acl| !acl.allows() && is_unwanted(acl) && !may_still_guard(acl)),
            known.setting(&quotas),
        ];
        (changes.into_iter().flatten().collect(), judged.findings)
    }

    /// Takes away what its namespace may no longer have, and gives it nothing. So pausing a
    /// resource, spoiling it or stripping its finalizer keeps no right that was withdrawn.
    pub(super) fn confine(&self, principal: &str) -> Vec<AccessChange> {
        let (known, tenancy) = (self.known, self.ground.context.tenancy);
        if !tenancy.scope().watches(self.namespace) {
            return self.end_lapsed_grants();
        }
        let rules = &tenancy.rules(self.namespace).users;
        let is_external = known
            .maybe
            .acls
            .contains(&acls::external_mark(tenancy.scope()));
        let login = match known.maybe.password {
            _ if is_external => Login::TlsExternal,
            _ if principal.starts_with("CN=") => Login::Tls,
            Some(_) => Login::ScramSha512,
            None => Login::None,
        };
        let held = Rule::behind(known.maybe.acls.iter().filter(|_| rules.allows(login)));
        let judged = acls::judge(self.ground, self.namespace, &held);
        let is_kept = |acl: &Acl| judged.acls.contains(acl) || judged.undecided.contains(acl);
        let (quotas, _) = quotas::judge(&known.maybe.quotas, rules, self.default_quotas);
        let changes = [
            known.removing(|acl| acl.allows() && !is_kept(acl)),
            known.adding(judged.guards.iter()),
            known.setting(&quotas),
        ];
        changes.into_iter().flatten().collect()
    }

    /// All that is done for a namespace which is no longer watched.
    fn end_lapsed_grants(&self) -> Vec<AccessChange> {
        let (known, ground) = (self.known, self.ground);
        let has_lapsed = |acl: &Acl| ground.has_lapsed(self.namespace, acl);
        let prefixes = known
            .maybe
            .acls
            .iter()
            .filter(|acl| acl.pattern.is_prefix());
        let inside = prefixes.filter(|acl| !has_lapsed(acl)).flat_map(|acl| {
            let borders = ground.borders(acl.resource, &acl.pattern).into_iter();
            borders.map(|pattern| Acl {
                pattern,
                ..acl.clone()
            })
        });
        let guard = |acl: Acl| Acl {
            permission: Permission::Deny,
            operation: match ground.grants_over(self.namespace, &acl.pattern).is_empty() {
                true => Operation::All,
                false => acl.operation,
            },
            host: ANY_HOST.into(),
            ..acl
        };
        let guards: BTreeSet<_> = inside.filter(has_lapsed).map(guard).collect();
        let changes = [known.removing(has_lapsed), known.adding(guards.iter())];
        changes.into_iter().flatten().collect()
    }

    /// Whether a principal without our mark can be taken. `was_ours` is what the status says.
    pub(super) fn is_free(&self, was_ours: bool) -> bool {
        let has = &self.known.maybe;
        let rights = Rule::behind(&has.acls);
        let scope = self.ground.context.tenancy.scope();
        let ours = [acls::mark(scope), acls::external_mark(scope)];
        let is_others_mark = |acl: &Acl| acls::is_mark(acl) && !ours.contains(acl);
        if !was_ours && has.acls.iter().any(is_others_mark) {
            return false;
        }
        // A super user needs no ACL, so a password alone may be all that shows of one.
        if rights.is_empty() {
            return has.password.is_none() || was_ours;
        }
        acls::judge(self.ground, self.namespace, &rights).acls.len() == rights.len()
    }

    /// A namespace whose topics cannot be listed may hold the topic that this rule denies.
    fn may_guard_unseen(&self, deny: &Acl) -> bool {
        let mut failed = self.ground.context.watches.failed();
        (deny.resource, deny.operation) == (ResourceType::Topic, Operation::All)
            && !deny.pattern.is_prefix()
            && failed.any(|watch| matches!(watch.kind, Kind::Topic | Kind::DeletedTopic))
    }
}

/// Takes everything away. The mark goes last, so that a withdrawal that is cut short is found again.
pub(super) fn withdrawal(known: &Known) -> Vec<AccessChange> {
    let changes = [
        Some(AccessChange::RemoveEvery(Permission::Allow)),
        Some(AccessChange::RemovePassword),
        known.setting(&ClientQuotas::new()),
        Some(AccessChange::RemoveEvery(Permission::Deny)),
    ];
    changes.into_iter().flatten().collect()
}
