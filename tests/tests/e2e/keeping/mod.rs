//! Nothing loses data by accident. Each topic here holds a record, which must still be there.

mod absence;
mod crashes;
mod names;
mod owners;
mod policies;
