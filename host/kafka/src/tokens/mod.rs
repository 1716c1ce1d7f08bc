//! The token of an OAUTHBEARER login. One thread renews it, for librdkafka and for `wire` alike.
//!
//! No type here that holds a token or a key is `Debug`, and no problem quotes one.

pub mod aws;
mod http;
pub mod oidc;
mod token;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use tokio::sync::watch;
use topickeeper_settings::files::read_text;

pub use self::http::encode;
pub use self::token::Token;

/// How soon the thread notices that its client is gone, or that a token was refused.
const TICK: Duration = Duration::from_millis(250);
const SOONEST: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
pub enum Source {
    Given(String),
    File(PathBuf),
    Issuer(oidc::Client),
    Msk(aws::Msk),
}

/// All that says how to log in with a token.
#[derive(Clone, PartialEq)]
pub struct Bearer {
    pub source: Source,
    pub extensions: BTreeMap<String, String>,
    /// How often a file is read, and how soon a token that Kafka refuses is replaced.
    pub reload_interval: Duration,
}

#[derive(Default)]
struct State {
    token: Option<Arc<Token>>,
    /// Why the last attempt failed.
    problem: Option<String>,
}

impl State {
    fn valid(&self) -> Option<Arc<Token>> {
        self.token.clone().filter(|token| !token.life().is_zero())
    }
}

pub struct Tokens {
    pub bearer: Bearer,
    state: watch::Sender<State>,
    was_refused: AtomicBool,
}

impl Source {
    async fn fetch(&self) -> Result<Token, String> {
        match self {
            Self::Given(text) => Token::new(text, None),
            Self::File(path) => {
                let text = read_text(path, "--oauth-token-file").map_err(|bad| bad.0)?;
                Token::new(&text, None).map_err(|why| format!("{}: {why}", path.display()))
            }
            Self::Issuer(client) => client.fetch().await,
            Self::Msk(msk) => msk.fetch().await,
        }
    }
}

impl Tokens {
    pub fn new(bearer: Bearer) -> Arc<Self> {
        Arc::new(Self {
            bearer,
            state: watch::Sender::default(),
            was_refused: AtomicBool::new(false),
        })
    }

    /// `None` before the first token, and once the last has expired.
    pub fn current(&self) -> Option<Arc<Token>> {
        self.state.borrow().valid()
    }

    /// Waits for the first attempt to end. The error says why there is no token.
    pub async fn ready(&self) -> Result<Arc<Token>, String> {
        let mut state = self.state.subscribe();
        let tried = state.wait_for(|state| state.token.is_some() || state.problem.is_some());
        let state = tried.await.map_err(|error| error.to_string())?;
        let expired = || "the token has expired".to_owned();
        (state.valid()).ok_or_else(|| state.problem.clone().unwrap_or_else(expired))
    }

    /// An issuer that changes its keys voids tokens that have not expired.
    pub fn refused(&self) {
        self.was_refused.store(true, Ordering::Relaxed);
    }

    /// Gives each new token to `install`, for as long as the client `is_there`. It has a thread of
    /// its own, because a client may outlive the runtime that made it, or be made outside any.
    pub fn keep_fresh(
        self: &Arc<Self>,
        is_there: impl Fn() -> bool + Send + 'static,
        install: impl Fn(&Token) -> Result<(), String> + Send + 'static,
    ) -> anyhow::Result<()> {
        let tokens = Arc::clone(self);
        let renew = move || {
            let mut back_off = SOONEST;
            while is_there() {
                tokens.was_refused.store(false, Ordering::Relaxed);
                let pause = match tokens.renew(&install) {
                    Some(life) => {
                        back_off = SOONEST;
                        tokens.pause_after(life)
                    }
                    None => {
                        let next = (back_off * 2).min(LONGEST_BACK_OFF);
                        std::mem::replace(&mut back_off, next)
                    }
                };
                let since = Instant::now();
                while is_there() && !tokens.is_due(since.elapsed(), pause) {
                    std::thread::sleep(TICK);
                }
            }
        };
        let thread = std::thread::Builder::new().name("kafka-token".into());
        let started = thread.spawn(renew).map(drop);
        started.context("cannot start the thread that renews Kafka's token")
    }

    /// Gives the life of the new token. After a failure, the old one stays in use.
    fn renew(&self, install: &impl Fn(&Token) -> Result<(), String>) -> Option<Duration> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build();
        let fetched = (runtime.map_err(|error| error.to_string()))
            .and_then(|runtime| runtime.block_on(self.bearer.source.fetch()));
        match fetched.and_then(|token| install(&token).map(|()| token)) {
            Ok(token) => {
                let (life, expires) = (token.life(), token.expires);
                let old = self.state.send_replace(State {
                    token: Some(Arc::new(token)),
                    problem: None,
                });
                if old.problem.is_some() {
                    tracing::info!(expires = %time(expires), "there is a new token for Kafka");
                }
                Some(life)
            }
            Err(problem) => {
                if self.state.borrow().problem.as_ref() != Some(&problem) {
                    tracing::warn!("cannot get a token for Kafka: {problem}");
                }
                self.state
                    .send_modify(|state| state.problem = Some(problem));
                None
            }
        }
    }

    /// Half of a token's life is left for an outage of its issuer.
    fn pause_after(&self, life: Duration) -> Duration {
        let half = (life / 2).max(SOONEST);
        match self.bearer.source {
            Source::File(_) => half.min(self.bearer.reload_interval),
            _ => half,
        }
    }

    fn is_due(&self, waited: Duration, pause: Duration) -> bool {
        let may_hurry = waited >= self.bearer.reload_interval.max(SOONEST);
        waited >= pause || (may_hurry && self.was_refused.load(Ordering::Relaxed))
    }
}

fn time(at: SystemTime) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(source: Source) -> Arc<Tokens> {
        Tokens::new(Bearer {
            source,
            extensions: BTreeMap::new(),
            reload_interval: Duration::from_secs(30),
        })
    }

    #[test]
    fn a_token_is_renewed_at_half_its_life_and_a_file_read_sooner() {
        let seconds = Duration::from_secs;
        let (given, file) = (Source::Given("t".into()), Source::File("f".into()));
        for (source, life, pause) in [
            (&given, 3600, 1800),
            (&given, 1, 1),
            (&file, 3600, 30),
            (&file, 10, 5),
        ] {
            let found = tokens(source.clone()).pause_after(seconds(life));
            assert_eq!(found, seconds(pause));
        }
        let tokens = tokens(given);
        let is_due = |waited| tokens.is_due(seconds(waited), seconds(1800));
        assert_eq!([29, 30, 1800].map(is_due), [false, false, true]);
        tokens.refused();
        assert_eq!([29, 30].map(is_due), [false, true]);
    }

    #[test]
    fn a_file_gives_the_same_token_however_it_was_saved_and_a_bad_one_keeps_the_last() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("token");
        let tokens = tokens(Source::File(path.clone()));
        let utf16 = "\u{feff}abc\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        for (bytes, is_good) in [
            (b"abc".to_vec(), true),
            ("\u{feff}abc\r\n".into(), true),
            (utf16.collect(), true),
            (Vec::new(), false),
            (b"two words".to_vec(), false),
        ] {
            std::fs::write(&path, bytes).unwrap();
            assert_eq!(tokens.renew(&|_| Ok(())).is_some(), is_good);
            assert_eq!(tokens.current().unwrap().value, "abc");
        }
    }
}
