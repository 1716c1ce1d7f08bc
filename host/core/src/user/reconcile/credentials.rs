//! Keeps a user's Secret, and the password that Kafka has for it.
//!
//! The Secret is the record: a password is stored there before Kafka gets it, and a new one is made
//! only where the API server itself has said that there is none.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Reconciler, SecretWrite, Stop};
use crate::effects::ApiError;
use crate::kafka::principal::{AccessChange, Password, StoredPassword};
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
        let lacks_password =
            login == Login::ScramSha512 && known.surely.password != Some(StoredPassword::Ours);
        let Some((writer, user)) = self.writer.zip(self.report.user.clone()) else {
            let unknown = AccessChange::SetPassword(Password(String::new()));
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
            let kept = self.keep(&mut keeper, lacks_password).await;
            if kept.is_ok() {
                self.users(|users, _| users.secrets.record(keeper.check));
            }
            kept.map_err(shown_in_status)?;
        }
        let has_secret = matches!(login, Login::ScramSha512 | Login::Tls);
        self.status.secret = has_secret.then(|| self.report.key.name.clone());
        Ok(())
    }

    async fn keep(&mut self, keeper: &mut Keeper<'_, W>, lacks_password: bool) -> Result<(), Stop> {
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
                self.keep_password(keeper, data, lacks_password).await?;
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
        lacks_password: bool,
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
        let is_applied = keeper.text(secret::APPLIED) == Some(&digest(keeper));
        let write = match stored.as_ref() == Some(&password) {
            true => SecretWrite::Updated,
            false => SecretWrite::NewPassword,
        };
        if !is_applied {
            self.store(keeper, data.clone(), write).await?;
        }
        if !is_applied || lacks_password {
            let change = AccessChange::SetPassword(password.clone());
            self.apply(keeper.principal, [change]).await?;
        }
        data.insert(secret::APPLIED.into(), digest(keeper).into());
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
