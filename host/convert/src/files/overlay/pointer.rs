//! The ways in which other tools write the path to a field.

use serde_json::Value;
use topickeeper_yaml::{FieldPath, Step};

/// No resource is this deep where a rule looks.
const MAX_STEPS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// `/spec/acls/0/operation`
    Json,
    /// `spec.acls.[type=allow].operation` and `spec.config.[group.id]`, as in a replacement.
    Dotted,
    /// `spec/acls/operation`, which need not show where the lists are.
    FieldSpec,
    /// `.spec.acls[].operation` and `.spec.config["group.id"]`
    Jq,
}

#[derive(Debug, Clone)]
pub(super) struct Pointer<'a> {
    pub text: &'a str,
    syntax: Syntax,
    /// The first item stands for whichever of a list is meant.
    pub path: FieldPath,
    /// Where each step ends in the text.
    ends: Vec<usize>,
    /// The fields by which it picks items.
    pub filters: Vec<FieldPath>,
}

impl<'a> Pointer<'a> {
    /// What it may mean. There is none for a field that no conversion touches.
    pub(super) fn readings(text: &'a str, syntax: Syntax) -> Vec<Self> {
        let plain = Self::parse(text, syntax);
        let is_content = |key: &str| !["apiVersion", "kind", "metadata"].contains(&key);
        if !matches!(plain.path.0.first(), Some(Step::Key(key)) if is_content(key)) {
            return Vec::new();
        }
        let with_list = |at: usize| {
            let mut reading = plain.clone();
            reading.path.0.insert(at, Step::Index(0));
            reading.ends.insert(at, plain.ends[at - 1]);
            reading
        };
        let hidden_lists = (2..plain.path.0.len()).filter(|_| syntax == Syntax::FieldSpec);
        [plain.clone()]
            .into_iter()
            .chain(hidden_lists.map(with_list))
            .collect()
    }

    fn parse(text: &'a str, syntax: Syntax) -> Self {
        let mut pointer = Self {
            text,
            syntax,
            path: FieldPath::default(),
            ends: Vec::new(),
            filters: Vec::new(),
        };
        let mut rest = text;
        while !rest.is_empty() && pointer.ends.len() < MAX_STEPS {
            let (part, after) = first_part(rest, syntax);
            rest = after;
            pointer.push(part, text.len() - rest.len());
        }
        pointer
    }

    fn push(&mut self, part: &str, end: usize) {
        let inside = part
            .strip_prefix('[')
            .and_then(|part| part.strip_suffix(']'));
        let word = inside
            .filter(|_| self.syntax != Syntax::Json)
            .unwrap_or(part);
        let filter = inside.and_then(|inside| inside.split_once('='));
        if part.is_empty() {
            return;
        }
        let step = if filter.is_some()
            || matches!(word, "-" | "*")
            || word.bytes().all(|byte| byte.is_ascii_digit())
        {
            Step::Index(0)
        } else if self.syntax == Syntax::Json {
            Step::Key(word.replace("~1", "/").replace("~0", "~"))
        } else {
            Step::Key(word.trim_matches(['"', '\'']).replace('\\', ""))
        };
        self.path.0.push(step);
        self.ends.push(end);
        if let Some((key, _)) = filter.filter(|(key, _)| !key.is_empty()) {
            self.filters.push(self.path.child(key));
        }
    }

    /// Its text for a field that has moved to `path`, if that is in the same items.
    pub(super) fn moved_to(&self, path: &FieldPath) -> Option<String> {
        let shared = self
            .path
            .0
            .iter()
            .zip(&path.0)
            .take_while(|(old, new)| old == new)
            .count();
        let mut text = self.text[..*self.ends.get(shared.checked_sub(1)?)?].to_owned();
        // Only the text knows which items are meant.
        let (mut old, mut new) = (&self.path.0[shared..], &path.0[shared..]);
        let mut tail = "";
        while let (Some((one, before)), Some((other, earlier))) =
            (old.split_last(), new.split_last())
            && one == other
        {
            (old, new) = (before, earlier);
            tail = &self.text[self.ends[shared + old.len() - 1]..];
        }
        if old.iter().any(|step| matches!(step, Step::Index(_))) || self.ends.len() == MAX_STEPS {
            return None;
        }
        for step in new {
            let Step::Key(key) = step else { return None };
            text += &match self.syntax {
                Syntax::Json => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
                Syntax::FieldSpec => format!("/{}", key.replace('/', "\\/")),
                Syntax::Dotted if key.contains('.') => format!(".[{key}]"),
                Syntax::Jq if key.contains('.') => format!("[{}]", Value::from(key.as_str())),
                Syntax::Dotted | Syntax::Jq => format!(".{key}"),
            };
        }
        Some(text + tail)
    }
}

/// The first step, without the separator before it, and what follows it.
fn first_part(text: &str, syntax: Syntax) -> (&str, &str) {
    let separator = match syntax {
        Syntax::Json | Syntax::FieldSpec => '/',
        Syntax::Dotted | Syntax::Jq => '.',
    };
    let text = text.strip_prefix(separator).unwrap_or(text);
    let through = |closer| text[1..].find(closer).map_or(text.len(), |at| at + 2);
    let is_end = |&(at, c): &(usize, char)| match syntax {
        Syntax::Json => c == separator,
        _ => (c == separator || c == '[') && !text[..at].ends_with('\\'),
    };
    match (text.chars().next(), syntax) {
        (Some('['), Syntax::Dotted | Syntax::FieldSpec | Syntax::Jq) => text.split_at(through(']')),
        (Some('"'), Syntax::Jq) => text.split_at(through('"')),
        // A filter follows, which is no part of the path.
        (Some(' ' | '|' | '?'), Syntax::Jq) => ("", &text[1..]),
        _ => {
            let ends_jq = |&(_, c): &(usize, char)| syntax == Syntax::Jq && " |?".contains(c);
            let end = text
                .char_indices()
                .find(|next| is_end(next) || ends_jq(next));
            text.split_at(end.map_or(text.len(), |(at, _)| at))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(steps: &str) -> FieldPath {
        let step = |word: &str| {
            if word == "#" {
                Step::Index(0)
            } else {
                word.into()
            }
        };
        FieldPath(steps.split(' ').map(step).collect())
    }

    #[test]
    #[rustfmt::skip]
    fn a_pointer_is_read_and_follows_its_field() {
        use Syntax::*;
        for (syntax, text, steps, moved, expected) in [
            (Json, "/spec/a~1b/c.d", "spec a/b c.d", "spec e", Some("/spec/e")),
            (Json, "/spec/l/12/a", "spec l # a", "spec l # b", Some("/spec/l/12/b")),
            (Json, "/spec/a/-", "spec a #", "spec b #", Some("/spec/b/-")),
            (Json, "/spec/l/3/a", "spec l # a", "spec t b", None),
            (Dotted, "spec.config.[group.id]", "spec config group.id", "spec groupId", Some("spec.groupId")),
            (Dotted, "spec.config.group\\.id", "spec config group.id", "spec groupId", Some("spec.groupId")),
            (Dotted, "spec.l[1].a", "spec l # a", "spec l # b.c", Some("spec.l[1].[b.c]")),
            (Dotted, "spec.l.[n=x.y].a", "spec l # a", "spec l # b", Some("spec.l.[n=x.y].b")),
            (FieldSpec, "spec/l[]/a\\/b", "spec l # a/b", "spec l # c", Some("spec/l[]/c")),
            (Jq, ".spec.l[]?.\"a.b\"", "spec l # a.b", "spec l # c", Some(".spec.l[].c")),
            (Jq, ".spec.config[\"group.id\"]", "spec config group.id", "spec groupId", Some(".spec.groupId")),
        ] {
            let pointer = Pointer::readings(text, syntax).remove(0);
            assert_eq!(pointer.path, path(steps), "{text}");
            assert_eq!(pointer.moved_to(&path(moved)).as_deref(), expected, "{text}");
        }
        for odd in ["", "/", "//", "[", "\"", "é[é", "...", "metadata.name", "/metadata/name"] {
            for syntax in [Json, Dotted, FieldSpec, Jq] {
                assert!(Pointer::readings(odd, syntax).iter().all(|one| one.path.0.len() <= 2), "{odd}");
            }
        }
    }
}
