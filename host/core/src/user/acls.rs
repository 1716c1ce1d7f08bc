//! From the rules that a user asks for to the ACLs that it may have.

use std::collections::{BTreeMap, BTreeSet};

use super::UserSpec;
use super::ground::{Ground, Permits};
use crate::kafka::acl::{
    ANY_HOST, Acl, CLUSTER_NAME, Operation, Pattern, PatternType, Permission, ResourceType,
};
use crate::kafka::is_name_character;
use crate::kafka::limits::MAX_NAME_BYTES;
use crate::object::{Finding, Reason, quoted};
use crate::tenancy::scope::Scope;

/// For one user. A broker holds every ACL in memory.
const MOST_GUARDS: usize = 2000;
const MARK: &str = "topickeeper/";

pub(super) struct Rule {
    field: String,
    permission: Permission,
    resource: ResourceType,
    pub pattern: Pattern,
    operations: BTreeSet<Operation>,
    host: String,
}

#[derive(Default)]
pub(super) struct Judged {
    /// What was asked for and may be had.
    pub acls: BTreeSet<Acl>,
    /// The deny rules that keep its prefixes out of other people's ground.
    pub guards: BTreeSet<Acl>,
    /// It cannot be told just now whether they may be had, so they are neither added nor removed.
    pub undecided: BTreeSet<Acl>,
    pub findings: Vec<Finding>,
}

/// Records in Kafka that a principal is this operator's, where no tenant can erase or forge it.
/// It denies something that nobody uses.
pub(super) fn mark(scope: &Scope) -> Acl {
    Acl {
        permission: Permission::Deny,
        resource: ResourceType::TransactionalId,
        pattern: Pattern::literal(format!("{MARK}{}", scope.operator_namespace)),
        operation: Operation::Describe,
        host: ANY_HOST.into(),
    }
}

/// Only this tells a `tls-external` principal from a `tls` one, when its resource no longer does.
pub(super) fn external_mark(scope: &Scope) -> Acl {
    let mut mark = mark(scope);
    mark.pattern.name.push_str("/tls-external");
    mark
}

/// True for the marks of any operator.
pub(super) fn is_mark(acl: &Acl) -> bool {
    acl.resource == ResourceType::TransactionalId && acl.pattern.name.starts_with(MARK)
}

impl Rule {
    pub(super) fn all_of(spec: &UserSpec) -> Vec<Self> {
        let rules = spec.rules().iter().enumerate();
        let rules = rules.map(|(index, rule)| Self {
            field: format!("spec.authorization.acls[{index}]"),
            permission: rule.permission.unwrap_or_default(),
            resource: rule.resource.kind,
            pattern: match rule.resource.kind {
                ResourceType::Cluster => Pattern::literal(CLUSTER_NAME),
                _ => Pattern {
                    name: rule.resource.name.clone().unwrap_or_default(),
                    kind: rule.resource.pattern_type.unwrap_or_default(),
                },
            },
            operations: rule.operations.iter().copied().collect(),
            host: rule.host.as_deref().unwrap_or(ANY_HOST).to_owned(),
        });
        rules.collect()
    }

    /// The rules that would give the allow ACLs among these.
    pub(super) fn behind<'a>(acls: impl IntoIterator<Item = &'a Acl>) -> Vec<Self> {
        let rules = acls.into_iter().filter(|acl| acl.allows()).map(|acl| Self {
            field: "spec".into(),
            permission: acl.permission,
            resource: acl.resource,
            pattern: acl.pattern.clone(),
            operations: [acl.operation].into(),
            host: acl.host.clone(),
        });
        rules.collect()
    }

    pub(super) fn is_on_topics(&self) -> bool {
        self.resource == ResourceType::Topic
    }

    fn acls(&self, operations: &BTreeSet<Operation>) -> Vec<Acl> {
        let acl = |&operation| Acl {
            permission: self.permission,
            resource: self.resource,
            pattern: self.pattern.clone(),
            operation,
            host: self.host.clone(),
        };
        operations.iter().map(acl).collect()
    }

    fn refusal(&self, rule: &str, part: &str, why: impl AsRef<str>) -> Finding {
        let subject = match (self.resource, self.pattern.kind) {
            (ResourceType::Cluster, _) => "the cluster".to_owned(),
            (kind, PatternType::Literal) => format!("the {kind} {}", quoted(&self.pattern.name)),
            (kind, PatternType::Prefix) => {
                format!("the {kind} prefix {}", quoted(&self.pattern.name))
            }
        };
        let message = format!("the rule for {subject} {}", why.as_ref());
        let field = format!("{}.{part}", self.field);
        Finding::refuse(Reason::PolicyViolation, rule, &field, message)
    }

    fn malformation(&self) -> Option<Finding> {
        let name = &self.pattern.name;
        let is_text = |text: &str| {
            (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.chars().any(char::is_control)
        };
        let (part, why) = if name.ends_with('*') {
            let why = "Kafka knows no globs, and * alone is everybody's; write the start of the \
                       name, with patternType: prefix";
            ("resource.name", why.to_owned())
        } else if !is_text(name) || (self.is_on_topics() && !name.chars().all(is_name_character)) {
            let why = format!("it needs a name that Kafka takes, of up to {MAX_NAME_BYTES} bytes");
            ("resource.name", why)
        } else if !is_text(&self.host) {
            ("host", "its host is neither an address nor *".to_owned())
        } else if self.operations.is_empty() {
            ("operations", "it lists no operation".to_owned())
        } else {
            return None;
        };
        Some(self.refusal("legal-rule", part, format!("is left out, because {why}")))
    }
}

pub(super) fn judge(ground: &Ground<'_>, namespace: &str, rules: &[Rule]) -> Judged {
    let (mut judged, mut guarded) = (Judged::default(), BTreeMap::new());
    for rule in rules {
        if let Some(refusal) = rule.malformation() {
            judged.findings.push(refusal);
            continue;
        }
        let permits = ground.permits(namespace, rule.resource, &rule.pattern);
        if permits.is_nothing() {
            let mut refusal = outside(ground, namespace, rule);
            if let Some(doubt) = ground.doubt(namespace, rule.resource, &rule.pattern) {
                judged.undecided.extend(rule.acls(&rule.operations));
                let why = format!("is left as it is, because {doubt}");
                refusal = rule
                    .refusal("territory", "resource.name", why)
                    .transient(true);
            }
            judged.findings.push(refusal);
            continue;
        }
        if !rule.pattern.is_prefix() && rule.pattern.name.ends_with('.') {
            let why = "covers that one name; for all that start with it, add patternType: prefix";
            let slip = rule.refusal("legal-rule", "resource.name", why);
            judged.findings.push(slip.into_warning());
        }
        // To deny oneself something takes no right.
        let is_free = rule.permission == Permission::Deny && rule.resource != ResourceType::Cluster;
        let operations = rule.operations.iter();
        let (kept, refused): (BTreeSet<_>, _) =
            operations.partition(|&&o| is_free || permits.has(o));
        if !refused.is_empty() {
            let refusal = beyond(ground, namespace, rule, &refused);
            judged.findings.push(refusal);
        }
        let alike = (rule.permission, rule.resource, &rule.pattern, kept.clone());
        let guards = guarded.entry(alike);
        let guards = guards.or_insert_with(|| guards_of(ground, namespace, rule, &kept));
        let new = guards.iter().filter(|g| !judged.guards.contains(g));
        if judged.guards.len() + new.count() > MOST_GUARDS {
            let why = format!(
                "is left out, because it would take over {MOST_GUARDS} deny rules to keep it from \
                 other people's names; use longer prefixes"
            );
            let refusal = rule.refusal("territory", "resource.name", why);
            judged.findings.push(refusal);
            continue;
        }
        judged.guards.extend(guards.iter().cloned());
        judged.acls.extend(rule.acls(&kept));
    }
    let shadowed: Vec<_> = rules.iter().filter_map(|r| shadowed(r, &judged)).collect();
    judged.findings.extend(shadowed);
    judged
}

/// It reads the same whether or not such a topic exists, and whoever has it.
fn outside(ground: &Ground<'_>, namespace: &str, rule: &Rule) -> Finding {
    let grant = match rule.is_on_topics() {
        true => ", and no KafkaTopicGrant of its owner covers it",
        false => "",
    };
    let why = format!(
        "is left out, because that is not this namespace's{grant}{}",
        ground.prefix_hint(namespace)
    );
    rule.refusal("territory", "resource.name", why)
}

fn beyond(
    ground: &Ground<'_>,
    namespace: &str,
    rule: &Rule,
    refused: &BTreeSet<Operation>,
) -> Finding {
    let is_admin = |o: &Operation| matches!(o, Operation::Create | Operation::Delete);
    let why = if !rule.is_on_topics() {
        "a tenant may have only IdempotentWrite there"
    } else if !ground.owns(namespace, rule.resource, &rule.pattern) {
        "its owner has not granted that"
    } else if refused.iter().all(is_admin) {
        "that gets round policies and the trash, and takes users.topicAdmin in a platform policy"
    } else {
        "a tenant may have Read, Write, Describe and DescribeConfigs on its topics"
    };
    let names: Vec<_> = refused.iter().map(|o| format!("{o:?}")).collect();
    let why = format!("does not give {}, because {why}", names.join(", "));
    rule.refusal("operation", "operations", why)
}

/// What must be denied for an allowed prefix to reach no further than the namespace may.
fn guards_of(
    ground: &Ground<'_>,
    namespace: &str,
    rule: &Rule,
    allowed: &BTreeSet<Operation>,
) -> Vec<Acl> {
    if rule.permission == Permission::Deny || !rule.pattern.is_prefix() || allowed.is_empty() {
        return Vec::new();
    }
    let (mut guards, mut shut) = (Vec::new(), None::<Pattern>);
    for border in ground.borders(rule.resource, &rule.pattern) {
        if shut.as_ref().is_some_and(|shut| shut.covers(&border)) {
            continue;
        }
        let denied: Vec<_> = match ground.permits(namespace, rule.resource, &border) {
            // Any other right implies Describe, and only `All` denies that with it.
            permits if permits.is_nothing() => {
                shut = Some(border.clone());
                vec![Operation::All]
            }
            Permits::Everything => Vec::new(),
            Permits::Only(permitted) => allowed.difference(&permitted).copied().collect(),
        };
        guards.extend(denied.into_iter().map(|operation| Acl {
            permission: Permission::Deny,
            resource: rule.resource,
            pattern: border.clone(),
            operation,
            host: ANY_HOST.into(),
        }));
    }
    guards
}

/// In Kafka a deny beats every allow, however narrow that is.
fn shadowed(rule: &Rule, judged: &Judged) -> Option<Finding> {
    let mut acls = rule.acls(&rule.operations).into_iter();
    let is_beaten = acls.any(|acl| {
        acl.allows() && judged.acls.contains(&acl) && judged.guards.iter().any(|g| beats(g, &acl))
    });
    let why = "has no effect, because a prefix rule of this user must be kept out of the names \
               around it; make that rule narrower, or use a second KafkaUser";
    is_beaten.then(|| rule.refusal("shadowed", "resource.name", why))
}

fn beats(deny: &Acl, allow: &Acl) -> bool {
    deny.resource == allow.resource
        && [Operation::All, allow.operation].contains(&deny.operation)
        && deny.pattern.covers(&allow.pattern)
}
