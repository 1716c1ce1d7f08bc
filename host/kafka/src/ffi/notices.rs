//! What librdkafka reports of its own accord.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::values::{Owned, event_error, text};
use crate::errors::Failure;

pub enum Notice {
    Log {
        level: i32,
        facility: String,
        text: String,
    },
    Error(Failure),
}

/// Waits for the next log line or connection error. They pile up unless somebody does.
pub fn next_notice(client: &Client, wait: Duration) -> Option<Notice> {
    // SAFETY: the event is dropped before its queue, and that before the borrowed client.
    unsafe {
        let queue = sys::rd_kafka_queue_get_main(client.native_ptr());
        let queue = Owned::new(queue, sys::rd_kafka_queue_destroy).ok()?;
        let event = sys::rd_kafka_queue_poll(queue.get(), wait.as_millis() as c_int);
        let event = Owned::new(event, sys::rd_kafka_event_destroy).ok()?;
        let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
        if sys::rd_kafka_event_log(event.get(), &mut facility, &mut line, &mut level) == 0 {
            return Some(Notice::Log {
                level,
                facility: text(facility),
                text: text(line),
            });
        }
        event_error(&event).err().map(Notice::Error)
    }
}
