//! The two requests to Cruise Control that change a topic's replication factor.

use std::collections::BTreeMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;
use topickeeper_core::topic::TaskProgress;
use topickeeper_settings::files::read_text;
use topickeeper_settings::{BadSetting, CruiseControlSettings};

/// Errors are text for `status.replicasChange.message`, and are the same for the same failure.
pub struct CruiseControl {
    settings: CruiseControlSettings,
    base: Url,
    /// The HTTP client, and the certificates that it was built to trust.
    http: Mutex<Option<(Option<String>, reqwest::Client)>>,
}

impl CruiseControl {
    /// `None` when it is switched off. It checks the files, and sends nothing.
    pub fn new(settings: &CruiseControlSettings) -> anyhow::Result<Option<Self>> {
        if !settings.cruise_control {
            return Ok(None);
        }
        let scheme = if settings.cruise_control_tls {
            "https"
        } else {
            "http"
        };
        let (host, port) = (&settings.cruise_control_host, settings.cruise_control_port);
        let authority = match host.parse::<std::net::IpAddr>() {
            Ok(address) => std::net::SocketAddr::new(address, port).to_string(),
            Err(_) => format!("{host}:{port}"),
        };
        let base = Url::parse(&format!("{scheme}://{authority}/kafkacruisecontrol/")).ok();
        let base = base
            .filter(|url| url.path() == "/kafkacruisecontrol/")
            .ok_or_else(|| {
                BadSetting(format!(
                    "STRIMZI_CRUISE_CONTROL_HOSTNAME takes a host name or address, not {host:?}"
                ))
            })?;
        let client = Self {
            settings: settings.clone(),
            base,
            http: Mutex::new(None),
        };
        drop(client.request(Method::GET, "state")?);
        Ok(Some(client))
    }

    /// Asks for each topic's new replication factor, and gives each its task's id.
    ///
    /// One bad topic fails the whole request, so the others are asked for once more without those
    /// that the refusal names. They may be other tenants', so no error names another's topic.
    pub async fn submit(&self, changes: &[(String, u32)]) -> Vec<Result<String, String>> {
        let first = self.submit_together(changes).await;
        let is_blamed = |topic: &str| {
            first
                .as_ref()
                .is_err_and(|text| words(text).any(|word| is_topic(word, topic)))
        };
        let mut others = changes.to_vec();
        others.retain(|(topic, _)| !is_blamed(topic));
        let second = match (1..changes.len()).contains(&others.len()) {
            true => self.submit_together(&others).await,
            false => first.clone(),
        };
        let answer = |(topic, _): &(String, u32)| {
            let answer = if is_blamed(topic) { &first } else { &second };
            answer
                .clone()
                .map_err(|text| brief(&without_others(&text, topic, changes)))
        };
        changes.iter().map(answer).collect()
    }

    async fn submit_together(&self, changes: &[(String, u32)]) -> Result<String, String> {
        let skip_racks = (!self.settings.cruise_control_racks).to_string();
        let request = self
            .request(Method::POST, "topic_configuration")
            .map_err(|error| error.0)?;
        let request = request
            .query(&[
                ("skip_rack_awareness_check", &*skip_racks),
                ("dryrun", "false"),
                ("json", "true"),
            ])
            .json(
                &json!({"replication_factor": {"topic_by_replication_factor": patterns(changes)}}),
            );
        let response = self.send(request).await?;
        let id = response
            .headers()
            .get("User-Task-ID")
            .and_then(|id| id.to_str().ok());
        id.map(str::to_owned)
            .ok_or_else(|| "Cruise Control answered without a User-Task-ID".into())
    }

    /// Answers for each task, in order. The request itself takes one of Cruise Control's few slots.
    pub async fn progress(&self, task_ids: &[String]) -> Vec<Result<TaskProgress, String>> {
        let statuses = self.statuses(task_ids).await;
        let progress = |id| match statuses
            .as_ref()
            .map_err(|text| brief(text))?
            .get(id)
            .map(String::as_str)
        {
            None => Ok(TaskProgress::Unknown),
            Some("Active" | "InExecution") => Ok(TaskProgress::Running),
            Some("Completed") => Ok(TaskProgress::Completed),
            Some("CompletedWithError") => Ok(TaskProgress::Failed),
            Some(other) => Err(format!(
                "Cruise Control gave the task an unknown status: {}",
                brief(other)
            )),
        };
        task_ids.iter().map(progress).collect()
    }

    async fn statuses(&self, task_ids: &[String]) -> Result<BTreeMap<String, String>, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Tasks {
            user_tasks: Vec<Task>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Task {
            user_task_id: String,
            status: String,
        }
        let request = self
            .request(Method::GET, "user_tasks")
            .map_err(|error| error.0)?;
        let request = request.query(&[
            ("user_task_ids", task_ids.join(",").as_str()),
            ("fetch_completed_task", "false"),
            ("json", "true"),
        ]);
        let tasks: Tasks = self
            .send(request)
            .await?
            .json()
            .await
            .map_err(|error| self.describe(&error))?;
        let tasks = tasks.user_tasks.into_iter();
        Ok(tasks.map(|task| (task.user_task_id, task.status)).collect())
    }

    /// Reads the files each time, so that rotated ones are picked up.
    fn request(&self, method: Method, endpoint: &str) -> Result<RequestBuilder, BadSetting> {
        let request = self
            .http()?
            .request(method, format!("{}{endpoint}", self.base));
        if !self.settings.cruise_control_auth {
            return Ok(request);
        }
        let credential = |path: &PathBuf, variable| match read_text(path, variable)?
            .trim_end_matches(['\r', '\n'])
        {
            "" => Err(BadSetting(format!(
                "{variable}: {} is empty",
                path.display()
            ))),
            text => Ok(text.to_owned()),
        };
        let user = credential(
            &self.settings.cruise_control_user_file,
            "STRIMZI_CRUISE_CONTROL_API_USER_PATH",
        )?;
        let password = credential(
            &self.settings.cruise_control_password_file,
            "STRIMZI_CRUISE_CONTROL_API_PASS_PATH",
        )?;
        Ok(request.basic_auth(user, Some(password)))
    }

    fn http(&self) -> Result<reqwest::Client, BadSetting> {
        let (path, variable) = (
            &self.settings.cruise_control_ca,
            "STRIMZI_CRUISE_CONTROL_CRT_FILE_PATH",
        );
        let pem = self
            .settings
            .cruise_control_tls
            .then(|| read_text(path, variable))
            .transpose()?;
        let mut cached = self.http.lock();
        if let Some((_, client)) = cached.as_ref().filter(|(trusted, _)| *trusted == pem) {
            return Ok(client.clone());
        }
        let roots = match &pem {
            None => Vec::new(),
            Some(pem) => Certificate::from_pem_bundle(pem.as_bytes())
                .ok()
                .filter(|roots| !roots.is_empty())
                .ok_or_else(|| {
                    BadSetting(format!(
                        "{variable}: {} is not a PEM certificate",
                        path.display()
                    ))
                })?,
        };
        let client = reqwest::Client::builder()
            .tls_certs_only(roots)
            .timeout(self.settings.cruise_control_timeout)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .build()
            .map_err(|error| BadSetting(format!("{variable}: {error}")))?;
        *cached = Some((pem, client.clone()));
        Ok(client)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, String> {
        let response = request
            .send()
            .await
            .map_err(|error| self.describe(&error))?;
        match response.status() {
            // After ten seconds it answers 202 with the task's id, and carries on.
            StatusCode::OK | StatusCode::ACCEPTED => Ok(response),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(format!("Cruise Control refused the login ({status})"))
            }
            status => {
                let body: serde_json::Value = response.json().await.unwrap_or_default();
                let cause = body["errorMessage"]
                    .as_str()
                    .map(|message| format!(": {}", message.lines().next().unwrap_or_default()));
                Err(format!(
                    "Cruise Control answered {status}{}",
                    cause.unwrap_or_default()
                ))
            }
        }
    }

    fn describe(&self, error: &reqwest::Error) -> String {
        if error.is_timeout() {
            let timeout = humantime::format_duration(self.settings.cruise_control_timeout);
            return format!("Cruise Control did not answer within {timeout}");
        }
        if error.is_decode() {
            return "Cruise Control's answer is not a list of tasks".into();
        }
        let cause = anyhow::Chain::new(error)
            .last()
            .map(ToString::to_string)
            .unwrap_or_default();
        format!("Cruise Control is unreachable: {}", brief(&cause))
    }
}

/// One regular expression per factor. Unescaped, `a.b` would also change the topic `a-b`.
fn patterns(changes: &[(String, u32)]) -> BTreeMap<u32, String> {
    let mut names = BTreeMap::<u32, Vec<String>>::new();
    for (topic, factor) in changes {
        names.entry(*factor).or_default().push(regex::escape(topic));
    }
    names
        .into_iter()
        .map(|(factor, names)| (factor, names.join("|")))
        .collect()
}

/// Splits a text so that each topic's name in it is one piece.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(ends_word)
}

fn ends_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"._-".contains(c)
}

fn is_topic(word: &str, topic: &str) -> bool {
    // A full stop may follow.
    matches!(
        word.trim_end_matches(ends_word).strip_prefix(topic),
        Some("" | ".")
    )
}

fn without_others(text: &str, own: &str, changes: &[(String, u32)]) -> String {
    let hide = |word: &str| {
        let other = changes
            .iter()
            .find(|(topic, _)| is_topic(word, topic) && !is_topic(word, own));
        other.map_or_else(
            || word.to_owned(),
            |(topic, _)| word.replacen(topic, "(another)", 1),
        )
    };
    words(text).map(hide).collect()
}

/// The start of the first line, since a Java stack trace may follow.
fn brief(text: &str) -> String {
    text.chars()
        .take_while(|c| !c.is_control())
        .take(400)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_no_other_topic_of_the_request() {
        let changes = ["a.x", "a.xy", "b.x"].map(|topic| (topic.to_owned(), 9));
        assert_eq!(
            without_others("topic(s) [a.x, a.xy] and b.x.", "a.x", &changes),
            "topic(s) [a.x, (another)] and (another)."
        );
    }

    #[test]
    fn a_pattern_matches_its_topics_and_no_others() {
        let patterns = patterns(&[("a.b".into(), 3), ("c".into(), 2), ("team-x.y".into(), 3)]);
        let three = regex::Regex::new(&format!("^(?:{})$", patterns[&3])).unwrap();
        let matched = ["a.b", "team-x.y", "a-b", "c"].map(|topic| three.is_match(topic));
        assert_eq!(matched, [true, true, false, false]);
        assert_eq!(patterns[&2], "c");
    }
}
