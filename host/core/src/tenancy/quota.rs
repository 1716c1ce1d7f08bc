//! The limits that a policy's `quota` sets.

use std::fmt;

use super::{Bytes, Mode};
use crate::object::Key;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    Topics,
    Partitions,
    Bytes,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limit {
    pub dimension: Dimension,
    pub most: u64,
    pub policy: Key,
    pub mode: Mode,
}

impl Dimension {
    pub const ALL: [Self; 3] = [Self::Topics, Self::Partitions, Self::Bytes];
}

impl Limit {
    /// The name by which its findings go.
    pub(crate) fn rule(&self) -> String {
        format!("quota-{}", self.dimension)
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Topics => "topics",
            Self::Partitions => "partitions",
            Self::Bytes => "bytes",
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dimension {
            Dimension::Bytes => write!(f, "{} bytes", Bytes(self.most)),
            dimension => write!(f, "{} {dimension}", self.most),
        }
    }
}
