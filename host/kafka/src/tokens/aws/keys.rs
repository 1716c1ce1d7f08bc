//! AWS credentials, as its services and its credentials file write them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use topickeeper_settings::files::read_text;

#[derive(Clone, PartialEq)]
pub struct Keys {
    pub id: String,
    pub secret: String,
    pub session: Option<String>,
    pub expires: Option<SystemTime>,
}

impl Keys {
    /// From an answer whose fields `get` finds. Services differ in their name for the `session`.
    pub fn answered(get: impl Fn(&str) -> Option<String>, session: &str) -> Result<Self, String> {
        let needed = |name| get(name).ok_or_else(|| format!("its answer has no {name}"));
        let expires = get("Expiration").map(|text| text.parse::<jiff::Timestamp>());
        let expires = (expires.transpose()).map_err(|_| "its answer's Expiration is no time")?;
        Ok(Self {
            id: needed("AccessKeyId")?,
            secret: needed("SecretAccessKey")?,
            session: get(session),
            expires: expires.map(Into::into),
        })
    }

    /// `None` when there is no such file, or the profile has no keys in it.
    pub fn of_profile(path: &Path, profile: &str) -> Result<Option<Self>, String> {
        if !path.exists() {
            return Ok(None);
        }
        let text = read_text(path, "AWS's credentials file").map_err(|bad| bad.0)?;
        let (mut section, mut entries) = ("", BTreeMap::new());
        for line in text.lines().map(str::trim) {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                section = name.trim();
            } else if let Some((key, value)) = line.split_once('=').filter(|_| section == profile) {
                entries.insert(key.trim().to_ascii_lowercase(), value.trim().to_owned());
            }
        }
        let id = entries.remove("aws_access_key_id");
        let pair = id.zip(entries.remove("aws_secret_access_key"));
        Ok(pair.map(|(id, secret)| Self {
            id,
            secret,
            session: entries.remove("aws_session_token"),
            expires: None,
        }))
    }
}
