//! Settings as the environment of a container.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::{Group, Setting};

/// Values by variable. It may hold passwords, so it is not `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variables(BTreeMap<String, String>);

/// A variable whose value its setting does not take.
#[derive(Debug, Clone, thiserror::Error)]
#[error("--{}: {problem}", setting.flag())]
pub struct Rejected {
    pub setting: &'static Setting,
    problem: String,
}

impl Variables {
    /// Those of this process that are UTF-8.
    pub fn of_process() -> Self {
        let text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(text).collect()
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.0.get(name).map(String::as_str);
        value.filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Whether any variable of the setting is here.
    pub fn names(&self, setting: &Setting) -> bool {
        setting
            .variables()
            .iter()
            .any(|name| self.0.contains_key(name))
    }

    /// Makes these variables say what `settings` do. Those that already do keep their spelling, and
    /// those that are no setting stay.
    pub fn write<G: Group>(&mut self, settings: &G) {
        let (mut old, mut new) = (G::default(), settings.clone());
        old.read(self);
        for (old, new) in old.fields().iter().zip(new.fields()) {
            if old.text() != new.text() {
                for name in new.setting.variables() {
                    self.0.remove(&name);
                }
                self.0
                    .extend(new.text().map(|text| (new.setting.variable(), text)));
            }
        }
    }

    pub(crate) fn read_into(&self, group: &mut impl Group) -> Vec<Rejected> {
        let mut rejected = Vec::new();
        for mut field in group.fields() {
            let setting = field.setting;
            match setting.find(|name| self.0.get(name)) {
                Some((_, text)) => {
                    rejected.extend(
                        field
                            .set(text)
                            .err()
                            .map(|problem| Rejected { setting, problem }),
                    );
                }
                None if self.names(setting) => field.reset(),
                None => {}
            }
        }
        rejected
    }
}

impl FromIterator<(String, String)> for Variables {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Extend<(String, String)> for Variables {
    fn extend<I: IntoIterator<Item = (String, String)>>(&mut self, entries: I) {
        self.0.extend(entries);
    }
}

impl IntoIterator for Variables {
    type Item = (String, String);
    type IntoIter = std::collections::btree_map::IntoIter<String, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
