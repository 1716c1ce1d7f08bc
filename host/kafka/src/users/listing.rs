//! Reads every user at once. A broker walks all its ACLs for any question, so asking for one user
//! at a time would take quadratic time.

use std::sync::Arc;

use jiff::Timestamp;
use kafka_protocol::messages::{
    DescribeAclsRequest, DescribeClientQuotasRequest, DescribeUserScramCredentialsRequest,
};
use topickeeper_core::kafka::KafkaError;
use topickeeper_core::kafka::acl::{Acl, Pattern};
use topickeeper_core::kafka::principal::{
    ClientQuotas, OUR_ITERATIONS, Principals, QuotaKey, StoredPassword,
};

use super::codes::{ANY, Coded};
use super::{SCRAM_SHA_512, USER, USER_ENTITY, explained};
use crate::Admin;
use crate::wire::{Session, Trouble, outcome};

impl Admin {
    /// As one broker has them, which may lag behind a recent write.
    pub async fn principals(&self) -> Result<Principals, KafkaError> {
        let mut principals = Principals {
            taken: Timestamp::now(),
            ..Principals::default()
        };
        let address = self.connection.controller().await?.address;
        let wire = Arc::clone(&self.connection.wire);
        let listed = self.connection.request(move |_| {
            let list = |session: &mut Session| {
                acls(session, &mut principals)?;
                quotas(session, &mut principals)?;
                passwords(session, &mut principals)
            };
            wire.with(&address, list).map_err(explained)?;
            Ok(principals)
        });
        Ok(listed.await?)
    }
}

fn acls(session: &mut Session, principals: &mut Principals) -> Result<(), Trouble> {
    let every = DescribeAclsRequest::default()
        .with_resource_type_filter(ANY)
        .with_resource_name_filter(None)
        .with_pattern_type_filter(ANY)
        .with_principal_filter(None)
        .with_host_filter(None)
        .with_operation(ANY)
        .with_permission_type(ANY);
    let answer = session.call(&every)?;
    outcome(answer.error_code, answer.error_message.as_ref())?;
    for resource in answer.resources {
        for entry in resource.acls {
            let Some(name) = entry.principal.strip_prefix(USER) else {
                continue;
            };
            let principal = principals.by_name.entry(name.to_owned()).or_default();
            principal.acls.insert(Acl {
                permission: Coded::from_code(entry.permission_type),
                resource: Coded::from_code(resource.resource_type),
                pattern: Pattern {
                    name: resource.resource_name.to_string(),
                    kind: Coded::from_code(resource.pattern_type),
                },
                operation: Coded::from_code(entry.operation),
                host: entry.host.to_string(),
            });
        }
    }
    Ok(())
}

fn quotas(session: &mut Session, principals: &mut Principals) -> Result<(), Trouble> {
    let answer = session.call(&DescribeClientQuotasRequest::default())?;
    outcome(answer.error_code, answer.error_message.as_ref())?;
    let mut for_any_client = ClientQuotas::new();
    for entry in answer.entries.into_iter().flatten() {
        let values = entry.values.iter().filter_map(|quota| {
            let mut keys = QuotaKey::ALL.into_iter();
            Some((keys.find(|key| quota.key == *key.in_kafka())?, quota.value))
        });
        let [entity] = &entry.entity[..] else {
            continue;
        };
        match (entity.entity_type.as_str(), &entity.entity_name) {
            (USER_ENTITY, Some(name)) => {
                let principal = principals.by_name.entry(name.to_string()).or_default();
                principal.quotas = values.collect();
            }
            (USER_ENTITY, None) => principals.default_quotas = values.collect(),
            ("client-id", None) => for_any_client = values.collect(),
            _ => {}
        }
    }
    for (key, value) in for_any_client {
        principals.default_quotas.entry(key).or_insert(value);
    }
    Ok(())
}

fn passwords(session: &mut Session, principals: &mut Principals) -> Result<(), Trouble> {
    let answer = session.call(&DescribeUserScramCredentialsRequest::default().with_users(None))?;
    outcome(answer.error_code, answer.error_message.as_ref())?;
    for user in answer.results {
        let principal = principals.by_name.entry(user.user.to_string()).or_default();
        principal.password = Some(match &user.credential_infos[..] {
            [only]
                if only.mechanism == SCRAM_SHA_512 && OUR_ITERATIONS.contains(&only.iterations) =>
            {
                let iterations = only.iterations;
                StoredPassword::Ours { iterations }
            }
            _ => StoredPassword::Foreign,
        });
    }
    Ok(())
}
