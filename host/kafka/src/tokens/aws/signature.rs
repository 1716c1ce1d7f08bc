//! AWS Signature Version 4, for a GET that carries its signature in the query.

use std::time::{Duration, SystemTime};

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::sign::Signer;
use reqwest::Url;

use super::keys::Keys;
use crate::tokens::http::query;

pub const LIFE: Duration = Duration::from_secs(900);
const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub fn presign(
    endpoint: &Url,
    parameters: &[(&str, &str)],
    service: &str,
    region: &str,
    keys: &Keys,
    now: SystemTime,
) -> Result<String, String> {
    let now = jiff::Timestamp::try_from(now).map_err(|error| error.to_string())?;
    let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
    let scope = format!("{}/{region}/{service}/aws4_request", now.strftime("%Y%m%d"));
    let (credential, life) = (format!("{}/{scope}", keys.id), LIFE.as_secs().to_string());
    let mut parameters = parameters.to_vec();
    parameters.extend([
        ("X-Amz-Algorithm", ALGORITHM),
        ("X-Amz-Credential", &credential),
        ("X-Amz-Date", &time),
        ("X-Amz-Expires", &life),
        ("X-Amz-SignedHeaders", "host"),
    ]);
    parameters.extend((keys.session.as_deref()).map(|token| ("X-Amz-Security-Token", token)));
    let (host, path, query) = (endpoint.authority(), endpoint.path(), query(&parameters));

    let digest = |text: &str| hex::encode(sha256(text.as_bytes()));
    let request = format!("GET\n{path}\n{query}\nhost:{host}\n\nhost\n{}", digest(""));
    let statement = format!("{ALGORITHM}\n{time}\n{scope}\n{}", digest(&request));
    // Each part of the scope narrows the key, and the last key signs.
    let secret = format!("AWS4{}", keys.secret).into_bytes();
    let signature = (scope.split('/').chain([&*statement]).try_fold(secret, hmac))
        .map_err(|error| format!("OpenSSL cannot sign: {error}"))?;
    let (scheme, signature) = (endpoint.scheme(), hex::encode(signature));
    Ok(format!(
        "{scheme}://{host}{path}?{query}&X-Amz-Signature={signature}"
    ))
}

fn hmac(key: Vec<u8>, text: &str) -> Result<Vec<u8>, ErrorStack> {
    let key = PKey::hmac(&key)?;
    Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(text.as_bytes())
}
