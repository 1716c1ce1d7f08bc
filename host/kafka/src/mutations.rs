//! Keeps a write from lying in wait on a throttled connection.
//!
//! A broker enforces the controller mutation quota by not reading from the connection for a while,
//! which can be minutes. What was sent meanwhile is carried out afterwards, even if the sender has
//! timed out or died. That could delete a topic that has since been released,
//! bring back a deleted one, or undo a later config. A write is therefore sent only to a broker
//! that has just answered, and with no other under way that could get the connection throttled.

use std::sync::Arc;

use rdkafka::client::Client;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::connection::Connection;
use crate::errors::Failure;
use crate::ffi::{self, Answers};
use crate::routing::Controller;
use crate::wire::Wire;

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
        self.in_turn(move |client, _, controller| request(client, controller.id, &items))
            .await
    }

    pub async fn in_turn<T: Send + 'static>(
        &self,
        request: impl FnOnce(&Client, &Wire, &Controller) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let turn = timeout(ffi::TIMEOUT, Arc::clone(&self.turn).lock_owned()).await;
        let turn = turn.map_err(|_| Failure::no_answer())?;
        let controller = self.connection.controller().await?;
        let wire = Arc::clone(&self.connection.wire);
        let send = move |client: &Client| {
            let _turn = turn;
            request(client, &wire, &controller)
        };
        self.connection.request(send).await
    }
}
