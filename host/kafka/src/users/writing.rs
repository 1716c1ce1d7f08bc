//! Changes users, many in one request.

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterUserScramCredentialsRequest, CreateAclsRequest,
    DeleteAclsRequest,
};
use kafka_protocol::protocol::StrBytes;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use topickeeper_core::kafka::KafkaError;
use topickeeper_core::kafka::acl::Acl;
use topickeeper_core::kafka::principal::{AccessChange, Password, QuotaKey};

use super::codes::{ANY, Coded};
use super::{SCRAM_SHA_256, SCRAM_SHA_512, USER, USER_ENTITY, explained};
use crate::Admin;
use crate::batch::Item;
use crate::errors::{Failure, code};
use crate::wire::{Session, Trouble, outcome};

/// The controller walks all its ACLs for each filter, and does nothing else meanwhile. So one
/// counts as this many records, of the 10,000 that a request may write.
const FILTER_WEIGHT: usize = 100;

/// One principal's part of a request.
#[derive(Clone)]
struct Write {
    principal: String,
    part: Part,
}

#[derive(Clone)]
enum Part {
    Creations(Vec<AclCreation>),
    Filters(Vec<DeleteAclsFilter>),
    Quotas(EntryData),
    Password(ScramCredentialUpsertion),
    NoPassword(ScramCredentialDeletion),
}

impl Item for Write {
    fn name(&self) -> &str {
        &self.principal
    }
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }
    fn records(&self) -> usize {
        match &self.part {
            Part::Creations(creations) => creations.len(),
            Part::Filters(filters) => filters.len() * FILTER_WEIGHT,
            Part::Quotas(entry) => entry.ops.len(),
            Part::Password(_) | Part::NoPassword(_) => 1,
        }
    }
}

impl Admin {
    /// Takes each change with its principal's name, without `User:`. To remove what is not there
    /// is no error.
    pub async fn change_access(
        &self,
        changes: &[(String, AccessChange)],
    ) -> Vec<Result<(), KafkaError>> {
        // Salting passwords takes a while, so it is done before the turn to write is taken.
        let owned = changes.to_vec();
        let writes = tokio::task::spawn_blocking(move || owned.iter().map(Write::of).collect());
        let writes: Vec<_> = match writes.await {
            Ok(Ok(writes)) => writes,
            Ok(Err::<_, ErrorStack>(_)) | Err(_) => {
                let failure = Failure::new(code::UNKNOWN_SERVER_ERROR, "Cannot salt a password.");
                return vec![Err(failure.into()); changes.len()];
            }
        };
        let send = |writes: Vec<Write>| {
            self.mutations.in_turn(move |_, wire, controller| {
                let sent = wire.with(&controller.address, |session| send(session, writes));
                sent.map_err(explained)
            })
        };
        self.batch("alter_users", &writes, send).await
    }
}

impl Write {
    fn of((name, change): &(String, AccessChange)) -> Result<Self, ErrorStack> {
        let (user, principal) = (text(name), text(&format!("{USER}{name}")));
        let all_of_its = DeleteAclsFilter::default()
            .with_principal_filter(Some(principal.clone()))
            .with_resource_type_filter(ANY)
            .with_resource_name_filter(None)
            .with_pattern_type_filter(ANY)
            .with_host_filter(None)
            .with_operation(ANY);
        let part = match change {
            AccessChange::AddAcls(acls) => {
                Part::Creations(acls.iter().map(|acl| creation(&principal, acl)).collect())
            }
            AccessChange::RemoveAcls(acls) => {
                Part::Filters(acls.iter().map(|acl| filter(&principal, acl)).collect())
            }
            AccessChange::RemoveEvery(permission) => {
                Part::Filters(vec![all_of_its.with_permission_type(permission.code())])
            }
            AccessChange::SetQuotas(quotas) => Part::Quotas(quota_entry(user, quotas)),
            AccessChange::SetPassword {
                password,
                iterations,
            } => Part::Password(upsertion(user, password, *iterations)?),
            AccessChange::RemovePassword => Part::NoPassword(deletion(user, SCRAM_SHA_512)),
        };
        let principal = name.clone();
        Ok(Self { principal, part })
    }
}

fn text(text: &str) -> StrBytes {
    text.to_owned().into()
}

fn creation(principal: &StrBytes, acl: &Acl) -> AclCreation {
    AclCreation::default()
        .with_principal(principal.clone())
        .with_permission_type(acl.permission.code())
        .with_resource_type(acl.resource.code())
        .with_resource_name(text(&acl.pattern.name))
        .with_resource_pattern_type(acl.pattern.kind.code())
        .with_operation(acl.operation.code())
        .with_host(text(&acl.host))
}

fn filter(principal: &StrBytes, acl: &Acl) -> DeleteAclsFilter {
    DeleteAclsFilter::default()
        .with_principal_filter(Some(principal.clone()))
        .with_permission_type(acl.permission.code())
        .with_resource_type_filter(acl.resource.code())
        .with_resource_name_filter(Some(text(&acl.pattern.name)))
        .with_pattern_type_filter(acl.pattern.kind.code())
        .with_operation(acl.operation.code())
        .with_host_filter(Some(text(&acl.host)))
}

fn quota_entry(user: StrBytes, quotas: &BTreeMap<QuotaKey, Option<f64>>) -> EntryData {
    let entity = EntityData::default()
        .with_entity_type(USER_ENTITY.into())
        .with_entity_name(Some(user));
    let operation = |(key, value): (&QuotaKey, &Option<f64>)| {
        OpData::default()
            .with_key(key.in_kafka().into())
            .with_value(value.unwrap_or_default())
            .with_remove(value.is_none())
    };
    EntryData::default()
        .with_entity(vec![entity])
        .with_ops(quotas.iter().map(operation).collect())
}

fn deletion(user: StrBytes, mechanism: i8) -> ScramCredentialDeletion {
    let deletion = ScramCredentialDeletion::default();
    deletion.with_name(user).with_mechanism(mechanism)
}

fn upsertion(
    user: StrBytes,
    password: &Password,
    iterations: i32,
) -> Result<ScramCredentialUpsertion, ErrorStack> {
    let (digest, mut salt, mut salted) = (MessageDigest::sha512(), [0; 32], [0; 64]);
    openssl::rand::rand_bytes(&mut salt)?;
    let (password, rounds) = (password.0.as_bytes(), iterations as usize);
    openssl::pkcs5::pbkdf2_hmac(password, &salt, rounds, digest, &mut salted)?;
    Ok(ScramCredentialUpsertion::default()
        .with_name(user)
        .with_mechanism(SCRAM_SHA_512)
        .with_iterations(iterations)
        .with_salt(Bytes::copy_from_slice(&salt))
        .with_salted_password(Bytes::copy_from_slice(&salted)))
}

/// By principal. Its first error stands for all its parts.
#[derive(Default)]
struct Outcomes(BTreeMap<String, Result<(), Failure>>);

impl Outcomes {
    fn note(&mut self, principal: &str, code: i16, message: &Option<StrBytes>) {
        let noted = self.0.entry(principal.to_owned()).or_insert(Ok(()));
        if noted.is_ok() {
            *noted = outcome(code, message.as_ref()).map_err(explained);
        }
    }
}

fn send(
    session: &mut Session,
    writes: Vec<Write>,
) -> Result<BTreeMap<String, Result<(), Failure>>, Trouble> {
    let (mut create, mut creators) = (CreateAclsRequest::default(), Vec::new());
    let (mut delete, mut deleters) = (DeleteAclsRequest::default(), Vec::new());
    let mut quotas = AlterClientQuotasRequest::default();
    let mut passwords = AlterUserScramCredentialsRequest::default();
    for Write { principal, part } in writes {
        match part {
            Part::Creations(creations) => {
                creators.extend(std::iter::repeat_n(principal, creations.len()));
                create.creations.extend(creations);
            }
            Part::Filters(filters) => {
                deleters.extend(std::iter::repeat_n(principal, filters.len()));
                delete.filters.extend(filters);
            }
            Part::Quotas(entry) => quotas.entries.push(entry),
            Part::Password(upsertion) => passwords.upsertions.push(upsertion),
            Part::NoPassword(deletion) => passwords.deletions.push(deletion),
        }
    }

    let mut outcomes = Outcomes::default();
    if !creators.is_empty() {
        for (principal, result) in creators.iter().zip(session.call(&create)?.results) {
            outcomes.note(principal, result.error_code, &result.error_message);
        }
    }
    if !deleters.is_empty() {
        for (principal, result) in deleters.iter().zip(session.call(&delete)?.filter_results) {
            outcomes.note(principal, result.error_code, &result.error_message);
            for matched in result.matching_acls {
                outcomes.note(principal, matched.error_code, &matched.error_message);
            }
        }
    }
    if !quotas.entries.is_empty() {
        for entry in session.call(&quotas)?.entries {
            for user in entry.entity.iter().flat_map(|entity| &entity.entity_name) {
                outcomes.note(user, entry.error_code, &entry.error_message);
            }
        }
    }
    if !(passwords.upsertions.is_empty() && passwords.deletions.is_empty()) {
        // A password of the other mechanism would outlive ours. A request may name a user once.
        let set = passwords.upsertions.iter().map(|set| &set.name);
        let users = set.chain(passwords.deletions.iter().map(|gone| &gone.name));
        let others = users.map(|user| deletion(user.clone(), SCRAM_SHA_256));
        let others = AlterUserScramCredentialsRequest::default().with_deletions(others.collect());
        let (others, ours) = (session.call(&others)?, session.call(&passwords)?);
        for result in others.results.into_iter().chain(ours.results) {
            let was_absent = i32::from(result.error_code) == code::RESOURCE_NOT_FOUND;
            let code = if was_absent { 0 } else { result.error_code };
            outcomes.note(&result.user, code, &result.error_message);
        }
    }
    Ok(outcomes.0)
}
