//! What every step of a run needs to know.

use serde_json::Value;
use topickeeper_yaml::Level;

use super::overlay::Bases;
use crate::{ConvertError, Converted, Converters, Goal, HandledKind, Purpose};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub converters: &'a Converters,
    pub goal: &'a Goal,
    pub purpose: Purpose,
    /// For a patch, what selects the resources that it is laid over.
    pub targets: &'a [Value],
    /// For a template, the text that stands for its actions.
    pub marker: Option<&'a str>,
    /// How many strings this text is written inside.
    pub nesting: usize,
    /// The API versions that this run leaves behind.
    pub left_behind: &'a [String],
    /// The objects of this run that some converter wants to see beside another.
    pub neighbours: &'a [&'a Value],
    pub neighbours_of_templates: &'a [&'a Value],
    pub bases: &'a Bases<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn for_patch(self, targets: &'a [Value]) -> Self {
        Self {
            purpose: Purpose::Patch,
            targets,
            ..self
        }
    }

    pub(super) fn convert(self, object: &Value) -> Result<Converted, ConvertError> {
        let related = self
            .converters
            .related(object, self.neighbours.iter().copied());
        self.converters
            .convert_marked(object, self.goal, self.purpose, Some(&related), self.marker)
    }

    /// The version that something which names none was most likely written for.
    pub(super) fn version_before(self, kind: &'a HandledKind) -> &'a str {
        let wanted = self.goal.version_for(kind);
        let other = kind.versions.iter().rfind(|version| *version != wanted);
        other.map_or(wanted, String::as_str)
    }

    /// After an upgrade the other versions are gone. After a step back they may still be served.
    pub(super) fn level_of_left(self) -> Level {
        let goes_back = |kind: &HandledKind| {
            let mut older = kind.versions.iter().rev().skip(1);
            older.any(|version| version == self.goal.version_for(kind))
        };
        match self.converters.kinds().any(goes_back) {
            true => Level::Warning,
            false => Level::Error,
        }
    }
}
