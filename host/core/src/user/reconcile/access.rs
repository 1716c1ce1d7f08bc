//! Brings a principal's ACLs and quotas in line.

use std::sync::Arc;

use super::ownership::Ownership;
use super::{Reconciler, Stop, UserState};
use crate::effects::Definition;
use crate::kafka::NamePrefixes;
use crate::kafka::principal::{AccessChange, Principals};
use crate::object::{Finding, Kind, Reason, quoted};
use crate::tenancy::{Login, Platform};
use crate::topic;
use crate::user::acls::Rule;
use crate::user::judgement::{Case, withdrawal};
use crate::user::known::Known;
use crate::user::resource::{principal, principals};
use crate::user::{User, UserReader, UserSpec, UserWriter};

/// X.509's limit on a common name.
const LONGEST_COMMON_NAME: usize = 64;

impl<R: UserReader, W: UserWriter> Reconciler<'_, R, W> {
    pub(super) async fn provision(&mut self, user: &Arc<User>) -> Result<UserState, Stop> {
        let spec = user.spec.as_ref().map_err(Finding::unreadable)?;
        let name = principal(&user.key(), spec.login().is_by_certificate());
        self.admit(user, spec, &name)?;
        self.observe().await?;
        self.see_home().await?;
        self.claim(user, &name)?;

        let (changes, findings) = self.case(&name, |case| case.provision(spec));
        self.report.findings.extend(findings);
        if !changes.is_empty() {
            self.confirm_view(&user.metadata.namespace).await?;
        }
        self.set_finalizer(true).await?;
        self.apply(&name, changes).await?;
        self.settled = Some(name.clone());
        self.status.username = Some(name.clone());

        self.credentials(spec, &name).await?;
        // It had this one under another type of authentication.
        let former = principal(&user.key(), !spec.login().is_by_certificate());
        if self.is_marked(&former) {
            self.withdraw(&former).await?;
        }
        Ok(match self.report.findings.iter().any(Finding::refuses) {
            true => UserState::NotReady,
            false => UserState::Ready,
        })
    }

    /// Keeps each principal of ours that has not been settled within its namespace's rights.
    pub(super) async fn confine(&mut self) -> Result<(), Stop> {
        let key = self.report.key.clone();
        self.observe().await?;
        let mut names = Vec::from(principals(&key));
        names.retain(|name| self.settled.as_ref() != Some(name) && self.is_marked(name));
        self.users(|users, _| users.set_loose(&key, !names.is_empty()));
        if !names.is_empty() {
            self.name_homes_topics().await;
        }
        for name in names {
            let changes = self.case(&name, |case| case.confine(&name));
            if !changes.is_empty() {
                // Only the platform's policies, or a tenant could keep a right by hiding its own.
                let own = self.index.lock().scope().operator_namespace.clone();
                self.confirm_view(&own).await?;
                self.apply(&name, changes).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn withdraw(&mut self, name: &str) -> Result<(), Stop> {
        self.apply(name, withdrawal(&self.known(name))).await
    }

    async fn name_homes_topics(&self) -> String {
        let home = self.index.lock().scope().home.clone();
        topic::name(self.index, self.reader, Some(&home), None).await;
        home
    }

    /// Any name may be one that home holds.
    async fn see_home(&self) -> Result<(), Stop> {
        let home = self.name_homes_topics().await;
        let index = self.index.lock();
        let is_seen =
            index.watches().is_listed(Kind::Topic, &home) && index.topics().are_named(&home);
        match is_seen || !index.scope().watches(&home) {
            true => Ok(()),
            false => Err(Stop::Wait("the topics that home holds")),
        }
    }

    /// What can be refused before Kafka is asked.
    fn admit(&mut self, user: &User, spec: &UserSpec, name: &str) -> Result<(), Stop> {
        let (namespace, login) = (&user.metadata.namespace, spec.login());
        let refusal = |rule, field, message: String| {
            Finding::refuse(Reason::PolicyViolation, rule, field, message)
        };
        let warning = self.users(|users, context| -> Result<_, Stop> {
            let (tenancy, ground) = (context.tenancy, users.ground(context, None));
            if let Some(refusal) = ground.not_admitted(namespace, "have users") {
                return Err(refusal.into());
            }
            let rules = tenancy.rules(namespace);
            // A tenant's own policies and the modules have no say in access.
            let fault = rules.faults.iter().find(|fault| {
                let policy = tenancy.policy(&fault.policy);
                !fault.problem.field.starts_with("spec.modules")
                    && policy.is_some_and(|policy| Platform::includes(tenancy.scope(), policy))
            });
            if let Some(fault) = fault {
                let message = format!("a platform policy is invalid: {}", fault.problem);
                let refusal = Finding::refuse(Reason::PolicyError, "policy", "spec", message);
                return Err(refusal.under(Some(&fault.policy)).into());
            }
            let message = format!(
                "this namespace's users may not have the authentication {}; that takes \
                 users.authentication in a platform policy",
                login.as_str()
            );
            let unlisted = refusal("authentication", "spec.authentication.type", message);
            let listed = rules.users.logins.as_ref();
            if !rules.users.allows(login) {
                return Err(unlisted.under(listed.map(|listed| &listed.policy)).into());
            }
            let audited = listed.filter(|listed| !listed.value.contains(&login));
            Ok(audited.map(|listed| listed.finding(unlisted)))
        })?;
        self.report.findings.extend(warning);
        let common_name = name.strip_prefix("CN=").unwrap_or_default();
        if login == Login::Tls && common_name.len() > LONGEST_COMMON_NAME {
            let message = format!(
                "the certificate's name {} has {} characters, and may have {LONGEST_COMMON_NAME}",
                quoted(common_name),
                common_name.len()
            );
            return Err(refusal("legal-name", "metadata.name", message).into());
        }
        Ok(())
    }

    /// Fails unless the principal is ours already, or may become so.
    fn claim(&mut self, user: &User, name: &str) -> Result<(), Stop> {
        let (key, ownership) = (user.key(), self.ownership(name));
        if ownership != Ownership::Marked {
            self.see_strimzis_users(name)?;
        }
        if ownership == Ownership::Foreign {
            let message = format!(
                "the Kafka user {} is somebody else's, and is left alone; choose another name, or \
                 have the platform team remove it from Kafka",
                quoted(name)
            );
            let field = "metadata.name";
            return Err(
                Finding::refuse(Reason::ResourceConflict, "principal", field, message).into(),
            );
        }
        let is_running = principals(&key).iter().any(|name| self.is_marked(name));
        let over = self.users(|users, context| {
            let rules = context.tenancy.rules(&key.namespace);
            let most = rules.users.max.as_ref().filter(|_| !is_running)?;
            if users.has_room_for(context, user, most.value as usize) {
                return None;
            }
            users.waiting_for_room.insert(key);
            let message = format!("this tenant may have at most {} users", most.value);
            let refusal = Finding::refuse(Reason::QuotaExceeded, "max-users", "spec", message);
            Some(most.finding(refusal))
        });
        match over {
            Some(refusal) if refusal.refuses() => return Err(refusal.into()),
            warning => self.report.findings.extend(warning),
        }
        Ok(())
    }

    /// Asks Kafka, once, for all that a judgement needs.
    pub(super) async fn observe(&mut self) -> Result<(), Stop> {
        if self.principals.is_some() {
            return Ok(());
        }
        let listed = self.reader.principals().await?;
        let spec = self.report.user.iter().flat_map(|user| &user.spec);
        let mut rules: Vec<_> = spec.flat_map(Rule::all_of).collect();
        let doubtful = self.users(|users, context| {
            for name in principals(&self.report.key) {
                rules.extend(Rule::behind(&users.recent.known(&listed, &name).maybe.acls));
            }
            let territories = context.tenancy.territories();
            let names = rules.iter().filter(|rule| rule.is_on_topics());
            let names = names.map(|rule| rule.pattern.name.as_str());
            NamePrefixes::new(names.filter(|name| territories.may_hide_a_tenant(name)))
        });
        if doubtful.iter().next().is_some() {
            self.existing = self.reader.topic_names(&doubtful).await?;
        }
        self.principals = Some(listed);
        Ok(())
    }

    pub(super) fn known(&self, name: &str) -> Known {
        let nobody = Principals::default();
        let listed = self.principals.as_deref().unwrap_or(&nobody);
        self.users(|users, _| users.recent.known(listed, name))
    }

    pub(super) fn case<T>(&self, name: &str, work: impl FnOnce(Case<'_>) -> T) -> T {
        let known = self.known(name);
        let defaults = self.principals.as_ref().map(|p| p.default_quotas.clone());
        self.users(|users, context| {
            work(Case {
                ground: &users.ground(context, Some(&self.existing)),
                namespace: &self.report.key.namespace,
                known: &known,
                default_quotas: &defaults.unwrap_or_default(),
            })
        })
    }

    /// Comes before every write of ACLs, since the watch of policies may be behind. And a CRD that
    /// is being deleted takes its resources along, which nobody meant as a withdrawal.
    async fn confirm_view(&self, namespace: &str) -> Result<(), Stop> {
        use Definition::{Listed, Served};
        self.reader.confirm_policies(namespace).await?;
        let [policies, grants] = [Kind::Policy, Kind::Grant].map(|k| self.reader.definition(k));
        match futures::future::try_join(policies, grants).await? {
            (Served | Listed, Served | Listed) => Ok(()),
            _ => Err(Stop::Wait("the CRDs of policies and grants")),
        }
    }

    pub(super) async fn apply(
        &mut self,
        name: &str,
        changes: impl IntoIterator<Item = AccessChange>,
    ) -> Result<(), Stop> {
        let mut known = self.known(name);
        for change in changes.into_iter().flat_map(AccessChange::in_parts) {
            let written = match self.writer {
                Some(writer) => writer.change_access(name, &change).await,
                None => Ok(()),
            };
            let after = known.clone().after(&change);
            known = match written {
                Ok(()) => after,
                Err(_) => after.or(&known),
            };
            self.users(|users, _| users.recent.record(name, known.clone(), self.reader.now()));
            written?;
            self.report.changes.push((name.to_owned(), change));
        }
        Ok(())
    }
}
