//! Logging in with PLAIN (RFC 4616) or SCRAM (RFC 5802). No error quotes a message of either side.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};
use openssl::pkcs5::pbkdf2_hmac;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::{Properties, Session, Trouble};

/// The least is the RFC's, and the most librdkafka's.
const ITERATIONS: std::ops::RangeInclusive<usize> = 4096..=1_000_000;

/// It holds a password, so it is not `Debug`.
pub struct Login {
    mechanism: String,
    /// `None` for PLAIN.
    digest: Option<MessageDigest>,
    username: String,
    password: String,
}

impl From<ErrorStack> for Trouble {
    fn from(error: ErrorStack) -> Self {
        Self::Unable(format!("OpenSSL cannot compute the login: {error}"))
    }
}

impl Login {
    pub fn new(properties: &Properties) -> Result<Self, String> {
        let get = |key| properties.get(key).cloned();
        let mechanism = get("sasl.mechanism").or_else(|| get("sasl.mechanisms"));
        let mechanism = mechanism.unwrap_or_default();
        Ok(Self {
            digest: match mechanism.as_str() {
                "PLAIN" => None,
                "SCRAM-SHA-256" => Some(MessageDigest::sha256()),
                "SCRAM-SHA-512" => Some(MessageDigest::sha512()),
                other => {
                    return Err(format!(
                        "that takes PLAIN or SCRAM, and the login is {other}"
                    ));
                }
            },
            mechanism,
            username: get("sasl.username").unwrap_or_default(),
            password: get("sasl.password").unwrap_or_default(),
        })
    }

    pub fn perform(&self, session: &mut Session) -> Result<(), Trouble> {
        let mechanism = self.mechanism.clone().into();
        let handshake = SaslHandshakeRequest::default().with_mechanism(mechanism);
        // After version 0, the login would travel outside the protocol.
        accepted(session.call_in(1..=1, &handshake)?.error_code)?;
        let mut exchange = |message: &str| {
            let message = message.to_owned().into();
            let request = SaslAuthenticateRequest::default().with_auth_bytes(message);
            let answer = session.call(&request)?;
            accepted(answer.error_code)?;
            Ok(String::from_utf8(answer.auth_bytes.into()).unwrap_or_default())
        };
        let Some(digest) = self.digest else {
            return exchange(&format!("\0{}\0{}", self.username, self.password)).map(drop);
        };
        let mut nonce = [0; 24];
        openssl::rand::rand_bytes(&mut nonce)?;
        self.scram(digest, &STANDARD.encode(nonce), exchange)
    }

    fn scram(
        &self,
        digest: MessageDigest,
        nonce: &str,
        mut exchange: impl FnMut(&str) -> Result<String, Trouble>,
    ) -> Result<(), Trouble> {
        let unable = |why: &str| Trouble::Unable(format!("in the SCRAM login, the broker {why}"));
        let username = self.username.replace('=', "=3D").replace(',', "=2C");
        let first = format!("n={username},r={nonce}");
        let challenge = exchange(&format!("n,,{first}"))?;
        let (Some(nonces), Some(salt), Some(iterations)) = (
            attribute(&challenge, "r=").filter(|nonces| nonces.starts_with(nonce)),
            attribute(&challenge, "s=").and_then(|salt| STANDARD.decode(salt).ok()),
            attribute(&challenge, "i=")
                .and_then(|count| count.parse().ok())
                .filter(|count| ITERATIONS.contains(count)),
        ) else {
            return Err(unable("sent a bad challenge"));
        };

        let hmac = |key: &[u8], text: &str| {
            let key = PKey::hmac(key)?;
            Signer::new(digest, &key)?.sign_oneshot_to_vec(text.as_bytes())
        };
        let mut salted = vec![0; digest.size()];
        pbkdf2_hmac(
            self.password.as_bytes(),
            &salt,
            iterations,
            digest,
            &mut salted,
        )?;
        let last = format!("c=biws,r={nonces}");
        let transcript = format!("{first},{challenge},{last}");
        let key = hmac(&salted, "Client Key")?;
        let signature = hmac(&hash(digest, &key)?, &transcript)?;
        let proof: Vec<_> = key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
        let verdict = exchange(&format!("{last},p={}", STANDARD.encode(proof)))?;

        let expected = STANDARD.encode(hmac(&hmac(&salted, "Server Key")?, &transcript)?);
        match attribute(&verdict, "v=") == Some(&expected) {
            true => Ok(()),
            false => Err(unable("did not prove that it knows the password")),
        }
    }
}

fn attribute<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message
        .split(',')
        .find_map(|part| part.strip_prefix(prefix))
}

fn accepted(code: i16) -> Result<(), Trouble> {
    match code {
        0 => Ok(()),
        code => Err(Trouble::Unable(format!(
            "Kafka refused a second login, with the code {code}"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCES: &str = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const SALT: &str = "s=W22ZaJ0SNY7soEsUEjb6gQ==";
    const VERDICT: &str = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

    /// The example of RFC 7677. Gives what was sent, and whether the login passed.
    fn log_in(challenge: &str, verdict: &str) -> (Vec<String>, bool) {
        let properties = [
            ("mechanism", "SCRAM-SHA-256"),
            ("username", "user"),
            ("password", "pencil"),
        ];
        let properties = properties.map(|(key, value)| (format!("sasl.{key}"), value.into()));
        let (login, mut sent) = (Login::new(&properties.into()).unwrap(), Vec::new());
        let outcome = login.scram(MessageDigest::sha256(), "rOprNGfwEbeRWgbNEkqO", |message| {
            sent.push(message.to_owned());
            Ok([challenge, verdict][sent.len() - 1].to_owned())
        });
        (sent, outcome.is_ok())
    }

    #[test]
    fn scram_follows_the_rfc_and_checks_the_broker() {
        let challenge = format!("{NONCES},{SALT},i=4096");
        let sent = vec![
            "n,,n=user,r=rOprNGfwEbeRWgbNEkqO".to_owned(),
            format!("c=biws,{NONCES},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="),
        ];
        assert_eq!(log_in(&challenge, VERDICT), (sent.clone(), true));
        assert_eq!(log_in(&challenge, "v=AAAA"), (sent.clone(), false));
        for bad in [
            format!("r=other,{SALT},i=4096"),
            format!("{NONCES},{SALT},i=1"),
            format!("{NONCES},{SALT},i=4000000000"),
            String::new(),
        ] {
            assert_eq!(log_in(&bad, VERDICT), (sent[..1].to_vec(), false));
        }
    }
}
