//! What `topickeeper convert-file` does.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use topickeeper_convert::{
    Change, Converter, Converters, FileReport, Goal, HandledKind, Offer, Overlays, Seen,
    convert_files,
};
use topickeeper_yaml::{Position, Source};

use crate::files::{self, TextFile};
use crate::guests::{Guest, GuestConverter};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    files: Vec<TextFile>,
    /// Digests. Of several that handle a kind, the first has it.
    converters: Vec<String>,
    version: Option<String>,
    options: Vec<(String, String)>,
    apply_suggestions: bool,
    patch: bool,
}

/// Works the suggestion of one finding into its file.
#[derive(Deserialize)]
pub(crate) struct Merge {
    #[serde(flatten)]
    run: Task,
    file: String,
    code: String,
    line: usize,
    column: usize,
}

#[derive(Serialize)]
pub(crate) struct Outcome {
    /// Without those of a folder that have nothing to do with a conversion.
    files: Vec<FileOutcome>,
    kinds: Vec<HandledKind>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FileOutcome {
    report: FileReport,
    text: Option<String>,
    is_patch: bool,
    /// For each of the report's objects.
    changes: Vec<Vec<Change>>,
    offers: Vec<Offer>,
    seen: Vec<Seen>,
    #[serde(skip)]
    source: Source,
}

impl Task {
    pub(crate) fn perform(self) -> Result<Outcome, String> {
        let load = |digest: &String| -> Result<Arc<dyn Converter>, String> {
            let converter = GuestConverter::new(Guest::new(digest));
            Ok(Arc::new(
                converter.map_err(|cause| format!("The converter {cause}"))?,
            ))
        };
        let converters = self.converters.iter().map(load);
        let converters = Converters::new(converters.collect::<Result<_, _>>()?);
        let goal = Goal {
            version: self.version,
            apply_suggestions: self.apply_suggestions,
            options: self.options.into_iter().collect(),
            explain: true,
        };
        let (mut inputs, folder) = files::gather(self.files);
        let given = inputs
            .iter()
            .filter_map(|input| Some((input.real_path.clone()?, &input.source)));
        let overlays = Overlays::around(&given.collect(), &folder);
        inputs.retain(|input| {
            !input.from_folder
                || converters.may_concern(input.source.text())
                || overlays.may_point(input.real_path.as_deref(), &converters)
        });
        let files = inputs
            .iter()
            .map(|input| overlays.file(input.real_path.as_deref(), &input.source, self.patch));
        let files: Vec<_> = files.collect();
        let reports = convert_files(&files, &converters, &goal);
        let patches: Vec<_> = files.iter().map(|file| file.is_patch).collect();
        let outcomes =
            reports
                .into_iter()
                .zip(patches)
                .zip(inputs)
                .map(|((mut report, is_patch), input)| {
                    let objects = report.objects.iter_mut();
                    FileOutcome {
                        changes: objects
                            .map(|object| std::mem::take(&mut object.explained))
                            .collect(),
                        text: report.text.take(),
                        offers: std::mem::take(&mut report.offers),
                        seen: std::mem::take(&mut report.seen),
                        source: input.source,
                        is_patch,
                        report,
                    }
                });
        Ok(Outcome {
            files: outcomes.collect(),
            kinds: converters.kinds().cloned().collect(),
        })
    }
}

impl Merge {
    /// The file's new text, if the suggestion can be merged.
    pub(crate) fn perform(mut self) -> Result<Option<String>, String> {
        self.run.apply_suggestions = false;
        let (line, column) = (self.line, self.column);
        let is_it = |offer: &&Offer| {
            offer.code == self.code && offer.position == Some(Position { line, column })
        };
        let outcome = self.run.perform()?;
        let file = outcome
            .files
            .iter()
            .find(|file| file.report.file == self.file);
        Ok(file.and_then(|file| file.offers.iter().find(is_it)?.merged_into(&file.source)))
    }
}
