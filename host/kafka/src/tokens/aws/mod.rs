//! The token of Amazon MSK's IAM login: a signed URL, which the broker has AWS check.

mod keys;
mod provider;
mod signature;
mod sts;

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use topickeeper_settings::{AwsSettings, Variables};

use self::provider::Provider;
use self::signature::{LIFE, presign};
use self::sts::{Role, Sts};
use super::Token;

const SESSION_NAME: &str = "topickeeper";

#[derive(Clone, PartialEq)]
pub struct Msk {
    region: String,
    provider: Provider,
    sts: Sts,
    /// Assumed with what the provider gives.
    role: Option<Role>,
}

impl Msk {
    /// Chooses the region and the credentials, and asks nobody.
    pub fn new(settings: &AwsSettings, servers: &str, env: &Variables) -> Result<Self, String> {
        let own_region = env.get("AWS_REGION").or(env.get("AWS_DEFAULT_REGION"));
        let region = (settings.aws_region.as_deref())
            .or(region_of(servers))
            .or(own_region)
            .ok_or("the brokers' names hold no region; give --aws-region, or AWS_REGION")?;
        let role = settings.aws_assume_role.clone().map(|arn| Role {
            arn,
            session_name: (settings.aws_session_name.clone()).unwrap_or(SESSION_NAME.into()),
            external_id: settings.aws_external_id.clone(),
        });
        Ok(Self {
            region: checked(region)?.to_owned(),
            provider: Provider::find(settings.aws_profile.as_deref(), env)?,
            sts: Sts::new(checked(own_region.unwrap_or(region))?, env)?,
            role,
        })
    }

    pub(super) async fn fetch(&self) -> Result<Token, String> {
        let mut keys = self.provider.keys(&self.sts).await?;
        if let Some(role) = &self.role {
            keys = self.sts.assume(role, &keys).await?;
        }
        let endpoint = url(&format!("https://kafka.{}.amazonaws.com/", self.region))?;
        let (action, now) = ([("Action", "kafka-cluster:Connect")], SystemTime::now());
        let signed = presign(
            &endpoint,
            &action,
            "kafka-cluster",
            &self.region,
            &keys,
            now,
        )?;
        let agent = concat!("topickeeper%2F", env!("CARGO_PKG_VERSION"));
        let token = URL_SAFE_NO_PAD.encode(format!("{signed}&User-Agent={agent}"));
        // A signature is good only while its keys are.
        let left = |end: SystemTime| end.duration_since(now).unwrap_or(Duration::ZERO);
        match keys.expires.map_or(LIFE, left) {
            Duration::ZERO => Err("the AWS credentials have expired".into()),
            left => Token::new(&token, Some(left.min(LIFE))),
        }
    }
}

/// As in `b-1.NAME.ID.c2.kafka.REGION.amazonaws.com`, or `kafka-serverless` in place of `kafka`.
fn region_of(servers: &str) -> Option<&str> {
    servers.split(',').find_map(|server| {
        let (name, _) = server.split_once(".amazonaws.com")?;
        let (name, region) = name.rsplit_once('.')?;
        let service = name.rsplit('.').next()?;
        service.starts_with("kafka").then_some(region)
    })
}

/// A region becomes part of a host's name.
fn checked(region: &str) -> Result<&str, String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    match !region.is_empty() && region.chars().all(is_plain) {
        true => Ok(region),
        false => Err(format!("{region:?} is not a region, such as eu-west-1")),
    }
}

fn url(text: &str) -> Result<Url, String> {
    let parsed = Url::parse(text).ok();
    let parsed = parsed.filter(|url| ["http", "https"].contains(&url.scheme()));
    parsed.ok_or_else(|| "it takes an https:// or http:// URL".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_the_flags_else_the_brokers_else_the_variables() {
        let provisioned = "b-1.shop.ab12.c2.kafka.eu-west-1.amazonaws.com:9098";
        let serverless = "x:1,boot-ab.c1.kafka-serverless.cn-north-1.amazonaws.com.cn:9098";
        let balancer = "nlb-1.elb.us-west-2.amazonaws.com:9098";
        for (flag, servers, variable, expected) in [
            (
                Some("sa-east-1"),
                provisioned,
                "us-east-2",
                Some("sa-east-1"),
            ),
            (None, provisioned, "us-east-2", Some("eu-west-1")),
            (None, serverless, "", Some("cn-north-1")),
            (None, balancer, "us-east-2", Some("us-east-2")),
            (None, balancer, "", None),
            (Some("a.example/"), provisioned, "", None),
        ] {
            let settings = AwsSettings {
                aws_region: flag.map(String::from),
                ..AwsSettings::default()
            };
            let env = [
                ("AWS_REGION", variable),
                ("AWS_ACCESS_KEY_ID", "id"),
                ("AWS_SECRET_ACCESS_KEY", "secret"),
            ];
            let env = env.map(|(name, value)| (name.into(), value.into()));
            let msk = Msk::new(&settings, servers, &env.into_iter().collect());
            assert_eq!(msk.ok().map(|msk| msk.region).as_deref(), expected);
        }
    }
}
