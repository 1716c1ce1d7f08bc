//! Objects, arrays, strings and errors, as they cross between C and Rust.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;

use rdkafka::bindings as sys;

use crate::errors::{Failure, code};

// The bindings give these a Rust enum as their result, but a broker can send any number.
unsafe extern "C" {
    fn rd_kafka_event_error(event: *mut sys::rd_kafka_event_t) -> c_int;
    fn rd_kafka_error_code(error: *const sys::rd_kafka_error_t) -> c_int;
}

/// A librdkafka object, destroyed on drop.
pub struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

pub type Event = Owned<sys::rd_kafka_event_t>;

impl<T> Owned<T> {
    /// `pointer` must be null, or an object that nothing else frees and that `destroy` is for.
    pub unsafe fn new(
        pointer: *mut T,
        destroy: unsafe extern "C" fn(*mut T),
    ) -> Result<Self, Failure> {
        let pointer = NonNull::new(pointer).ok_or_else(refused)?;
        Ok(Self { pointer, destroy })
    }

    pub fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised by the caller of `new`.
        unsafe { (self.destroy)(self.get()) }
    }
}

pub type Accessor<Parent, Item> =
    unsafe extern "C" fn(*const Parent, *mut usize) -> *mut *const Item;

pub fn event_error(event: &Event) -> Result<(), Failure> {
    // SAFETY: both accessors take an event of any type.
    unsafe {
        match rd_kafka_event_error(event.get()) {
            0 => Ok(()),
            code => check(code, sys::rd_kafka_event_error_string(event.get())),
        }
    }
}

/// The elements of an array in a result. There are gaps where a broker left a name unanswered.
pub unsafe fn items<Parent, Item>(
    parent: *const Parent,
    accessor: Accessor<Parent, Item>,
) -> impl Iterator<Item = *const Item> {
    let mut count = 0;
    // SAFETY: the caller keeps `parent` alive, and the accessor returns `count` pointers.
    let elements = unsafe {
        let first = accessor(parent, &mut count);
        if first.is_null() {
            Vec::new()
        } else {
            std::slice::from_raw_parts(first, count).to_vec()
        }
    };
    elements.into_iter().filter(|element| !element.is_null())
}

/// `error` is null, or belongs to an event that is alive.
pub unsafe fn check_error(error: *const sys::rd_kafka_error_t) -> Result<(), Failure> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: promised by the caller.
    unsafe {
        check(
            rd_kafka_error_code(error),
            sys::rd_kafka_error_string(error),
        )
    }
}

/// For the result of a setter that returns an error code.
pub fn accepted(code: sys::rd_kafka_resp_err_t) -> Result<(), Failure> {
    (code as i32 == 0).then_some(()).ok_or_else(refused)
}

/// For the result of a setter that returns null, or an error that is ours to free.
pub unsafe fn accepted_unless(error: *mut sys::rd_kafka_error_t) -> Result<(), Failure> {
    // SAFETY: promised by the caller.
    match unsafe { Owned::new(error, sys::rd_kafka_error_destroy) } {
        Ok(_error) => Err(refused()),
        Err(_null) => Ok(()),
    }
}

pub unsafe fn check(code: c_int, message: *const c_char) -> Result<(), Failure> {
    match code {
        0 => Ok(()),
        // SAFETY: the caller passes a C string or null.
        _ => Err(Failure::new(code, unsafe { text(message) })),
    }
}

pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller passes a C string or null.
    unsafe { CStr::from_ptr(pointer) }
        .to_string_lossy()
        .into_owned()
}

pub fn c_string(text: &str) -> Result<CString, Failure> {
    CString::new(text).map_err(|_| refused())
}

fn refused() -> Failure {
    Failure::new(
        code::LOCAL_INVALID_ARGUMENT,
        "The Kafka client cannot send this request.",
    )
}
