//! Where the token comes from, for the logins to Kafka that take one.

use std::path::PathBuf;

use crate::value::Masked;

/// The values of `--sasl-mechanism` that take a token.
pub const OAUTHBEARER: &str = "oauthbearer";
pub const AWS_MSK_IAM: &str = "aws-msk-iam";

group! {
    pub struct OAuthSettings under "Kafka with OAuth" {
        /// A file that holds the token, such as a ServiceAccount's. It is read again as it changes
        oauth_token_file: Option<PathBuf> { value: "FILE" },

        /// The token itself, for a command that ends before it expires
        oauth_token: Option<Masked> { value: "TOKEN" },

        /// The issuer's URL that gives tokens for client credentials
        oauth_token_endpoint: Option<String> { value: "URL", check: endpoint },

        /// The client that asks the issuer
        oauth_client_id: Option<String> { value: "ID" },

        /// That client's secret
        oauth_client_secret: Option<Masked> { value: "SECRET" },

        /// A file with a JWT that the issuer takes in place of a secret
        oauth_assertion_file: Option<PathBuf> { value: "FILE" },

        /// The scopes to ask for, separated by spaces
        oauth_scope: Option<String> { value: "SCOPES" },

        /// The audience to ask for
        oauth_audience: Option<String> { value: "AUDIENCE" },

        /// A PEM, PKCS#12 or JKS file of certificates to trust for the issuer. By default, the system's roots
        oauth_ca: Option<PathBuf> { value: "FILE" },

        /// That file's password
        oauth_ca_password: Option<Masked> { value: "PASSWORD" },

        /// SASL extensions for the broker, as `name=value`, separated by commas
        oauth_extensions: Option<String> { value: "LIST" },
    }
}

group! {
    pub struct AwsSettings under "Kafka with Amazon MSK IAM" {
        /// The cluster's region. By default the one in the brokers' names, else `AWS_REGION`
        aws_region: Option<String> { value: "REGION" },

        /// A profile in AWS's credentials file, whose keys come before all others
        aws_profile: Option<String> { value: "NAME" },

        /// A role to assume with the credentials that are found, such as one in the cluster's account
        aws_assume_role: Option<String> { value: "ARN" },

        /// The name of the session in that role. By default, `topickeeper`
        aws_session_name: Option<String> { value: "NAME" },

        /// The external id that the role asks for
        aws_external_id: Option<String> { value: "ID" },
    }
}

fn endpoint(url: &str) -> Result<String, String> {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    match rest.and_then(|rest| rest.split(['/', '?']).next()) {
        Some(host) if !host.is_empty() && !host.contains('@') => Ok(url.to_owned()),
        _ => Err("it takes an https:// or http:// URL, with no user or password in it".into()),
    }
}
