//! The client credentials grant of OAuth 2 (RFC 6749, section 4.4).

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::ACCEPT;
use serde_json::Value;
use topickeeper_settings::files::read_text;

use super::{Token, http};

const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

#[derive(Clone, PartialEq)]
pub struct Client {
    pub endpoint: Url,
    pub id: String,
    pub proof: Proof,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// PEM. Without them, the system's count.
    pub roots: Option<String>,
}

/// How the client shows who it is.
#[derive(Clone, PartialEq)]
pub enum Proof {
    Secret(String),
    /// A JWT from somebody whom the issuer trusts (RFC 7523).
    AssertionFile(PathBuf),
}

impl Client {
    pub(super) async fn fetch(&self) -> Result<Token, String> {
        let issuer = self.endpoint.origin().ascii_serialization();
        let token = self.ask().await;
        token.map_err(|why| format!("the issuer at {issuer}: {why}"))
    }

    async fn ask(&self) -> Result<Token, String> {
        let client = http::client(&self.endpoint, self.roots.as_deref())?;
        let mut request = (client.post(self.endpoint.clone())).header(ACCEPT, "application/json");
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        form.extend(self.audience.as_deref().map(|name| ("audience", name)));
        let assertion;
        match &self.proof {
            // The RFC would have both encoded first. Kafka's clients do not, and issuers follow them.
            Proof::Secret(secret) => request = request.basic_auth(&self.id, Some(secret)),
            Proof::AssertionFile(path) => {
                assertion = read_text(path, "--oauth-assertion-file").map_err(|bad| bad.0)?;
                form.extend([
                    ("client_id", self.id.as_str()),
                    ("client_assertion_type", JWT_ASSERTION),
                    ("client_assertion", assertion.trim()),
                ]);
            }
        }
        let code = |body: &str| json(body)["error"].as_str().map(String::from);
        let answer = json(&http::send(http::with_form(request, &form), code).await?);
        let token = answer["access_token"].as_str();
        let token = token.ok_or("its answer has no access_token")?;
        // Some issuers give the number as a string.
        let life = &answer["expires_in"];
        let life = life.as_u64().or_else(|| life.as_str()?.parse().ok());
        Token::new(token, life.map(Duration::from_secs))
    }
}

fn json(body: &str) -> Value {
    serde_json::from_str(body).unwrap_or_default()
}
