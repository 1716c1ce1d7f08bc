//! The names at which one tenant's territory can give way to another's.

use std::collections::BTreeSet;

use super::policy::{PLACEHOLDER, TopicPattern};
use super::scope::is_namespace_name;
use super::{Platform, Territory};
use crate::kafka::acl::Pattern;
use crate::kafka::{INTERNAL_TOPICS, starts_with_folded};

#[derive(Debug, Clone, Default)]
pub(super) struct Borders {
    patterns: BTreeSet<Pattern>,
    /// Prefix templates that also serve namespaces which have not been seen.
    open_templates: BTreeSet<String>,
}

impl Borders {
    pub(super) fn of(platform: &Platform) -> Self {
        let mut borders = Self::default();
        let patterns = &mut borders.patterns;
        patterns.extend(INTERNAL_TOPICS.map(Pattern::literal));
        for policy in platform.policies() {
            let spec = &policy.spec;
            patterns.extend(spec.reserved_prefixes.iter().flatten().map(Pattern::prefix));
            let owned = spec.owned_topics.iter().flatten();
            let owned = owned.filter_map(|text| TopicPattern::parse(text));
            patterns.extend(owned.map(Pattern::from));
            match &spec.topic_name_prefix {
                Some(prefix) if !prefix.contains(PLACEHOLDER) => {
                    patterns.insert(Pattern::prefix(prefix));
                }
                Some(template) if !policy.namespaces().iter().all(|n| is_namespace_name(n)) => {
                    borders.open_templates.insert(template.clone());
                }
                _ => {}
            }
        }
        borders
    }

    pub(super) fn add(&mut self, territory: &Territory) {
        self.patterns.insert(Pattern::prefix(territory.prefix()));
    }

    pub(super) fn under<'a>(&'a self, prefix: &'a Pattern) -> impl Iterator<Item = &'a Pattern> {
        let from = self.patterns.range(prefix..);
        from.take_while(|border| prefix.covers(border))
    }

    /// The templates that could give some name with this start to a namespace. Each comes with
    /// the namespace that the start itself spells, if it has all of that one's prefix.
    pub(super) fn templates_near<'a>(
        &'a self,
        start: &'a str,
    ) -> impl Iterator<Item = Option<&'a str>> {
        self.open_templates.iter().filter_map(move |template| {
            let (head, _) = template.split_once(PLACEHOLDER)?;
            let rest = start.strip_prefix(head).unwrap_or_default();
            let namespace = rest.split(['.', '_']).next().unwrap_or_default();
            let is_spelt = start.starts_with(&template.replace(PLACEHOLDER, namespace));
            (starts_with_folded(start, head) || starts_with_folded(head, start))
                .then_some(is_spelt.then_some(namespace))
        })
    }
}
