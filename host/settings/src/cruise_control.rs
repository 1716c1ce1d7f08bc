//! How to reach Cruise Control.

use std::path::PathBuf;
use std::time::Duration;

group! {
    pub struct CruiseControlSettings under "Cruise Control" {
        /// Change replication factors through Cruise Control
        cruise_control: bool { strimzi: "STRIMZI_CRUISE_CONTROL_ENABLED" },

        /// The host of its REST API
        cruise_control_host: String {
            value: "HOST",
            default: "localhost",
            strimzi: "STRIMZI_CRUISE_CONTROL_HOSTNAME",
        },

        /// The port of its REST API
        cruise_control_port: u16 { value: "PORT", default: "9090", strimzi: "STRIMZI_CRUISE_CONTROL_PORT" },

        /// Have it check that replicas are spread over racks
        cruise_control_racks: bool {
            strimzi: "STRIMZI_CRUISE_CONTROL_RACK_ENABLED",
            // This is the one that Strimzi's Cluster Operator sets.
            alias: "STRIMZI_CRUISE_CONTROL_RACK_AWARE",
        },

        /// Use HTTPS
        cruise_control_tls: bool { strimzi: "STRIMZI_CRUISE_CONTROL_SSL_ENABLED" },

        /// A PEM file of the certificates to trust for HTTPS
        cruise_control_ca: PathBuf {
            value: "FILE",
            default: "/etc/cluster-ca-certs/ca.crt",
            strimzi: "STRIMZI_CRUISE_CONTROL_CRT_FILE_PATH",
        },

        /// Log in with HTTP Basic authentication
        cruise_control_auth: bool { strimzi: "STRIMZI_CRUISE_CONTROL_AUTH_ENABLED" },

        /// The file that holds the user's name
        cruise_control_user_file: PathBuf {
            value: "FILE",
            default: "/etc/eto-cc-api/topic-operator.apiAdminName",
            strimzi: "STRIMZI_CRUISE_CONTROL_API_USER_PATH",
        },

        /// The file that holds the password
        cruise_control_password_file: PathBuf {
            value: "FILE",
            default: "/etc/eto-cc-api/topic-operator.apiAdminPassword",
            strimzi: "STRIMZI_CRUISE_CONTROL_API_PASS_PATH",
        },

        /// How long to wait for its answer
        cruise_control_timeout: Duration { value: "DURATION", default: "60s" },
    }
}
