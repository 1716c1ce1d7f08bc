//! The last lines that `convert-file` prints.

use topickeeper_convert::{FileReport, Status};
use topickeeper_migrate::{Conversion, LogLevel};
use topickeeper_terminal::count;

/// How many files came to each end.
pub(super) struct Tally {
    pub changed: usize,
    pub incomplete: usize,
    pub refused: usize,
    /// Files outside the run that need a change.
    pub others: usize,
}

impl Tally {
    pub fn of(reports: &[FileReport], unreadable: usize, others: usize) -> Self {
        let with = |status| {
            reports
                .iter()
                .filter(|report| report.status == status)
                .count()
        };
        Self {
            changed: reports
                .iter()
                .filter(|report| report.text.is_some())
                .count(),
            incomplete: with(Status::Incomplete),
            refused: with(Status::Refused) + unreadable,
            others,
        }
    }

    pub fn print(&self, conversion: &Conversion, reports: &[FileReport], written: bool) {
        let mut resources = 0;
        for report in reports {
            for object in report.objects.iter().filter(|object| object.converted) {
                resources += 1;
                let name = object.name.as_deref().unwrap_or_default();
                let (place, changes) = (
                    format!("{}:{}", report.file, object.line),
                    object.changes.join(", "),
                );
                conversion.log(
                    LogLevel::Debug,
                    format!("{place}: {} {name}: {changes}", object.kind),
                );
            }
        }
        let verb = if written {
            "converted"
        } else {
            "would convert"
        };
        let done = match resources {
            0 => format!("{verb} references in"),
            _ => format!("{verb} {} in", count(resources, "resource")),
        };
        let parts = [
            (
                self.changed,
                format!("{done} {}", count(self.changed, "file")),
            ),
            (
                self.incomplete,
                format!("{} to finish by hand", count(self.incomplete, "file")),
            ),
            (
                self.refused,
                format!("{} refused and left untouched", count(self.refused, "file")),
            ),
            (
                self.others,
                format!("{} to look at", count(self.others, "other file")),
            ),
        ];
        let parts: Vec<_> = parts
            .into_iter()
            .filter(|(files, _)| *files > 0)
            .map(|(_, text)| text)
            .collect();
        let line = if parts.is_empty() {
            "nothing to convert".into()
        } else {
            parts.join("; ")
        };
        conversion.log(LogLevel::Info, line);
    }
}
