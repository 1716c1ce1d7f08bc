//! Users in Kafka: their ACLs, client quotas and SCRAM passwords.

mod codes;
mod listing;
mod writing;

use crate::errors::{Failure, code};

const USER: &str = "User:";
/// The type of a quota's entity.
const USER_ENTITY: &str = "user";
const SCRAM_SHA_256: i8 = 1;
const SCRAM_SHA_512: i8 = 2;

/// Kafka's own words name neither the consequence nor the cure.
fn explained(failure: impl Into<Failure>) -> Failure {
    let failure = failure.into();
    let text = match failure.code {
        code::SECURITY_DISABLED => {
            "Kafka has no authorizer, so any credential would reach every topic. Users need one."
        }
        code::CLUSTER_AUTHORIZATION => {
            "For users, the operator needs Describe, Alter, DescribeConfigs and AlterConfigs on \
             the cluster."
        }
        _ => return failure,
    };
    Failure::new(failure.code, text)
}
