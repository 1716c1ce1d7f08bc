//! Nothing loses data by accident. Each topic here holds a record, which must still be there.

mod absence;
mod adopting;
mod confirming;
mod crashes;
mod heirs;
mod held;
mod lagging;
mod names;
mod owners;
mod policies;
mod protection;
mod queued;
mod replaced;
mod stale_discovery;
