//! Keeps a user's Secret, and the password that Kafka has for it.
//!
//! The Secret is the record: a password is stored there before Kafka gets it, and a new one is made
//! only where the API server itself has said that there is none.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Reconciler, SecretWrite, Stop};
use crate::effects::ApiError;
use crate::kafka::principal::{AccessChange, OUR_ITERATIONS, Password, StoredPassword};
use crate::object::{Finding, Key, Reason, quoted};
use crate::tenancy::Login;
use crate::tenancy::scope::is_subdomain;
use crate::user::resource::SecretKeyRef;
use crate::user::secret::{self, Data};
use crate::user::secret_checks::{Check, Expiry};
use crate::user::{Listener, Secret, User, UserReader, UserSpec, UserWriter};

impl<R: UserReader, W: UserWriter> Reconciler<'_, R, W> {
    pub(super) async fn credentials(&mut self, spec: &UserSpec, name: &str) -> Result<(), Stop> {
        let (login, known) = (spec.login(), self.known(name));
        if login != Login::ScramSha512 && known.maybe.password.is_some() {
            self.apply(name, [AccessChange::RemovePassword]).await?;
        }
        let in_kafka = match known.surely.password {
            Some(StoredPassword::Ours { iterations }) => Some(iterations),
            _ => None,
        };
        let lacks_password = login == Login::ScramSha512 && in_kafka.is_none();
        let Some((writer, user)) = self.writer.zip(self.report.user.clone()) else {
            let unknown = AccessChange::SetPassword {
                password: Password(String::new()),
                iterations: OUR_ITERATIONS.start,
            };
            return self.apply(name, lacks_password.then_some(unknown)).await;
        };
        let (is_in_order, epoch) = self.users(|users, _| {
            let (checks, now) = (&users.secrets, self.reader.now());
            (
                checks.holds(&user, now),
                checks.epoch(&user.metadata.namespace),
            )
        });
        if !is_in_order || lacks_password {
            let mut keeper = Keeper {
                writer,
                spec,
                principal: name,
                secret: None,
                check: Check {
                    user,
                    epoch,
                    versions: Vec::new(),
                    expiry: None,
                },
            };
            let kept = self.keep(&mut keeper, in_kafka).await;
            self.users(|users, _| match kept {
                Ok(()) => users.secrets.record(keeper.check),
                Err(_) => users.secrets.doubt(&self.report.key),
            });
            kept.map_err(shown_in_status)?;
        }
        let has_secret = matches!(login, Login::ScramSha512 | Login::Tls);
        self.status.secret = has_secret.then(|| self.report.key.name.clone());
        Ok(())
    }

    /// `in_kafka` is the number of iterations of the password that Kafka has, if that is ours.
    async fn keep(
        &mut self,
        keeper: &mut Keeper<'_, W>,
        in_kafka: Option<i32>,
    ) -> Result<(), Stop> {
        let (user, login) = (Arc::clone(&keeper.check.user), keeper.spec.login());
        let found = keeper.writer.read_secret(&user.key()).await?;
        let is_foreign = found.as_ref().is_some_and(|s| !s.belongs_to(&user));
        keeper.secret = found.filter(|_| !is_foreign);
        let options = self.users(|users, _| Arc::clone(&users.options));
        match login {
            Login::None | Login::TlsExternal => {
                if let Some(secret) = &keeper.secret {
                    keeper.writer.delete_secret(secret).await?;
                    self.report.secret = Some(SecretWrite::Deleted);
                }
                return Ok(());
            }
            _ if is_foreign => return Err(taken(&user).into()),
            Login::ScramSha512 => {
                let data = keeper.connection(options.scram_listener.as_ref()).await?;
                self.keep_password(keeper, data, in_kafka).await?;
            }
            Login::Tls => {
                let data = keeper.connection(options.tls_listener.as_ref()).await?;
                self.keep_certificate(keeper, data).await?;
            }
        }
        let version = keeper.secret.as_ref().and_then(|s| s.metadata.version());
        keeper
            .check
            .versions
            .push((user.key(), version.unwrap_or(0)));
        Ok(())
    }

    async fn keep_password(
        &mut self,
        keeper: &mut Keeper<'_, W>,
        mut data: Data,
        in_kafka: Option<i32>,
    ) -> Result<(), Stop> {
        let stored = keeper.text(secret::PASSWORD).and_then(secret::password_in);
        let password = match (keeper.spec.password_source(), &stored) {
            (Some(source), _) => keeper.lent_password(source).await?,
            (None, Some(stored)) if !keeper.is_to_be_rotated() => stored.clone(),
            (None, _) => keeper.writer.new_password().map_err(unavailable)?,
        };
        data.extend(secret::password_data(keeper.principal, &password));
        // A Secret that was restored, or that another cluster's operator wrote, proves nothing here.
        let cluster = self.users(|_, context| {
            let scope = context.tenancy.scope();
            format!("{}/{:?}", scope.cluster_namespace, scope.selector)
        });
        let digest = |keeper: &Keeper<'_, W>| {
            let uid = keeper.secret.as_ref().map_or("", |s| &s.metadata.uid);
            keeper
                .writer
                .digest(&format!("{cluster} {uid} {}", password.0))
        };
        let applied = keeper.text(secret::APPLIED).and_then(|text| {
            let iterations = text.strip_prefix(&digest(keeper))?.trim().parse().ok();
            iterations.filter(|iterations| OUR_ITERATIONS.contains(iterations))
        });
        let write = match stored.as_ref() == Some(&password) {
            true => SecretWrite::Updated,
            false => SecretWrite::NewPassword,
        };
        if applied.is_none() {
            self.store(keeper, data.clone(), write).await?;
        }
        let iterations = applied.unwrap_or_else(|| keeper.new_iterations(in_kafka));
        if in_kafka != Some(iterations) {
            let password = password.clone();
            let change = AccessChange::SetPassword {
                password,
                iterations,
            };
            self.apply(keeper.principal, [change]).await?;
        }
        let applied = format!("{} {iterations}", digest(keeper));
        data.insert(secret::APPLIED.into(), applied.into());
        self.store(keeper, data, write).await
    }

    async fn keep_certificate(
        &mut self,
        keeper: &mut Keeper<'_, W>,
        mut data: Data,
    ) -> Result<(), Stop> {
        let (writer, now) = (keeper.writer, self.reader.now());
        let name = keeper.principal.trim_start_matches("CN=");
        let (validity_days, renewal_days) = keeper.spec.certificate_days();
        let expiry = |certificate: &_| {
            let validity = writer
                .validity(certificate)
                .filter(|v| v.common_name == name)?;
            let renewal = SignedDuration::from_hours(24 * i64::from(renewal_days));
            Some(Expiry {
                renewal: validity.until.checked_sub(renewal).ok()?,
                end: validity.until,
            })
        };
        let stored = keeper.secret.as_ref().and_then(Secret::certificate);
        // So that the alert also fires for a certificate that cannot be renewed.
        let ends = stored.as_ref().and_then(expiry);
        self.users(|users, _| {
            users
                .secrets
                .note_end(&self.report.key, ends.map(|e| e.end))
        });

        let mut ca = writer
            .authorities()
            .await
            .clients_ca
            .clone()
            .map_err(unavailable)?;
        let is_good = ends.is_some_and(|ends| now < ends.renewal)
            && keeper.entry(secret::CA) == Some(&ca)
            && !keeper.is_to_be_rotated();
        let (certificate, write) = match stored {
            Some(stored) if is_good => (stored, SecretWrite::Updated),
            _ => {
                let issued = writer
                    .issue(name, validity_days)
                    .await
                    .map_err(unavailable)?;
                ca = issued.ca;
                (issued.certificate, SecretWrite::NewCertificate)
            }
        };
        let key_store = keeper.entry(secret::KEY_STORE).filter(|_| is_good);
        let key_store = match key_store.zip(keeper.text(secret::KEY_STORE_PASSWORD)) {
            Some((store, password)) => (store.to_vec(), Password(password.to_owned())),
            None => {
                let password = writer.new_password().map_err(unavailable)?;
                let store = writer.key_store(name, &certificate, &password);
                (store.map_err(unavailable)?, password)
            }
        };
        data.extend(secret::certificate_data(&certificate, &ca, &key_store));
        keeper.check.expiry = expiry(&certificate);
        self.store(keeper, data, write).await
    }

    /// Writes the Secret, unless that would change nothing.
    async fn store(
        &mut self,
        keeper: &mut Keeper<'_, W>,
        data: Data,
        write: SecretWrite,
    ) -> Result<(), Stop> {
        let old = keeper.secret.as_ref();
        let new = Secret::of(&keeper.check.user, keeper.spec, old, data);
        if old != Some(&new) {
            keeper.secret = Some(keeper.writer.write_secret(old, &new).await?);
            self.report.secret = Some(write);
        }
        Ok(())
    }
}

/// One user's Secret, while it is being brought in order.
struct Keeper<'a, W> {
    writer: &'a W,
    spec: &'a UserSpec,
    principal: &'a str,
    secret: Option<Secret>,
    check: Check,
}

impl<W: UserWriter> Keeper<'_, W> {
    fn entry(&self, key: &str) -> Option<&[u8]> {
        self.secret.as_ref()?.data.get(key).map(Vec::as_slice)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.secret.as_ref()?.text(key)
    }

    /// Each password gets another number, so that a Secret that is put back to an earlier one shows.
    fn new_iterations(&self, in_kafka: Option<i32>) -> i32 {
        let version = self.secret.as_ref().and_then(|s| s.metadata.version());
        let start = version.unwrap_or(0) % OUR_ITERATIONS.len() as u64;
        let mut numbers = OUR_ITERATIONS.cycle().skip(start as usize);
        numbers.find(|n| in_kafka != Some(*n)).unwrap_or_default()
    }

    fn is_to_be_rotated(&self) -> bool {
        let secret = self.secret.as_ref();
        secret.is_some_and(|secret| secret.is_to_be_rotated(&self.check.user))
    }

    async fn connection(&self, listener: Option<&Listener>) -> Result<Data, Finding> {
        let trusted = match listener.is_some_and(Listener::is_encrypted) {
            true => self.writer.authorities().await.listener_ca.clone(),
            false => Ok(None),
        };
        // What was trusted before is better than nothing.
        let trusted = match (trusted, self.entry(secret::TRUSTED)) {
            (Err(_), Some(before)) => Some(before.to_vec()),
            (trusted, _) => trusted.map_err(unavailable)?,
        };
        Ok(secret::connection_data(listener, trusted.as_deref()))
    }

    async fn lent_password(&mut self, source: &SecretKeyRef) -> Result<Password, Stop> {
        let key = Key::new(&self.check.user.metadata.namespace, &source.name);
        let lender = match is_subdomain(&source.name) {
            true => self.writer.read_secret(&key).await?,
            false => None,
        };
        let version = lender.as_ref().and_then(|s| s.metadata.version());
        self.check.versions.push((key, version.unwrap_or(0)));
        let lender = lender.ok_or_else(|| "does not exist".to_owned());
        lender.and_then(|s| s.lent_password(source)).map_err(|why| {
            let message = format!("the password's Secret {} {why}", quoted(&source.name));
            let field = "spec.authentication.password";
            Finding::refuse(Reason::InvalidConfig, "password", field, message).into()
        })
    }
}

fn taken(user: &User) -> Finding {
    let message = format!(
        "the Secret {} exists and is not this user's, so it is left alone; delete it, or give the \
         user another name",
        quoted(&user.metadata.name)
    );
    Finding::refuse(Reason::ResourceConflict, "secret", "metadata.name", message)
}

fn unavailable(why: String) -> Finding {
    let field = "spec.authentication";
    Finding::refuse(Reason::InternalError, "credentials", field, why).transient(true)
}

/// A full quota or a bad label is for the tenant to mend, who cannot read our log.
fn shown_in_status(stop: Stop) -> Stop {
    match stop {
        Stop::Api(ApiError::Failed(why)) => {
            unavailable(format!("cannot keep the Secret: {why}")).into()
        }
        other => other,
    }
}
