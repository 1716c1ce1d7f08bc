//! What there is to say about one resource, before it is pointed at the text.

use std::cmp::Reverse;

use topickeeper_yaml::{Diagnostic, FieldPath, Level, Object, Source};

/// Finding a field's place takes a search of its mapping, so all of them would take quadratic time.
const MOST_SHOWN: usize = 50;

pub(crate) struct Remark {
    place: Place,
    diagnostic: Diagnostic,
}

pub(crate) enum Place {
    Printed(String),
    Steps(FieldPath),
}

impl From<&str> for Place {
    fn from(field: &str) -> Self {
        Self::Printed(field.into())
    }
}

impl From<FieldPath> for Place {
    fn from(path: FieldPath) -> Self {
        Self::Steps(path)
    }
}

impl Remark {
    pub(crate) fn new(
        level: Level,
        code: &str,
        place: impl Into<Place>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            place: place.into(),
            diagnostic: Diagnostic::new(level, code, message),
        }
    }

    pub(crate) fn error(code: &str, place: impl Into<Place>, message: impl Into<String>) -> Self {
        Self::new(Level::Error, code, place, message)
    }

    pub(crate) fn warning(code: &str, place: impl Into<Place>, message: impl Into<String>) -> Self {
        Self::new(Level::Warning, code, place, message)
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.diagnostic = self.diagnostic.with_help(help);
        self
    }

    pub(crate) fn into_field_and_help(self) -> (String, String) {
        let field = match self.place {
            Place::Printed(field) => field,
            Place::Steps(path) => path.to_string(),
        };
        (field, self.diagnostic.help.unwrap_or_default())
    }
}

/// Gives the gravest remarks their places, and counts the rest.
pub(crate) fn locate(
    mut remarks: Vec<Remark>,
    source: &Source,
    object: &Object,
) -> Vec<Diagnostic> {
    if remarks.len() > MOST_SHOWN {
        remarks.sort_by_key(|remark| Reverse(remark.diagnostic.level));
        let message = format!(
            "{} more findings about this resource are not shown",
            remarks.len() - MOST_SHOWN
        );
        remarks.truncate(MOST_SHOWN);
        remarks.push(Remark::new(Level::Note, "limit", "metadata.name", message));
    }
    let placed = remarks.into_iter().map(|Remark { place, diagnostic }| {
        let span = match place {
            Place::Printed(field) => object.span(&field),
            Place::Steps(path) => object.span_of(&path),
        };
        diagnostic.at(source, span)
    });
    placed.collect()
}
