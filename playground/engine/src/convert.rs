//! What `topickeeper convert-file` does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use topickeeper_convert::{
    Conversion, Converter, Converters, File, FileReport, Goal, HandledKind, Request, convert_files,
};
use topickeeper_yaml::{Source, printable, to_yaml};

use crate::guests::{Guest, GuestConverter};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    text: String,
    /// Digests. Of several that handle a kind, the first has it.
    converters: Vec<String>,
    version: Option<String>,
    layout: Option<String>,
    apply_suggestions: bool,
    patch: bool,
}

#[derive(Serialize)]
pub(crate) struct Outcome {
    report: FileReport,
    text: Option<String>,
    kinds: Vec<HandledKind>,
    /// By the `help` of the diagnostic that prints them.
    suggestions: Suggestions,
}

type Suggestions = BTreeMap<String, Suggestion>;

#[derive(Clone, Serialize)]
struct Suggestion {
    yaml: String,
    mechanical: bool,
}

/// Keeps a converter's suggestions, which a report holds only as prose.
struct Watched {
    converter: GuestConverter,
    suggestions: Arc<Mutex<Suggestions>>,
}

impl Task {
    pub(crate) fn perform(self) -> Result<Outcome, String> {
        let suggestions = Arc::<Mutex<Suggestions>>::default();
        let load = |digest: &String| -> Result<Arc<dyn Converter>, String> {
            let converter = GuestConverter::new(Guest::new(digest));
            Ok(Arc::new(Watched {
                converter: converter.map_err(|cause| format!("The converter {cause}"))?,
                suggestions: suggestions.clone(),
            }))
        };
        let converters = self.converters.iter().map(load);
        let converters = Converters::new(converters.collect::<Result<_, _>>()?);
        let goal = Goal {
            version: self.version,
            apply_suggestions: self.apply_suggestions,
            options: self
                .layout
                .map(|release| ("layout".into(), release))
                .into_iter()
                .collect(),
        };
        let file = File {
            source: &Source::new("manifests.yaml", self.text),
            is_patch: self.patch,
            targets: &[],
        };
        let mut report = convert_files(&[file], &converters, &goal).remove(0);
        Ok(Outcome {
            text: report.text.take(),
            report,
            kinds: converters.kinds().cloned().collect(),
            suggestions: suggestions
                .lock()
                .map(|all| all.clone())
                .unwrap_or_default(),
        })
    }
}

impl Converter for Watched {
    fn kinds(&self) -> &[HandledKind] {
        self.converter.kinds()
    }

    fn convert(&self, request: &Request) -> Result<Conversion, String> {
        let conversion = self.converter.convert(request)?;
        let offered = conversion.findings.iter().filter_map(|finding| {
            let given = finding.suggestion.as_ref()?;
            let suggestion = Suggestion {
                yaml: printable(&to_yaml(&given.replacement)),
                mechanical: given.mechanical,
            };
            Some((finding.diagnostic().help?, suggestion))
        });
        if let Ok(mut all) = self.suggestions.lock() {
            all.extend(offered);
        }
        Ok(conversion)
    }
}
