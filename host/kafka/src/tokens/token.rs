//! One token, and what can be read from it. Checking it is the broker's job.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

const MOST_BYTES: usize = 64 << 10;
/// A longer life is cut to this, so every token is renewed within the hour.
const LONGEST_LIFE: Duration = Duration::from_secs(2 * 3600);
/// For a token that comes with no word on its life.
const ASSUMED_LIFE: Duration = Duration::from_secs(600);

pub struct Token {
    pub value: String,
    pub expires: SystemTime,
    /// The `sub` of a JWT, which brokers take as the principal by default.
    pub subject: Option<String>,
}

impl Token {
    /// `life` is what the issuer said. It wins over a JWT's `exp`, as it needs no clocks to agree.
    pub fn new(text: &str, life: Option<Duration>) -> Result<Self, String> {
        let value = text.trim();
        if value.is_empty() {
            return Err("the token is empty".into());
        }
        if value.len() > MOST_BYTES {
            return Err(format!("the token is over {} KiB", MOST_BYTES >> 10));
        }
        if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("the token holds a space, or a character that is not ASCII".into());
        }
        let (claims, now) = (claims(value).unwrap_or_default(), SystemTime::now());
        let claimed = claims["exp"].as_f64().map(|seconds| {
            let present = now.duration_since(UNIX_EPOCH).unwrap_or_default();
            let left = seconds - present.as_secs_f64();
            Duration::from_secs_f64(left.clamp(0.0, LONGEST_LIFE.as_secs_f64()))
        });
        let life = life.or(claimed).unwrap_or(ASSUMED_LIFE);
        if life.is_zero() {
            return Err("the token has expired".into());
        }
        Ok(Self {
            value: value.to_owned(),
            expires: now + life.min(LONGEST_LIFE),
            subject: claims["sub"].as_str().map(String::from),
        })
    }

    /// What is left of it.
    pub fn life(&self) -> Duration {
        let left = self.expires.duration_since(SystemTime::now());
        left.unwrap_or_default()
    }
}

fn claims(jwt: &str) -> Option<Value> {
    let payload = jwt.split('.').nth(1)?.trim_end_matches('=');
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn jwt(claims: Value) -> String {
        format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims.to_string()))
    }

    #[test]
    fn a_tokens_life_is_the_issuers_word_else_its_own_and_is_bounded() {
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
        for (text, said, minutes) in [
            (jwt(json!({"exp": now + 1200})), None, Ok(20)),
            (jwt(json!({"exp": 1})), Some(1800), Ok(30)),
            (jwt(json!({"exp": 1e300})), None, Ok(120)),
            (jwt(json!([1])), Some(u64::MAX), Ok(120)),
            ("opaque".into(), None, Ok(10)),
            (jwt(json!({"exp": -1})), None, Err("the token has expired")),
            ("opaque".into(), Some(0), Err("the token has expired")),
            (" \n".into(), None, Err("the token is empty")),
            ("a".repeat(65537), None, Err("the token is over 64 KiB")),
        ] {
            let token = Token::new(&text, said.map(Duration::from_secs));
            let found = token.map(|token| token.life().as_secs().div_ceil(60));
            assert_eq!(found, minutes.map_err(String::from), "{said:?}");
        }
        // In the login, this character would start an extension.
        assert!(Token::new("a\u{1}admin=true", None).is_err());
    }
}
