//! What the deletion of a KafkaUser does.

use super::ownership::Ownership;
use super::{Reconciler, SecretWrite, Stop, UserState};
use crate::effects::Definition;
use crate::object::Kind;
use crate::user::resource::principals;
use crate::user::{User, UserReader, UserWriter};

impl<R: UserReader, W: UserWriter> Reconciler<'_, R, W> {
    pub(super) async fn delete(&mut self, user: &User) -> Result<UserState, Stop> {
        if !user.has_finalizer() {
            return Ok(UserState::Absent);
        }
        let is_kept = match self.reader.definition(Kind::User).await? {
            Definition::Served | Definition::Listed => false,
            Definition::Withdrawn => true,
            Definition::Absent => return Err(Stop::Wait("the CRD of users")),
        };
        if !is_kept {
            self.observe().await?;
            for name in principals(&user.key()) {
                if let Ownership::Marked | Ownership::Recorded = self.ownership(&name) {
                    self.withdraw(&name).await?;
                }
            }
        }
        if let Some(writer) = self.writer
            && let Some(secret) = writer.read_secret(&user.key()).await?
            && secret.belongs_to(user)
        {
            if is_kept {
                let mut kept = secret.clone();
                kept.disown();
                writer.write_secret(Some(&secret), &kept).await?;
            } else {
                writer.delete_secret(&secret).await?;
                self.report.secret = Some(SecretWrite::Deleted);
            }
        }
        self.set_finalizer(false).await?;
        Ok(match is_kept {
            true => UserState::Kept,
            false => UserState::Withdrawn,
        })
    }
}
