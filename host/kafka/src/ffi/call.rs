//! Sends one request and waits for its result.

use std::ffi::c_int;
use std::ptr::null_mut;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::TIMEOUT;
use super::values::{Event, Owned, accepted, accepted_unless, event_error};
use crate::errors::Failure;

const TIMEOUT_MS: c_int = TIMEOUT.as_millis() as c_int;

type Handle = *mut sys::rd_kafka_t;
type Options = *const sys::rd_kafka_AdminOptions_t;
type Queue = *mut sys::rd_kafka_queue_t;

/// How a request differs from the usual one.
#[derive(Clone, Copy)]
pub enum Manner {
    Usual,
    ValidateOnly,
    WithRights,
    /// To this broker, and not to the one that librdkafka would pick.
    Via(i32),
    ValidateVia(i32),
    WithRightsVia(i32),
}

/// Starts a request and waits for its result, which must be dropped before the client.
pub unsafe fn call(
    client: &Client,
    manner: Manner,
    start: impl FnOnce(Handle, Options, Queue),
) -> Result<Event, Failure> {
    let (handle, options) = (client.native_ptr(), options(client, manner)?);
    // SAFETY: see the comment on `ffi`. The queue is this call's own, so its one event is ours.
    unsafe {
        let queue = Owned::new(sys::rd_kafka_queue_new(handle), sys::rd_kafka_queue_destroy)?;
        start(handle, options.get(), queue.get());
        let event = sys::rd_kafka_queue_poll(queue.get(), 2 * TIMEOUT_MS);
        let event =
            Owned::new(event, sys::rd_kafka_event_destroy).map_err(|_| Failure::no_answer())?;
        event_error(&event)?;
        Ok(event)
    }
}

/// Like `call`, for a request whose argument is an array of objects.
pub unsafe fn call_with<T>(
    client: &Client,
    manner: Manner,
    objects: &[Owned<T>],
    request: unsafe extern "C" fn(Handle, *mut *mut T, usize, Options, Queue),
) -> Result<Event, Failure> {
    let mut pointers: Vec<_> = objects.iter().map(Owned::get).collect();
    let (first, count) = (pointers.as_mut_ptr(), pointers.len());
    // SAFETY: the objects outlive the call.
    unsafe {
        call(client, manner, |handle, options, queue| {
            request(handle, first, count, options, queue);
        })
    }
}

fn options(
    client: &Client,
    manner: Manner,
) -> Result<Owned<sys::rd_kafka_AdminOptions_t>, Failure> {
    let any = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
    // SAFETY: the options are ours alone. An error buffer of length 0 is never written to.
    unsafe {
        let options = sys::rd_kafka_AdminOptions_new(client.native_ptr(), any);
        let options = Owned::new(options, sys::rd_kafka_AdminOptions_destroy)?;
        let set = |setter: unsafe extern "C" fn(_, _, _, _) -> _, value: c_int| {
            accepted(setter(options.get(), value, null_mut(), 0))
        };
        set(sys::rd_kafka_AdminOptions_set_request_timeout, TIMEOUT_MS)?;
        // At zero, librdkafka would report a write that timed out as a success.
        set(sys::rd_kafka_AdminOptions_set_operation_timeout, TIMEOUT_MS)?;
        let with_rights = || {
            let options = options.get();
            accepted_unless(
                sys::rd_kafka_AdminOptions_set_include_authorized_operations(options, 1),
            )
        };
        match manner {
            Manner::Usual => {}
            Manner::ValidateOnly => set(sys::rd_kafka_AdminOptions_set_validate_only, 1)?,
            Manner::Via(broker) => set(sys::rd_kafka_AdminOptions_set_broker, broker)?,
            Manner::ValidateVia(broker) => {
                set(sys::rd_kafka_AdminOptions_set_validate_only, 1)?;
                set(sys::rd_kafka_AdminOptions_set_broker, broker)?;
            }
            Manner::WithRights => with_rights()?,
            Manner::WithRightsVia(broker) => {
                with_rights()?;
                set(sys::rd_kafka_AdminOptions_set_broker, broker)?;
            }
        }
        Ok(options)
    }
}
