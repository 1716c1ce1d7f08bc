//! Changes that a person has to agree to.

use serde_json::{Map, Value, json};

use crate::bindings::topickeeper::convert::types::{Edit, Severity, Step, Suggestion, Transfer};
use crate::{Draft, Path, Purpose};

/// A copy of the draft, on which a replacement is worked out.
pub struct Proposal {
    pub draft: Draft,
    obstacles: Vec<String>,
    caveats: Vec<String>,
    shown: Option<Value>,
    in_view: Vec<Path>,
}

impl Proposal {
    /// Says what a person must still do. The proposal is then never applied.
    pub fn needs_person(&mut self, what: impl Into<String>) {
        self.obstacles.push(what.into());
    }

    /// Says what to look out for, whoever applies the proposal.
    pub fn caveat(&mut self, what: impl Into<String>) {
        self.caveats.push(what.into());
    }

    /// Prints a field that does not change, so that the replacement reads as a whole.
    pub fn keep_in_view(&mut self, path: Path) {
        self.in_view.push(path);
    }

    /// Prints `replacement` in place of the fields that the proposal sets.
    pub fn show(&mut self, replacement: Value) {
        self.shown = Some(replacement);
    }
}

impl Draft {
    /// Refuses the field at `path`, and shows the replacement that `work_out` makes. Under
    /// `--apply-suggestions`, a replacement that needs no person is carried out.
    pub fn propose(
        &mut self,
        rule: &str,
        path: &Path,
        problem: &str,
        work_out: impl FnOnce(&mut Proposal),
    ) {
        if self.purpose() == Purpose::Serve {
            return;
        }
        let mut proposal = Proposal {
            draft: self.clone(),
            obstacles: Vec::new(),
            caveats: Vec::new(),
            shown: None,
            in_view: Vec::new(),
        };
        proposal.draft.because(problem);
        work_out(&mut proposal);
        if self.purpose() == Purpose::Patch {
            proposal.needs_person("This is a patch, so the change has to be fitted to its base");
        }
        let Proposal {
            draft,
            mut obstacles,
            caveats,
            shown,
            in_view,
        } = proposal;
        let refusals = draft.findings[self.findings.len()..]
            .iter()
            .filter(|found| found.severity == Severity::Refuse);
        obstacles.extend(refusals.map(|found| found.message.clone()));
        let mechanical = obstacles.is_empty();
        if mechanical && self.applies_suggestions() {
            *self = draft;
            self.note(
                rule,
                path,
                format!("{problem}, so the suggested replacement was applied"),
            );
            caveats
                .into_iter()
                .for_each(|caveat| self.warn(rule, path, caveat));
            return;
        }
        let edits = &draft.edits[self.edits.len()..];
        // What is shown in their place is more than the edits make, so they alone would lose it.
        let merge = shown.is_none().then(|| {
            let edits: Vec<_> = edits.iter().map(as_json).collect();
            let merge = json!({"edits": edits, "toDecide": obstacles});
            ("merge".into(), merge.to_string())
        });
        let mut paths = targets(edits);
        paths.extend(in_view.iter().map(|path| path.0.as_slice()));
        let replacement = shown.unwrap_or_else(|| project(&draft.value, &paths));
        let mut sentences = vec![problem.to_owned()];
        for sentence in obstacles.into_iter().chain(caveats) {
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        let suggestion = Suggestion {
            replacement: replacement.to_string(),
            mechanical,
        };
        self.report(
            Severity::Refuse,
            rule,
            path.clone(),
            sentences.join(". "),
            Some((suggestion, Vec::from_iter(merge))),
        );
    }
}

fn as_json(edit: &Edit) -> Value {
    let steps = |path: &[Step]| -> Value {
        let step = |step: &Step| match step {
            Step::Key(key) => json!(key),
            Step::Index(index) => json!(index),
        };
        path.iter().map(step).collect()
    };
    let transfer = |op: &str, ends: &Transfer| json!({"op": op, "source": steps(&ends.source), "target": steps(&ends.target)});
    match edit {
        Edit::Set(set) => {
            let value: Value = serde_json::from_str(&set.value).unwrap_or_default();
            json!({"op": "set", "path": steps(&set.path), "value": value})
        }
        Edit::Remove(path) => json!({"op": "remove", "path": steps(path)}),
        Edit::Move(ends) => transfer("move", ends),
        Edit::Copy(ends) => transfer("copy", ends),
    }
}

fn targets(edits: &[Edit]) -> Vec<&[Step]> {
    let written = edits.iter().filter_map(|edit| match edit {
        Edit::Set(assignment) => Some(assignment.path.as_slice()),
        Edit::Move(transfer) | Edit::Copy(transfer) => Some(transfer.target.as_slice()),
        Edit::Remove(_) => None,
    });
    written.collect()
}

/// The parts of `value` at `paths`. Items of lists keep the field that tells them apart.
fn project(value: &Value, paths: &[&[Step]]) -> Value {
    if paths.iter().any(|path| path.is_empty()) {
        return value.clone();
    }
    let below = |step: Step, child: &Value| {
        let rest: Vec<_> = paths
            .iter()
            .filter(|path| path[0] == step)
            .map(|path| &path[1..])
            .collect();
        (!rest.is_empty()).then(|| project(child, &rest))
    };
    match value {
        Value::Array(items) => {
            let items = items.iter().zip(0..);
            items
                .filter_map(|(item, index)| below(Step::Index(index), item))
                .collect()
        }
        Value::Object(fields) => {
            let kept = fields.iter().filter_map(|(key, child)| {
                let names_it = matches!(key.as_str(), "name" | "alias").then(|| child.clone());
                Some((
                    key.clone(),
                    below(Step::Key(key.clone()), child).or(names_it)?,
                ))
            });
            kept.collect::<Map<_, _>>().into()
        }
        scalar => scalar.clone(),
    }
}
