//! Logging in with OAUTHBEARER (RFC 7628).

use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};

use super::{Session, Trouble};
use crate::errors::{Failure, code};
use crate::tokens::Tokens;

/// A refusal is a failure to try again, as the next token may pass. It must not send the caller
/// to its fallback, which is for a Kafka that lacks a request.
pub fn log_in(session: &mut Session, tokens: &Tokens) -> Result<(), Trouble> {
    let token = tokens.current().ok_or_else(Failure::no_token)?;
    let extensions = tokens.bearer.extensions.iter();
    let extensions = extensions.map(|(name, value)| format!("{name}={value}\x01"));
    let extensions: String = extensions.collect();
    let message = format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.value);

    let handshake = SaslHandshakeRequest::default().with_mechanism("OAUTHBEARER".into());
    let mut code = session.call_in(1..=1, &handshake)?.error_code;
    if code == 0 {
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let answer = session.call(&request)?;
        code = answer.error_code;
        // A broker that refuses the token says so in a challenge, with no code.
        if code == 0 && matches!(answer.auth_bytes.first(), None | Some(0)) {
            return Ok(());
        }
    }
    tokens.refused();
    tracing::warn!(code, "Kafka refused the token for a second login");
    Err(Failure::new(code::LOCAL_AUTHENTICATION, "").into())
}
