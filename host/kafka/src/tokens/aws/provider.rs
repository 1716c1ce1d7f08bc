//! Finds AWS credentials, in the order of AWS's Java library.
//!
//! That library ends at the instance metadata service. This does not: a pod that has lost its own
//! role would quietly act with its node's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};

use reqwest::Url;
use reqwest::header::AUTHORIZATION;
use serde_json::Value;
use topickeeper_settings::Variables;
use topickeeper_settings::files::read_text;

use super::keys::Keys;
use super::sts::{Role, Sts};
use super::{SESSION_NAME, url};
use crate::tokens::http;

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const AGENT_TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
const IDENTITY_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";

const ECS_AGENT: IpAddr = IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2));
/// Beside loopback, these alone are asked without TLS. The last two are EKS Pod Identity's.
const AGENTS: [IpAddr; 3] = [
    ECS_AGENT,
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
];

#[derive(Clone, PartialEq)]
pub enum Provider {
    Fixed(Keys),
    /// IAM roles for service accounts.
    WebIdentity {
        role: Role,
        token_file: PathBuf,
    },
    /// EKS Pod Identity, or ECS.
    Agent {
        url: Url,
        token: Option<String>,
        token_file: Option<PathBuf>,
    },
}

impl Provider {
    pub fn find(profile: Option<&str>, env: &Variables) -> Result<Self, String> {
        let owned = |name| env.get(name).map(String::from);
        let in_home = |home| Path::new(home).join(".aws/credentials");
        let file = env.get("AWS_SHARED_CREDENTIALS_FILE").map(PathBuf::from);
        let file = file.or(env.get("HOME").map(in_home));
        let of_profile = |name| match &file {
            Some(file) => Keys::of_profile(file, name),
            None => Ok(None),
        };
        if let Some(keys) = profile.map(of_profile).transpose()?.flatten() {
            return Ok(Self::Fixed(keys));
        }
        if let Some(id) = owned("AWS_ACCESS_KEY_ID") {
            return Ok(Self::Fixed(Keys {
                id,
                secret: owned("AWS_SECRET_ACCESS_KEY")
                    .ok_or("AWS_ACCESS_KEY_ID is set, which needs AWS_SECRET_ACCESS_KEY")?,
                session: owned("AWS_SESSION_TOKEN"),
                expires: None,
            }));
        }
        if let Some(token_file) = env.get(IDENTITY_FILE) {
            let role = Role {
                arn: owned("AWS_ROLE_ARN")
                    .ok_or("AWS_WEB_IDENTITY_TOKEN_FILE is set, which needs AWS_ROLE_ARN")?,
                // A broker ends a connection whose principal changes, so this name never does.
                session_name: owned("AWS_ROLE_SESSION_NAME").unwrap_or(SESSION_NAME.into()),
                external_id: None,
            };
            let token_file = token_file.into();
            return Ok(Self::WebIdentity { role, token_file });
        }
        if let Some(keys) = of_profile(env.get("AWS_PROFILE").unwrap_or("default"))? {
            return Ok(Self::Fixed(keys));
        }
        let relative = env.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let relative = relative.map(|path| format!("http://{ECS_AGENT}{path}"));
        let Some(address) = relative.or(owned(FULL_URI)) else {
            return Err(
                "there are no AWS credentials. Give the pod's ServiceAccount a role, by IRSA or \
                 EKS Pod Identity, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. The node's \
                 own role is never used"
                    .into(),
            );
        };
        Ok(Self::Agent {
            url: agent(&address).map_err(|why| format!("{FULL_URI}: {why}"))?,
            token: owned("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
            token_file: env.get(AGENT_TOKEN_FILE).map(PathBuf::from),
        })
    }

    /// Reads a token's file each time, as the kubelet replaces it.
    pub async fn keys(&self, sts: &Sts) -> Result<Keys, String> {
        let read = |path, variable| read_text(path, variable).map_err(|bad| bad.0);
        match self {
            Self::Fixed(keys) => Ok(keys.clone()),
            Self::WebIdentity { role, token_file } => {
                let token = read(token_file, IDENTITY_FILE)?;
                sts.assume_with_identity(role, token.trim()).await
            }
            Self::Agent {
                url,
                token,
                token_file,
            } => {
                let from_file = token_file.as_ref().map(|path| read(path, AGENT_TOKEN_FILE));
                let token = from_file.transpose()?.or(token.clone());
                let agent = url.origin().ascii_serialization();
                let keys = ask_agent(url, token.as_deref()).await;
                keys.map_err(|why| format!("AWS's credentials agent at {agent}: {why}"))
            }
        }
    }
}

fn agent(address: &str) -> Result<Url, String> {
    let url = url(address)?;
    let is_agent = http::address(&url).is_some_and(|host| AGENTS.contains(&host));
    match url.scheme() == "https" || is_agent || http::is_loopback(&url) {
        true => Ok(url),
        false => Err("without https, it takes only loopback or the agent of EKS or ECS".into()),
    }
}

async fn ask_agent(url: &Url, token: Option<&str>) -> Result<Keys, String> {
    let client = http::builder(url).no_proxy().build();
    let mut request = client.map_err(http::cause)?.get(url.clone());
    if let Some(token) = token {
        request = request.header(AUTHORIZATION, token.trim());
    }
    let body = http::send(request, |_| None).await?;
    let answer: Value = serde_json::from_str(&body).unwrap_or_default();
    Keys::answered(|name| answer[name].as_str().map(String::from), "Token")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Choosing asks nobody.
    fn chosen(profile: Option<&str>, env: &[(&str, &str)]) -> String {
        let env = env.iter().map(|&(name, value)| (name.into(), value.into()));
        match Provider::find(profile, &env.collect()) {
            Ok(Provider::Fixed(keys)) => format!("keys {} {}", keys.id, keys.secret),
            Ok(Provider::WebIdentity { role, .. }) => format!("role {}", role.arn),
            Ok(Provider::Agent { url, .. }) => format!("agent {url}"),
            Err(problem) => problem,
        }
    }

    #[test]
    fn the_first_source_that_is_set_counts_and_there_is_no_last_resort() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("credentials");
        let text = "\u{feff}[default]\r\naws_access_key_id = D\r\naws_secret_access_key=d=\r\n\
                    # aws_access_key_id = X\r\n[ops]\r\naws_access_key_id=O\r\naws_secret_access_key=o";
        std::fs::write(&path, text).unwrap();
        let all = [
            ("AWS_ACCESS_KEY_ID", "V"),
            ("AWS_SECRET_ACCESS_KEY", "v"),
            (IDENTITY_FILE, "/token"),
            ("AWS_ROLE_ARN", "irsa"),
            ("AWS_SHARED_CREDENTIALS_FILE", path.to_str().unwrap()),
            (FULL_URI, "http://[::1]:1/v1"),
        ];
        for (profile, env, expected) in [
            (Some("ops"), &all[..], "keys O o"),
            (Some("absent"), &all[..], "keys V v"),
            (None, &all[2..], "role irsa"),
            (None, &all[4..], "keys D d="),
            (None, &all[5..], "agent http://[::1]:1/v1"),
            (None, &[], "there are no AWS credentials"),
            (None, &all[..1], "needs AWS_SECRET_ACCESS_KEY"),
            (None, &all[2..3], "needs AWS_ROLE_ARN"),
            (
                None,
                &[(FULL_URI, "http://agent.invalid/")],
                "without https",
            ),
        ] {
            let found = chosen(profile, env);
            assert!(found.contains(expected), "{expected}: {found}");
        }
    }
}
