//! From Kafka's error codes to errors that say whether a retry can help.

use topickeeper_core::kafka::{KafkaError, KafkaErrorKind};

/// Kafka echoes a bad value in its message, and a status should not carry all of a long one.
const MAX_MESSAGE_CHARS: usize = 1000;

/// Kafka's own codes, and below -100 those of librdkafka.
pub mod code {
    /// Our own.
    pub const NO_TOKEN: i32 = -1000;
    pub const LOCAL_INVALID_ARGUMENT: i32 = -186;
    pub const LOCAL_TIMED_OUT: i32 = -185;
    pub const LOCAL_SSL: i32 = -181;
    pub const LOCAL_AUTHENTICATION: i32 = -169;
    pub const LOCAL_UNSUPPORTED_FEATURE: i32 = -165;
    pub const UNKNOWN_SERVER_ERROR: i32 = -1;
    pub const UNKNOWN_TOPIC: i32 = 3;
    pub const NETWORK: i32 = 13;
    pub const INVALID_TOPIC: i32 = 17;
    pub const TOPIC_AUTHORIZATION: i32 = 29;
    pub const GROUP_AUTHORIZATION: i32 = 30;
    pub const CLUSTER_AUTHORIZATION: i32 = 31;
    pub const GROUP_NOT_FOUND: i32 = 69;
    pub const INVALID_PARTITIONS: i32 = 37;
    pub const INVALID_REPLICATION_FACTOR: i32 = 38;
    pub const INVALID_CONFIG: i32 = 40;
    pub const INVALID_REQUEST: i32 = 42;
    pub const POLICY_VIOLATION: i32 = 44;
    pub const SECURITY_DISABLED: i32 = 54;
    pub const RESOURCE_NOT_FOUND: i32 = 91;
    pub const UNKNOWN_TOPIC_ID: i32 = 100;
    pub const INCONSISTENT_TOPIC_ID: i32 = 103;
}

/// An error as librdkafka reports it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub code: i32,
    text: String,
}

impl Failure {
    pub fn new(code: i32, text: impl Into<String>) -> Self {
        Self {
            code,
            text: text.into(),
        }
    }

    pub fn no_answer() -> Self {
        Self::new(code::LOCAL_TIMED_OUT, "")
    }

    pub fn no_token() -> Self {
        Self::new(
            code::NO_TOKEN,
            "There is no token to log in with. The operator's log says why.",
        )
    }

    /// Whether this may be the fault of another topic in the same request. When the controller
    /// gives up on a request, it repeats one of these errors for every topic in it.
    pub fn may_be_a_neighbours(&self) -> bool {
        use code::*;
        matches!(
            self.code,
            POLICY_VIOLATION
                | UNKNOWN_SERVER_ERROR
                | INVALID_REQUEST
                | LOCAL_INVALID_ARGUMENT
                | 10
                | 18
        )
    }

    pub fn is_unavailable(&self) -> bool {
        self.classify().0 == KafkaErrorKind::Unavailable
    }

    fn classify(&self) -> (KafkaErrorKind, &'static str) {
        use KafkaErrorKind::*;
        match self.code {
            code::LOCAL_INVALID_ARGUMENT | code::INVALID_REQUEST => (Invalid, "InvalidRequest"),
            code::LOCAL_UNSUPPORTED_FEATURE | 35 => (Environment, "UnsupportedVersion"),
            code::LOCAL_SSL => (Unavailable, "SslAuthentication"),
            code::LOCAL_AUTHENTICATION | code::NO_TOKEN => (Unavailable, "SaslAuthentication"),
            ..=-100 | 7 => (Unavailable, "Timeout"),
            code::UNKNOWN_TOPIC => (UnknownTopic, "UnknownTopicOrPartition"),
            5 => (Unavailable, "LeaderNotAvailable"),
            8 => (Environment, "BrokerNotAvailable"),
            10 => (Invalid, "RecordTooLarge"),
            code::NETWORK => (Unavailable, "Network"),
            code::INVALID_TOPIC => (Invalid, "InvalidTopic"),
            18 => (Invalid, "RecordBatchTooLarge"),
            code::TOPIC_AUTHORIZATION => (Environment, "TopicAuthorization"),
            code::CLUSTER_AUTHORIZATION => (Environment, "ClusterAuthorization"),
            36 => (AlreadyExists, "TopicExists"),
            code::INVALID_PARTITIONS => (Invalid, "InvalidPartitions"),
            // It passes when more brokers join.
            code::INVALID_REPLICATION_FACTOR => (Environment, "InvalidReplicationFactor"),
            39 => (Invalid, "InvalidReplicaAssignment"),
            code::INVALID_CONFIG => (Invalid, "InvalidConfiguration"),
            41 => (Unavailable, "NotController"),
            code::POLICY_VIOLATION => (Invalid, "PolicyViolation"),
            code::SECURITY_DISABLED => (Environment, "SecurityDisabled"),
            58 => (Environment, "SaslAuthentication"),
            60 => (Environment, "ReassignmentInProgress"),
            73 => (Environment, "TopicDeletionDisabled"),
            89 => (Environment, "ThrottlingQuotaExceeded"),
            code::UNKNOWN_TOPIC_ID => (UnknownTopic, "UnknownTopicId"),
            code::INCONSISTENT_TOPIC_ID => (Environment, "InconsistentTopicId"),
            _ => (Environment, "UnknownServer"),
        }
    }
}

impl From<Failure> for KafkaError {
    fn from(failure: Failure) -> Self {
        let (kind, class) = failure.classify();
        // The client's own texts hold addresses and durations, which differ from call to call.
        let text = match failure.code {
            code::LOCAL_SSL => "The TLS handshake with Kafka failed. The operator's log says why.",
            code::LOCAL_AUTHENTICATION => "Kafka refused the login. The operator's log says why.",
            _ if class == "Timeout" => "Kafka did not answer in time.",
            _ => failure.text.trim_start_matches("Broker: "),
        };
        let mut message = format!("org.apache.kafka.common.errors.{class}Exception: {text}");
        if let Some((end, _)) = message.char_indices().nth(MAX_MESSAGE_CHARS) {
            message.replace_range(end.., "...");
        }
        Self { kind, message }
    }
}

#[cfg(test)]
mod tests {
    use rdkafka::types::RDKafkaRespErr::*;

    use super::*;

    fn error(code: i32, text: &str) -> KafkaError {
        Failure::new(code, text).into()
    }

    #[test]
    fn codes_have_the_kind_and_class_that_java_gives_them() {
        use KafkaErrorKind::*;
        for (code, kind, class) in [
            (RD_KAFKA_RESP_ERR__TRANSPORT, Unavailable, "Timeout"),
            (RD_KAFKA_RESP_ERR__SSL, Unavailable, "SslAuthentication"),
            (
                RD_KAFKA_RESP_ERR__AUTHENTICATION,
                Unavailable,
                "SaslAuthentication",
            ),
            (RD_KAFKA_RESP_ERR__INVALID_ARG, Invalid, "InvalidRequest"),
            (
                RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE,
                Environment,
                "UnsupportedVersion",
            ),
            (
                RD_KAFKA_RESP_ERR_NOT_CONTROLLER,
                Unavailable,
                "NotController",
            ),
            (
                RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS,
                AlreadyExists,
                "TopicExists",
            ),
            (
                RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_ID,
                UnknownTopic,
                "UnknownTopicId",
            ),
            (
                RD_KAFKA_RESP_ERR_INVALID_CONFIG,
                Invalid,
                "InvalidConfiguration",
            ),
            (
                RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR,
                Environment,
                "InvalidReplicationFactor",
            ),
            (
                RD_KAFKA_RESP_ERR_TOPIC_DELETION_DISABLED,
                Environment,
                "TopicDeletionDisabled",
            ),
            (
                RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                Environment,
                "TopicAuthorization",
            ),
        ] {
            let error = error(code as i32, "text");
            assert_eq!(error.kind, kind, "{code:?}");
            let prefix = format!("org.apache.kafka.common.errors.{class}Exception: ");
            assert!(error.message.starts_with(&prefix), "{error}");
        }
    }

    #[test]
    fn every_way_of_getting_no_answer_reads_the_same() {
        let timed_out = error(RD_KAFKA_RESP_ERR__TIMED_OUT as i32, "after 10003 ms");
        assert_eq!(
            timed_out,
            error(RD_KAFKA_RESP_ERR__TRANSPORT as i32, "b:9092")
        );
        assert_eq!(
            timed_out,
            error(RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT as i32, "")
        );
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let message = error(code::INVALID_CONFIG, &"é".repeat(5000)).message;
        assert_eq!(message.chars().count(), MAX_MESSAGE_CHARS + 3);
    }
}
