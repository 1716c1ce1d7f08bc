//! KafkaUsers and KafkaTopicGrants, proven with real clients on a broker that has an authorizer.

mod applications;
mod certificates;
mod commands;
mod escapes;
mod files;
mod keeping;
mod many;
mod moving;
mod passwords;
mod sharing;
mod stored;

use std::collections::BTreeSet;

use topickeeper_core::kafka::acl::{Acl, Operation, Pattern, Permission, ResourceType};
use topickeeper_core::kafka::principal::{AccessChange, Principal};
use topickeeper_tests::*;

const NO_TOPIC: &str = "TopicAuthorizationFailed";
const NO_LOGIN: &str = "Authentication";

/// Two tenants of a secured Kafka.
struct Teams {
    rig: Rig,
    pay: Namespace,
    search: Namespace,
    operator: Operator,
}

impl Teams {
    fn start() -> Self {
        Self::with(|operator| operator)
    }

    fn with(adjust: impl FnOnce(OperatorBuilder) -> OperatorBuilder) -> Self {
        Self::on(secured_rig(), |_, operator| adjust(operator))
    }

    fn on(rig: Rig, adjust: impl FnOnce(&Rig, OperatorBuilder) -> OperatorBuilder) -> Self {
        let (pay, search) = (rig.tenant("pay"), rig.tenant("search"));
        let operator = Secured::shared().operator(&rig);
        let operator = adjust(&rig, operator.watch(&[&rig.home, &pay, &search])).start();
        Self {
            rig,
            pay,
            search,
            operator,
        }
    }

    /// A topic with one record, which is its name.
    fn topic(&self, namespace: &Namespace, name: &str) -> String {
        let name = crate::common::kafka_name(&namespace.topic(name, json!({"partitions": 1})));
        self.rig.kafka.produce(&name, &name);
        name
    }

    /// Its allow rules in Kafka.
    fn rights(&self, principal: &str) -> BTreeSet<String> {
        let acls = self.rig.kafka.principal(principal).acls.into_iter();
        acls.filter(Acl::allows)
            .map(|acl| acl.to_string())
            .collect()
    }

    #[track_caller]
    fn wait_withdrawn(&self, name: &str) {
        wait_eq(name, Principal::default(), || {
            self.rig.kafka.principal(name)
        });
    }

    /// As an administrator would, behind the operator's back.
    fn change(&self, principal: &str, change: AccessChange) {
        let (admin, before) = (self.rig.kafka.admin(), self.rig.kafka.principal(principal));
        block_on(admin.change_access(&[(principal.into(), change)]))
            .remove(0)
            .unwrap();
        wait_until("the broker to show the change", || {
            self.rig.kafka.principal(principal) != before
        });
    }

    /// With Kafka's own tool.
    fn set_password(&self, principal: &str, mechanism: &str) {
        let mut tool = self.rig.kafka.java("kafka.admin.ConfigCommand");
        tool.args(["--bootstrap-server", &self.rig.kafka.bootstrap()]);
        tool.args(["--alter", "--user", principal, "--add-config"]);
        let set = tool.arg(format!("{mechanism}=[password=other]")).output();
        assert!(set.unwrap().status.success());
    }

    /// Waits until every user has been through two whole resyncs.
    fn settle(&self) {
        let read = |name: &str| self.operator.metrics().sum(name, &[]);
        for _ in 0..2 {
            let resyncs = read("topickeeper_resyncs_total");
            wait_until("a resync", || read("topickeeper_resyncs_total") > resyncs);
            let each = read("topickeeper_users") + read("topickeeper_orphaned_users");
            let enough = read("topickeeper_user_reconciles_total") + each;
            wait_until("its reconciles", || {
                read("topickeeper_user_reconciles_total") >= enough
            });
        }
    }
}

fn secured_rig() -> Rig {
    Rig::starting(Kube::shared, || Secured::shared().kafka.clone())
}

/// A name that ends in `*` is a prefix.
fn rule(kind: &str, name: &str, operations: &[&str]) -> Value {
    let resource = match name.strip_suffix('*') {
        Some(prefix) => json!({"type": kind, "name": prefix, "patternType": "prefix"}),
        None => json!({"type": kind, "name": name}),
    };
    json!({"resource": resource, "operations": operations})
}

fn user(login: &str, rules: &[Value]) -> Value {
    json!({"authentication": {"type": login}, "authorization": {"type": "simple", "acls": rules}})
}

fn scram(rules: &[Value]) -> Value {
    user("scram-sha-512", rules)
}

/// All topics and groups of the namespace.
fn own_rules(namespace: &Namespace) -> Vec<Value> {
    let all = namespace.prefixed("*");
    vec![
        rule("topic", &all, &["Read", "Write"]),
        rule("group", &all, &["Read"]),
    ]
}

/// Applies a user, and gives its application once it is Ready.
#[track_caller]
fn ready(namespace: &Namespace, name: &str, spec: Value) -> (Object, Application) {
    let user = namespace.user(name, spec);
    user.wait_ready();
    (user, Application::of(&namespace.secret(name)))
}

fn allow_write(topic: &str) -> AccessChange {
    AccessChange::AddAcls(vec![Acl {
        permission: Permission::Allow,
        resource: ResourceType::Topic,
        pattern: Pattern::literal(topic),
        operation: Operation::Write,
        host: "*".into(),
    }])
}
