//! KafkaTenants, as people's commands read and remove them.

use serde_json::Value;
use topickeeper_core::effects::ApiError;
use topickeeper_core::object::{Kind, Resource};
use topickeeper_core::tenant::Tenant;

use crate::{Client, Collection, Request, RequestError};

const TENANTS: Collection = Collection {
    kind: Kind::Tenant,
    version: "v1",
};

/// Those of every operator. A cluster that lacks the CRD has none.
pub async fn list(client: &Client, namespace: Option<&str>) -> Result<Vec<Tenant>, RequestError> {
    let tenant = |object: &Value| Tenant::from_json(object).ok();
    match client.list_with(&TENANTS.path(namespace), tenant).await {
        Err(refusal) if refusal.code == Some(404) => Ok(Vec::new()),
        listed => listed,
    }
}

/// One that has gone already is no error.
pub async fn delete(client: &Client, tenant: &Tenant) -> Result<(), ApiError> {
    match Request::Delete
        .answer(client, TENANTS, &tenant.metadata)
        .await
    {
        Ok(_) | Err(ApiError::Changed) => Ok(()),
        Err(error) => Err(error),
    }
}
