//! What the built-in modules call their rules. A component cannot be asked for that.

/// By built-in, in the order of the manual.
pub const BUILTIN_RULES: [(&str, &[&str]); 5] = [
    ("name-template", &["name-template", "name-pattern"]),
    ("config-bounds", &["config-bounds", "config-values"]),
    (
        "durability",
        &["min-replicas", "min-insync-replicas", "spare-replicas"],
    ),
    ("required-labels", &["required-label", "label-value"]),
    (
        "standard",
        &[
            "topic-name-prefix",
            "allowed-configs",
            "max-partitions",
            "max-replicas",
        ],
    ),
];
