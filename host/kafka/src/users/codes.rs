//! The numbers by which the protocol knows the parts of an ACL.

use topickeeper_core::kafka::acl::{Operation, PatternType, Permission, ResourceType};

/// In a filter, for any part.
pub(super) const ANY: i8 = 1;

const RESOURCES: [(i8, ResourceType); 4] = [
    (2, ResourceType::Topic),
    (3, ResourceType::Group),
    (4, ResourceType::Cluster),
    (5, ResourceType::TransactionalId),
];

const OPERATIONS: [(i8, Operation); 11] = [
    (2, Operation::All),
    (3, Operation::Read),
    (4, Operation::Write),
    (5, Operation::Create),
    (6, Operation::Delete),
    (7, Operation::Alter),
    (8, Operation::Describe),
    (9, Operation::ClusterAction),
    (10, Operation::DescribeConfigs),
    (11, Operation::AlterConfigs),
    (12, Operation::IdempotentWrite),
];

pub(super) trait Coded: Copy {
    fn from_code(code: i8) -> Self;

    fn code(self) -> i8;
}

macro_rules! coded {
    ($type:ty, $table:expr) => {
        impl Coded for $type {
            fn from_code(code: i8) -> Self {
                let known = $table.into_iter().find(|(known, _)| *known == code);
                known.map_or(Self::Other(code), |(_, value)| value)
            }

            fn code(self) -> i8 {
                let known = $table.into_iter().find(|(_, value)| *value == self);
                match self {
                    Self::Other(code) => code,
                    _ => known.map_or(0, |(code, _)| code),
                }
            }
        }
    };
}

coded!(ResourceType, RESOURCES);
coded!(Operation, OPERATIONS);

impl Coded for Permission {
    fn from_code(code: i8) -> Self {
        if code == 2 { Self::Deny } else { Self::Allow }
    }

    fn code(self) -> i8 {
        if self == Self::Deny { 2 } else { 3 }
    }
}

impl Coded for PatternType {
    fn from_code(code: i8) -> Self {
        if code == 4 {
            Self::Prefix
        } else {
            Self::Literal
        }
    }

    fn code(self) -> i8 {
        if self == Self::Prefix { 4 } else { 3 }
    }
}
