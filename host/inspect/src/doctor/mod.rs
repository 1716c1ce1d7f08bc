//! `doctor`: what is wrong with an installation, and the command that mends it.

mod crds;
mod diagnosis;
mod installation;
mod kafka;
mod overlap;
mod policies;
mod rbac;
mod resources;
mod tenant;
mod trash;
mod trust;
mod users;

use std::collections::BTreeSet;

use topickeeper_core::object::Key;

pub use self::diagnosis::Diagnosis;
use self::diagnosis::{Check, Finding, Level};
use crate::operator::Operator;
use crate::resources::Resources;
use crate::text::shell_word;
use crate::view::View;

/// An examination under way.
struct Examination<'a> {
    operator: &'a Operator,
    focus: Option<&'a str>,
    /// The operator's ServiceAccount.
    account: Option<Key>,
    findings: Vec<Finding>,
}

impl Diagnosis {
    /// `account` names the operator's ServiceAccount, where no Deployment does.
    pub async fn make(
        operator: &Operator,
        focus: Option<&str>,
        account: Option<&str>,
    ) -> anyhow::Result<Self> {
        let own = &operator.scope.operator_namespace;
        let named = account
            .map(|name| name.split_once('/').unwrap_or((own, name)))
            .map(|(namespace, name)| Key::new(namespace, name));
        let account = named.or(operator
            .deployment
            .as_ref()
            .map(|deployment| deployment.service_account()));
        let mut exam = Examination {
            operator,
            focus,
            account,
            findings: Vec::new(),
        };
        if let Some(tenant) = &operator.tenant {
            tenant::examine(&mut exam, tenant).await?;
            return Ok(Self::of(exam.findings));
        }
        installation::examine(&mut exam);
        crds::examine(&mut exam).await?;
        let locked_out = rbac::examine(&mut exam).await;
        let access = kafka::connect(&mut exam).await;
        let seen = async {
            let resources = Resources::list(
                operator,
                focus.filter(|namespace| operator.scope.watches(namespace)),
            )
            .await?;
            View::of(
                operator,
                focus,
                resources,
                access.as_ref().ok_or_else(String::new),
            )
            .await
        };
        match seen.await {
            Ok(view) => {
                exam.examine_resources(&view, access.as_ref(), &locked_out)
                    .await
            }
            Err(error) => {
                for check in [
                    Check::Acls,
                    Check::Policies,
                    Check::Labels,
                    Check::Finalizers,
                    Check::Trash,
                    Check::OtherOperators,
                    Check::Trust,
                ] {
                    exam.skip(check, format!("{error:#}"));
                }
            }
        }
        Ok(Self::of(exam.findings))
    }
}

impl Examination<'_> {
    async fn examine_resources(
        &mut self,
        view: &View<'_>,
        access: Option<&topickeeper_kafka::KafkaAccess>,
        locked_out: &BTreeSet<String>,
    ) {
        for gap in &view.resources.gaps {
            [Check::Policies, Check::Labels, Check::OtherOperators]
                .into_iter()
                .for_each(|check| self.skip(check, gap));
        }
        // The namespaces in use, and not every one that `*` covers.
        let known: Vec<_> = view
            .now
            .dry_run
            .index()
            .tenancy()
            .territories()
            .known_namespaces()
            .map(String::from)
            .collect();
        let asked = self
            .focus
            .filter(|namespace| self.operator.scope.watches(namespace))
            .map(String::from);
        let namespaces: BTreeSet<_> = known
            .into_iter()
            .chain(asked)
            .filter(|namespace| view.shows(namespace))
            .collect();
        policies::examine(self, view);
        resources::labels(self, view);
        resources::strays(self, view);
        resources::other_operators(self, view);
        overlap::examine(self, view).await;
        resources::finalizers(self, view, locked_out).await;
        trash::examine(self, view);
        kafka::acls(self, view, access, &namespaces).await;
        trust::examine(self, &namespaces).await;
        users::examine(self, view, &namespaces).await;
    }

    fn found(&mut self, check: Check, level: Level, message: impl Into<String>, fix: String) {
        self.findings.push(Finding {
            check,
            level,
            message: message.into(),
            fix: Some(fix),
        });
    }

    fn skip(&mut self, check: Check, why: impl Into<String>) {
        self.findings.push(Finding {
            check,
            level: Level::Skipped,
            message: why.into(),
            fix: None,
        });
    }

    /// A `kubectl` or `topickeeper` command, for the cluster that is being examined.
    fn command(&self, program: &str, words: &[&str]) -> String {
        let context = self
            .operator
            .context
            .iter()
            .map(|context| format!("--context={context}"));
        let words = words.iter().map(|word| word.to_string()).chain(context);
        words.fold(program.to_owned(), |line, word| {
            format!("{line} {}", shell_word(&word))
        })
    }

    /// The command that gives the operator another value for a flag.
    fn setting(&self, flag: &str, value: &str) -> String {
        let Some(deployment) = &self.operator.deployment else {
            return self.command("topickeeper run", &[&format!("--{flag}={value}")]);
        };
        let Key { namespace, name } = &deployment.key;
        if self.is_made_by_install() {
            return self.command(
                "topickeeper install",
                &[
                    "-n",
                    namespace,
                    "--name",
                    name,
                    &format!("--{flag}={value}"),
                ],
            );
        }
        let variable = format!("{}={value}", topickeeper_settings::variable(flag));
        self.command(
            "kubectl set env deployment",
            &[name, "-n", namespace, &variable],
        )
    }

    fn is_made_by_install(&self) -> bool {
        let manager = |found: &crate::operator::Deployed| {
            found.deployment["metadata"]["labels"]["app.kubernetes.io/managed-by"]
                == topickeeper_install::NAME
        };
        self.operator.deployment.as_ref().is_some_and(manager)
    }
}
