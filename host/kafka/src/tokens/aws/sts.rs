//! AWS's Security Token Service, which gives the keys of a role.

use std::time::SystemTime;

use reqwest::{Client, RequestBuilder, Url};
use topickeeper_settings::Variables;

use super::keys::Keys;
use super::signature::presign;
use super::url;
use crate::tokens::http;

#[derive(Clone, PartialEq)]
pub struct Sts {
    endpoint: Url,
    region: String,
}

#[derive(Clone, PartialEq)]
pub struct Role {
    pub arn: String,
    pub session_name: String,
    pub external_id: Option<String>,
}

impl Role {
    fn parameters<'a>(&'a self, action: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut all = vec![
            ("Action", action),
            ("Version", "2011-06-15"),
            ("RoleArn", &self.arn),
            ("RoleSessionName", &self.session_name),
        ];
        all.extend(self.external_id.as_deref().map(|id| ("ExternalId", id)));
        all
    }
}

impl Sts {
    pub fn new(region: &str, env: &Variables) -> Result<Self, String> {
        let china = if region.starts_with("cn-") { ".cn" } else { "" };
        let regional = format!("https://sts.{region}.amazonaws.com{china}/");
        let given = (env.get("AWS_ENDPOINT_URL_STS")).or(env.get("AWS_ENDPOINT_URL"));
        Ok(Self {
            endpoint: url(given.unwrap_or(&regional))
                .map_err(|why| format!("AWS_ENDPOINT_URL_STS: {why}"))?,
            region: region.to_owned(),
        })
    }

    pub async fn assume_with_identity(&self, role: &Role, token: &str) -> Result<Keys, String> {
        let mut form = role.parameters("AssumeRoleWithWebIdentity");
        form.push(("WebIdentityToken", token));
        let post = |client: Client| http::with_form(client.post(self.endpoint.clone()), &form);
        self.ask(role, post).await
    }

    pub async fn assume(&self, role: &Role, keys: &Keys) -> Result<Keys, String> {
        let (query, now) = (role.parameters("AssumeRole"), SystemTime::now());
        let signed = presign(&self.endpoint, &query, "sts", &self.region, keys, now)?;
        self.ask(role, |client| client.get(signed)).await
    }

    async fn ask(
        &self,
        role: &Role,
        request: impl FnOnce(Client) -> RequestBuilder,
    ) -> Result<Keys, String> {
        let keys = async {
            let request = request(http::client(&self.endpoint, None)?);
            let body = http::send(request, |body| element(body, "Code")).await?;
            Keys::answered(|name| element(&body, name), "SessionToken")
        };
        let (sts, arn) = (self.endpoint.origin().ascii_serialization(), &role.arn);
        (keys.await).map_err(|why| format!("STS at {sts}, asked for the role {arn}: {why}"))
    }
}

/// The elements that are read hold base64, times and codes, in which XML escapes nothing.
fn element(xml: &str, name: &str) -> Option<String> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.trim().to_owned())
}
