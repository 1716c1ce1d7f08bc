//! Why a request failed, in one line.

use std::error::Error;

pub const UNREACHABLE: &str = "cannot reach the API server; check KUBECONFIG and --context";

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct RequestError {
    /// Absent when the API server did not answer.
    pub code: Option<u16>,
    pub message: String,
}

impl RequestError {
    pub(crate) fn unanswered(message: impl ToString) -> Self {
        Self {
            code: None,
            message: message.to_string(),
        }
    }

    /// The HTTP status behind any error.
    pub fn code_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>()?.code
    }
}

impl From<kube::Error> for RequestError {
    fn from(error: kube::Error) -> Self {
        Self {
            code: status_code(&error),
            message: explain(&error),
        }
    }
}

/// The HTTP status with which the API server refused a request, if it answered at all.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// An error in one line. The `Display` of an API error also dumps the whole `Status`.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} ({})", status.message.trim(), status.code),
        kube::Error::Service(_) | kube::Error::HyperError(_) => {
            let chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
            let texts: Vec<_> = chain.skip(1).map(ToString::to_string).collect();
            // Most outer errors say only which layer gave up. One that repeats the innermost adds
            // to it, as with the reason for which a certificate is not trusted.
            let innermost = texts.last().map_or("", String::as_str);
            let cause = texts.iter().find(|text| text.contains(innermost));
            let cause = cause.map_or(innermost, String::as_str);
            let cause = match cause.contains("SSL") {
                true => format!(
                    "the TLS handshake failed{}",
                    cause
                        .strip_prefix("OpenSSL error")
                        .map_or(format!(": {cause}"), String::from)
                ),
                false => cause.to_owned(),
            };
            format!("the API server cannot be reached: {cause}; check KUBECONFIG and --context")
        }
        other => other.to_string(),
    }
}
