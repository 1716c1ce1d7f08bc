//! Users in Kafka: their ACLs, client quotas and SCRAM passwords.

mod codes;
mod listing;
mod writing;

use crate::errors::{Failure, code};
use crate::wire::Trouble;

const USER: &str = "User:";
/// The type of a quota's entity.
const USER_ENTITY: &str = "user";
const SCRAM_SHA_256: i8 = 1;
const SCRAM_SHA_512: i8 = 2;

fn failure(trouble: Trouble) -> Failure {
    match trouble {
        Trouble::Unable(cause) => Failure::new(code::LOCAL_UNSUPPORTED_FEATURE, cause),
        Trouble::Failed(failure) => explained(failure),
    }
}

/// Kafka's own words name neither the consequence nor the cure.
fn explained(failure: Failure) -> Failure {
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
