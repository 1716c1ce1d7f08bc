//! Keeps a deletion from lying in wait on a throttled connection.
//!
//! A broker enforces the controller mutation quota by not reading from the connection for a while,
//! which can be minutes. What was sent meanwhile is carried out afterwards, even if the sender has
//! timed out or died. librdkafka deletes by name, so that would hit a topic which has since been
//! released, or deleted and made anew. A deletion is therefore sent only to a broker that has just
//! answered, and with no other mutation under way that could get the connection throttled.

use std::sync::Arc;

use rdkafka::client::Client;
use tokio::sync::RwLock;

use crate::connection::Connection;
use crate::errors::Failure;
use crate::ffi::{self, Answers};

/// The requests that count against the quota.
#[derive(Clone)]
pub struct Mutations {
    connection: Arc<Connection>,
    /// A request's thread holds it, because the request goes on when its caller stops waiting.
    turn: Arc<RwLock<()>>,
}

impl Mutations {
    pub fn new(connection: &Arc<Connection>) -> Self {
        Self {
            connection: Arc::clone(connection),
            turn: Arc::default(),
        }
    }

    /// Sends a request that adds topics or partitions. Those may overlap.
    pub async fn add<I: Send + 'static>(
        &self,
        items: Vec<I>,
        request: fn(&Client, &[I]) -> Answers<()>,
    ) -> Answers<()> {
        let turn = in_time(Arc::clone(&self.turn).read_owned()).await?;
        let send = move |client: &Client| {
            let _turn = turn;
            request(client, &items)
        };
        self.connection.request(send).await
    }

    pub async fn delete(&self, names: Vec<String>) -> Answers<()> {
        let turn = in_time(Arc::clone(&self.turn).write_owned()).await?;
        let broker = self.connection.request(listening_controller).await?;
        let send = move |client: &Client| {
            let _turn = turn;
            ffi::delete_topics(client, broker, &names)
        };
        self.connection.request(send).await
    }
}

/// The broker that takes changes, once it has answered on our connection to it.
fn listening_controller(client: &Client) -> Result<i32, Failure> {
    let cluster = ffi::describe_cluster(client, None)?;
    let controller = cluster.controller.ok_or_else(Failure::no_answer)?;
    if cluster.brokers != [controller] {
        ffi::describe_cluster(client, Some(controller))?;
    }
    Ok(controller)
}

async fn in_time<T>(turn: impl Future<Output = T>) -> Result<T, Failure> {
    let turn = tokio::time::timeout(ffi::TIMEOUT, turn).await;
    turn.map_err(|_| Failure::no_answer())
}
