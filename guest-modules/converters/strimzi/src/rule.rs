//! What a row of a rule table can do.

use topickeeper_convert_sdk::{Draft, Path, Proposal, Purpose};

use crate::placeholders::is_literal;

/// A pattern such as `spec.mirrors[].pause`, and what to do at each field that fits it.
pub type Rule = (&'static str, Action);

pub enum Action {
    /// Deletes it, for this reason.
    Delete(&'static str),
    /// Deletes it, and warns that behaviour changes: a rule id and the consequence.
    DeleteAndWarn(&'static str, &'static str),
    /// Gives it a new key. A field that has that key already wins.
    Rename(&'static str),
    /// Sets a key of this mapping when it is missing, unless the object is partial.
    Default(&'static str, u32),
    /// Acts only when the mapping's `type` is this one.
    IfType(&'static str, &'static Action),
    /// Refuses it, and works out a replacement: a rule id, the problem and the work.
    Propose(&'static str, &'static str, fn(&mut Proposal, &Path)),
    /// Deletes the keys of this mapping that only the listed types used.
    Prune(&'static [&'static str], &'static [&'static [&'static str]]),
    /// Refuses it, because the older release, which is named, has nothing like it.
    Unknown(&'static str),
    Call(fn(&mut Object, &Path)),
}

impl Action {
    /// For the edits that it makes. A function gives its own.
    fn reason(&self) -> &'static str {
        match self {
            Self::Delete(reason) | Self::DeleteAndWarn(_, reason) => reason,
            Self::Rename(_) => "the field has another name in that version, and the same meaning",
            Self::Default(..) => "v1 requires it, and this is the default that the operator used",
            Self::Prune(..) => "it belongs to a type that v1 does not have",
            Self::IfType(..) | Self::Propose(..) | Self::Unknown(_) | Self::Call(_) => "",
        }
    }
}

/// The draft, with what every rule wants to know about it.
pub struct Object<'a> {
    pub draft: &'a mut Draft,
    /// It lacks fields that live elsewhere, so it gets no defaults.
    pub partial: bool,
}

impl Object<'_> {
    pub fn follow(&mut self, rules: &[Rule]) {
        for (pattern, action) in rules {
            for path in self.draft.find(pattern) {
                self.act(action, &path);
            }
        }
    }

    /// True when the object is laid over a base, where null and false undo what the base says.
    pub fn is_patch(&self) -> bool {
        self.draft.purpose() == Purpose::Patch
    }

    fn act(&mut self, action: &Action, path: &Path) {
        let draft = &mut *self.draft;
        draft.because(action.reason());
        match *action {
            Action::Delete(_) => draft.remove(path),
            Action::DeleteAndWarn(rule, consequence) => {
                if draft.has(path) {
                    draft.warn(rule, path, format!("{path} is removed: {consequence}"));
                }
                draft.remove(path);
            }
            Action::Rename(key) => {
                rename(draft, path, &path.sibling(key));
            }
            Action::Default(key, value) if !self.partial && !draft.has(path.key(key)) => {
                draft.set(path.key(key), value);
            }
            Action::IfType(wanted, action) if draft.get(path.key("type")) == wanted => {
                self.act(action, path)
            }
            Action::Default(..) | Action::IfType(..) => {}
            Action::Propose(rule, problem, work_out) => {
                if draft.has(path) {
                    draft.propose(rule, path, problem, |proposal| work_out(proposal, path));
                }
            }
            Action::Prune(types, keys) => prune(draft, path, types, keys),
            Action::Unknown(release) => {
                if draft.has(path) {
                    let message = format!(
                        "{path} is set to something that {release} does not have; change it first"
                    );
                    draft.refuse("too-new", path, message);
                }
                draft.remove(path);
            }
            Action::Call(function) => function(self, path),
        }
    }
}

/// Moves `old` to `new`, unless `new` is set. Returns whether it moved.
pub fn rename(draft: &mut Draft, old: &Path, new: &Path) -> bool {
    if !draft.has(new) {
        draft.remove(new);
        draft.move_to(old, new);
        return true;
    }
    if draft.has(old) && draft.peek(old) != draft.peek(new) {
        draft.note(
            "superseded",
            old,
            format!("{old} is removed, because {new} is set and takes its place"),
        );
    }
    draft.remove(old);
    false
}

fn prune(draft: &mut Draft, path: &Path, types: &[&str], keys: &[&[&str]]) {
    for field in keys.iter().copied().flatten().map(|key| path.key(key)) {
        // Beside one of those types the whole mapping is refused, which says enough.
        if draft.has(&field) {
            match draft.text(path.key("type")).filter(|text| is_literal(text)) {
                Some(actual) if types.contains(&actual.as_str()) => {}
                Some(actual) => {
                    let message =
                        format!("{field} is removed: it had no effect beside `type: {actual}`");
                    draft.note("unused-field", &field, message);
                }
                None => {
                    let message = format!(
                        "{field} belongs to `type: {}`, which v1 does not have",
                        types.join("` or `type: ")
                    );
                    draft.refuse("removed-type", &field, message);
                }
            }
        }
        draft.remove(&field);
    }
}
