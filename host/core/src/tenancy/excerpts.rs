//! The platform's policies as one tenant may see them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::narrowing::drop_nulls;
use super::platform::closest_pattern;
use super::policy::TopicPattern;
use super::{Policy, Territories};
use crate::kafka::{NamePrefixes, starts_with_folded};
use crate::modules::ModuleSource;
use crate::object::Key;

impl Territories {
    /// The specs of the platform policies that govern a namespace, with the same precedence. Owned
    /// and reserved names are left out, since those of other policies count too.
    pub(crate) fn excerpts(
        &self,
        namespace: &str,
        ground: &NamePrefixes,
        may_tell: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (Key, Value)> {
        let concerns = move |text: &String| match TopicPattern::parse(text) {
            Some(TopicPattern::Prefix(prefix)) if ground.iter().any(|g| g.starts_with(prefix)) => {
                true
            }
            pattern => pattern.is_some_and(|pattern| may_tell(pattern.text())),
        };
        let excerpt = move |policy: &Policy| {
            let mut spec = policy.spec.clone();
            let pattern = closest_pattern(spec.namespaces.as_ref()?, namespace)?;
            spec.namespaces = Some(vec![pattern.clone()]);
            (spec.owned_topics, spec.reserved_prefixes) = (None, None);
            if let Some(exceptions) = &mut spec.exceptions {
                exceptions.retain_mut(|exception| {
                    exception.topics.retain(&concerns);
                    !exception.topics.is_empty()
                });
            }
            // The settings of the platform's own modules may hold anything.
            if let Some(modules) = &mut spec.modules {
                modules.retain(|m| matches!(m.source.parse(), Ok(ModuleSource::Builtin(_))));
            }
            spec.exceptions.take_if(|list| list.is_empty());
            spec.modules.take_if(|list| list.is_empty());
            let mut spec = json!(spec);
            drop_nulls(&mut spec);
            Some((policy.key(), spec))
        };
        let governing: Vec<_> = self.platform.matching(namespace).policies().collect();
        governing.into_iter().filter_map(excerpt)
    }

    /// The reserved prefixes that hold for a namespace, and lie in or over its ground.
    pub(crate) fn reserved_in(&self, namespace: &str, ground: &NamePrefixes) -> BTreeSet<String> {
        let bears = |prefix: &&String| {
            let meets = |own| starts_with_folded(prefix, own) || starts_with_folded(own, prefix);
            let beyond = prefix.len().saturating_sub(1);
            ground.iter().any(meets) && self.reserved_over(namespace, prefix, beyond).is_some()
        };
        let lists = self.platform.policies();
        let reserved = lists.flat_map(|policy| policy.spec.reserved_prefixes.iter().flatten());
        reserved.filter(bears).cloned().collect()
    }
}
