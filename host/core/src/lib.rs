//! Everything that topickeeper decides, and nothing that it does.
//!
//! This crate performs no I/O and reads no clock, so it also builds for the browser.

pub mod kafka;
pub mod module;
pub mod source;
