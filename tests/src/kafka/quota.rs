//! The controller mutation quota. librdkafka cannot set it, and Kafka's own tool costs a JVM.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::server::Kafka;
use crate::wait::{DEADLINE, wait_for};

const ALTER_CLIENT_QUOTAS: i16 = 49;

impl Kafka {
    /// Sets how many partitions a second one client id may create or delete. `None` lifts the limit.
    #[track_caller]
    pub fn set_mutation_quota(&self, client_id: &str, rate: Option<u32>) {
        let string = |text: &str| [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat();
        let (version, correlation_id, one_item) = ([0; 2], [0; 4], 1_i32.to_be_bytes());
        let (remove, validate_only) = ([rate.is_none().into()], [0]);
        let request = [
            &ALTER_CLIENT_QUOTAS.to_be_bytes()[..],
            &version,
            &correlation_id,
            &string("tests"),
            &one_item,
            &one_item,
            &string("client-id"),
            &string(client_id),
            &one_item,
            &string("controller_mutation_rate"),
            &f64::from(rate.unwrap_or(0)).to_be_bytes(),
            &remove,
            &validate_only,
        ]
        .concat();
        wait_for("Kafka to take the quota", || {
            match self.error_code(&request) {
                Ok(0) => Ok(()),
                other => Err(format!("{other:?}")),
            }
        });
    }

    fn error_code(&self, request: &[u8]) -> std::io::Result<i16> {
        let mut broker = TcpStream::connect(self.cluster.brokers[0].ports["PLAINTEXT"].address())?;
        broker.set_read_timeout(Some(DEADLINE))?;
        broker.write_all(&[&(request.len() as i32).to_be_bytes(), request].concat())?;
        // It follows the length, the correlation id, the time to wait and the number of items.
        let mut start = [0; 18];
        broker.read_exact(&mut start)?;
        Ok(i16::from_be_bytes([start[16], start[17]]))
    }
}
