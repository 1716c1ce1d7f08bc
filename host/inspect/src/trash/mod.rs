//! `trash`: the topics whose resources were deleted, and what people can do with them.

mod empty;
mod listing;
mod release;
mod restore;
mod sight;

use anyhow::{Context, bail};
use topickeeper_core::tenancy::scope::Selection;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_kube::trash;
use topickeeper_terminal::count;

pub use self::listing::Listing;
pub(crate) use self::listing::due_text;
pub use self::release::find_entries;
pub(crate) use self::sight::Sight;
use crate::operator::Operator;
use crate::patience::Patience;
use crate::text::some;

/// What became of each entry. An error says why it is not as was asked.
pub type Results<'a> = Vec<(&'a DeletedTopic, anyhow::Result<()>)>;

/// One operator's entries.
pub struct Trash<'a> {
    operator: &'a Operator,
    pub entries: Vec<DeletedTopic>,
    /// What was left out.
    pub notes: Vec<String>,
}

impl<'a> Trash<'a> {
    /// With a `focus`, only what came from that namespace.
    pub async fn open(operator: &'a Operator, focus: Option<&str>) -> anyhow::Result<Self> {
        if operator.is_known {
            operator.must_watch(focus)?;
        }
        let own = &operator.scope.operator_namespace;
        let mut entries = list(operator).await?;
        entries.retain(|entry| focus.is_none_or(|focus| entry.origin.namespace == focus));
        let total = entries.len();
        // After `uninstall`, nothing tells whose they were.
        if operator.is_known {
            entries.retain(|entry| operator.scope.select_topic(&entry.origin) == Selection::Ours);
        }
        entries.sort_by_key(|entry| (entry.origin.key(), entry.spec.deleted_at));
        let others = (total > entries.len()).then(|| {
            format!(
                "left out {} in {own} that this operator does not take",
                count(total - entries.len(), "DeletedKafkaTopic")
            )
        });
        Ok(Self {
            operator,
            entries,
            notes: others.into_iter().collect(),
        })
    }

    /// Each name is an entry's, a Kafka name or `NAMESPACE/RESOURCE`, and must mean one entry.
    pub fn named(&self, names: &[String]) -> anyhow::Result<Vec<&DeletedTopic>> {
        let mut chosen: Vec<&DeletedTopic> = Vec::new();
        for name in names {
            let found: Vec<_> = self.entries.iter().filter(|e| means(name, e)).collect();
            match found[..] {
                [entry] if chosen.contains(&entry) => {}
                [entry] => chosen.push(entry),
                [] => bail!(
                    "found no {name:?} in the trash, so nothing is changed; give an entry's name, \
                     a Kafka name or NAMESPACE/RESOURCE, as `topickeeper trash` lists them"
                ),
                _ => {
                    let names: Vec<_> = found.iter().map(|e| &e.metadata.name).collect();
                    bail!("{name:?} could mean {}; say which", some(&names))
                }
            }
        }
        Ok(chosen)
    }
}

fn means(name: &str, entry: &DeletedTopic) -> bool {
    let origin = entry.origin.key().to_string();
    [&entry.metadata.name, &entry.spec.topic_name, &origin]
        .iter()
        .any(|known| *known == name)
}

async fn list(operator: &Operator) -> anyhow::Result<Vec<DeletedTopic>> {
    let own = &operator.scope.operator_namespace;
    let listed = trash::list(&operator.client, Some(own)).await;
    let listed = listed.map_err(|refusal| match refusal.code {
        Some(403) => anyhow::anyhow!(
            "cannot list the trash in {own}: {refusal}. Without that right, apply a KafkaTopic \
             again to take its topic back; to delete the topic, apply it with the annotation \
             topickeeper/confirm: delete, then delete it"
        ),
        _ => anyhow::anyhow!("cannot list the trash in {own}: {refusal}"),
    })?;
    listed.context(
        "this cluster has no trash, so deletions wait behind their finalizers; \
         `topickeeper install --crds-only` adds its CRD",
    )
}
