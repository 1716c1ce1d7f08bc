//! Moves Kubernetes objects between API versions, with converters that somebody else runs.
//!
//! The rules live in `topickeeper:convert` components, behind the [`Converter`] trait. This crate
//! holds them to their contract and carries out their answers: on data ([`Converters`]), on the
//! text of files ([`convert_files`]) and for an API server ([`serve`]). It performs no I/O, so it
//! also builds for the browser.

#![warn(unreachable_pub)]

mod allowance;
mod converter;
mod converters;
mod files;
mod round_trip;

pub use converter::{
    Conversion, Converter, Finding, HandledKind, Merge, Purpose, Request, Severity, Suggestion,
};
pub use converters::{ConvertError, Converted, Converters, Goal, split_api_version};
pub use files::{
    Change, ENDINGS, File, FileReport, ObjectReport, Offer, Overlays, Seen, Status, convert_files,
    mentions_in,
};
pub use round_trip::{KEPT_PREFIX, Served, TOO_LARGE, serve};
