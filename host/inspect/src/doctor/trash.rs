//! Topics in the trash that somebody should look at.

use topickeeper_core::topic::DeletedTopic;

use super::{Check, Examination, Level};
use crate::text::shell_word;
use crate::view::View;

pub(super) fn examine(exam: &mut Examination<'_>, view: &View<'_>) {
    let trash = &view.resources.trash;
    if let Some(unseen) = &trash.unseen {
        exam.skip(Check::Trash, unseen);
    }
    if !trash.waived.is_empty() {
        let why = "the operator has no trash, for want of its CRD or of the right to it";
        exam.skip(Check::Trash, why);
    }
    let shown = |entry: &&DeletedTopic| view.shows(&entry.origin.namespace);
    for entry in trash.entries.iter().filter(shown) {
        let (name, origin) = (&entry.spec.topic_name, entry.origin.key());
        let message = match entry.held() {
            _ if entry.is_in_use() => {
                format!("{origin} was deleted, and clients still use its topic {name:?}")
            }
            Some(held) => format!(
                "the topic {name:?} of {origin} outlasts its due time, because {}; take it back, \
                 or delete its entry to keep it unowned",
                held.message
            ),
            None => continue,
        };
        let operator = match &exam.operator.deployment {
            Some(deployment) => format!("--operator={}", deployment.key),
            None => format!("--operator-namespace={}", entry.metadata.namespace),
        };
        let fix = match view.tenant() {
            None => exam.command(
                "topickeeper trash restore",
                &[&entry.metadata.name, &operator],
            ),
            Some(_) => format!(
                "echo {} | {}",
                shell_word(&entry.spec.manifest.to_string()),
                exam.command("kubectl apply", &["-f", "-"])
            ),
        };
        exam.found(Check::Trash, Level::Warning, message, fix);
    }
}
