//! What a file may hold. Past a limit it is refused at once, with a message that names the limit.

/// The size of one file. A dump of 10,000 KafkaTopics with their `managedFields` is about 20 MiB.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// Levels of nesting, through aliases too. Strimzi's CRDs, which are deep, reach about 30.
pub const MAX_DEPTH: usize = 100;

/// How much aliases may add to a file, where a value counts as its text plus [`NODE_WEIGHT`].
/// Each document may also grow to [`ALIAS_GROWTH`] times its own size without drawing on this.
pub(crate) const MAX_ALIAS_BYTES: usize = 16 << 20;

pub(crate) const ALIAS_GROWTH: usize = 10;

/// Roughly the memory that one value takes besides its text.
pub const NODE_WEIGHT: usize = 32;
