//! Keeps a write from lying in wait on a throttled connection.
//!
//! A broker enforces the controller mutation quota by not reading from the connection for a while,
//! which can be minutes. What was sent meanwhile is carried out afterwards, even if the sender has
//! timed out or died. Writes go by name, so that could delete a topic that has since been released,
//! bring back a deleted one, or undo a later config. A write is therefore sent only to a broker
//! that has just answered, and with no other under way that could get the connection throttled.

use std::sync::Arc;

use rdkafka::client::Client;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::connection::Connection;
use crate::errors::Failure;
use crate::ffi::{self, Answers};

/// The requests that change topics.
#[derive(Clone)]
pub struct Mutations {
    connection: Arc<Connection>,
    /// A request's thread holds it, because the request goes on when its caller stops waiting.
    turn: Arc<Mutex<()>>,
}

impl Mutations {
    pub fn new(connection: &Arc<Connection>) -> Self {
        Self {
            connection: Arc::clone(connection),
            turn: Arc::default(),
        }
    }

    /// `request` takes the broker to send it to.
    pub async fn send<I: Send + 'static, T: Send + 'static>(
        &self,
        items: Vec<I>,
        request: fn(&Client, i32, &[I]) -> Answers<T>,
    ) -> Answers<T> {
        let turn = timeout(ffi::TIMEOUT, Arc::clone(&self.turn).lock_owned()).await;
        let turn = turn.map_err(|_| Failure::no_answer())?;
        let broker = self.connection.request(listening_controller).await?;
        let send = move |client: &Client| {
            let _turn = turn;
            request(client, broker, &items)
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
