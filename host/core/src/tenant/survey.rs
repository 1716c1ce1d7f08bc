//! What Kafka holds at one moment, and each tenant's sums.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::index::Index;
use crate::kafka::{ListedTopic, Sizes};
use crate::tenancy::{Territories, Territory};
use crate::topic::Usage;

#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub taken: Timestamp,
    pub topics: BTreeMap<String, Surveyed>,
    /// What the quotas on bytes counted at that moment: by tenant, and by topic.
    pub(super) tenants_counted: BTreeMap<Territory, Usage>,
    pub(super) topics_counted: BTreeMap<String, Usage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Surveyed {
    pub partitions: u32,
    pub replicas: u32,
    /// On disk, with all replicas.
    pub size: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sums {
    pub topics: u64,
    pub partitions: u64,
    /// `None` when the size of any topic is unknown, since a part must not pass for the whole.
    pub size_bytes: Option<u64>,
}

impl<'a> std::iter::Sum<&'a Surveyed> for Sums {
    fn sum<I: Iterator<Item = &'a Surveyed>>(topics: I) -> Self {
        let none = Self {
            topics: 0,
            partitions: 0,
            size_bytes: Some(0),
        };
        topics.fold(none, |sum, topic| Self {
            topics: sum.topics + 1,
            partitions: sum.partitions + u64::from(topic.partitions),
            size_bytes: (sum.size_bytes.zip(topic.size)).map(|(a, b)| a.saturating_add(b)),
        })
    }
}

impl Survey {
    pub fn new(
        taken: Timestamp,
        topics: impl IntoIterator<Item = ListedTopic>,
        sizes: Option<&Sizes>,
    ) -> Self {
        let survey = |topic: ListedTopic| {
            let (partitions, replicas) = (topic.partitions, topic.replicas);
            let surveyed = Surveyed {
                partitions,
                replicas,
                size: sizes.and_then(|sizes| sizes.on_disk(&topic.name, partitions, replicas)),
            };
            (topic.name, surveyed)
        };
        Self {
            taken,
            topics: topics.into_iter().map(survey).collect(),
            ..Self::default()
        }
    }

    /// The topics that a quota would count for a tenant.
    pub fn of_tenant(
        &self,
        territories: &Territories,
        territory: &Territory,
    ) -> Vec<(&String, &Surveyed)> {
        let listed = territories.prefixes_of(territory);
        let under = listed.select(&self.topics);
        let own = under.filter(|(name, _)| territories.counts(territory, name));
        own.filter_map(|(name, _)| self.topics.get_key_value(name))
            .collect()
    }
}

impl Index {
    pub fn surveyed(&mut self, mut survey: Survey) {
        let metered = self.tenant_quotas().into_values();
        for tenant in metered.filter(|tenant| tenant.with_bytes) {
            let Some(usage) = tenant.usage else { continue };
            let counted = self.topics().quotas.counted(&tenant.territory);
            let counted = counted.map(|(name, usage)| (name.clone(), *usage));
            survey.topics_counted.extend(counted);
            survey.tenants_counted.insert(tenant.territory, usage);
        }
        self.tenants.survey = Some(survey);
    }

    /// By prefix, as of the last survey. Home has what no tenant has.
    pub fn tenant_sums(&self) -> BTreeMap<String, Sums> {
        let (territories, mut sums) = (self.tenancy().territories(), BTreeMap::new());
        let Some(survey) = &self.tenants.survey else {
            return sums;
        };
        for namespace in territories.known_namespaces() {
            let territory = &self.tenancy().rules(namespace).territory;
            if !matches!(territory, Territory::Shut(_)) {
                let topics = || survey.of_tenant(territories, territory).into_iter();
                sums.entry(territory.prefix().to_owned())
                    .or_insert_with(|| topics().map(|(_, topic)| topic).sum());
            }
        }
        sums
    }
}
