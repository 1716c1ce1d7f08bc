//! The input is a document, a line `%%`, and edits on a line each: `set PLACE VALUE`,
//! `remove PLACE`, `move PLACE PLACE` or `copy PLACE PLACE`.
//!
//! A place is the number of a value, counted from the root, so it survives a change to the text.
//! `3/key` is that key of the third value or, if that is a list, its end.

use serde_json::Value;
use topickeeper_yaml::{Document, Edit, FieldPath, Step, edit_text, to_yaml};

use super::{fits_yaml, paths};

/// Each copy can double the document.
const MOST_EDITS: usize = 5;

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let (text, script) = str::from_utf8(input).ok()?.split_once("%%\n")?;
    let document = Document::parse(text).ok()?;
    let original = document.value();
    let mut expected = original.clone();
    let mut edits = Vec::new();
    for line in script.lines().take(MOST_EDITS) {
        edits.extend(edit(line, &expected).filter(|edit| edit.apply(&mut expected).is_ok()));
    }
    (!edits.is_empty() && fits_yaml(&original) && fits_yaml(&expected)).then_some(())?;

    // Odd text may be refused, but never the layouts that tools write.
    for (layout, is_json) in [(to_yaml(&original), false), (format!("{original:#}"), true)] {
        let edited = edit_text(&layout, &Document::parse(&layout).unwrap(), &edits);
        let edited = edited.unwrap_or_else(|error| panic!("{error}: {edits:?} in\n{layout}"));
        assert_eq!(Document::parse(&edited.text).unwrap().value(), expected);
        let stays_json = || serde_json::from_str::<Value>(&edited.text).is_ok();
        assert!(!is_json || stays_json(), "{}", edited.text);
    }

    if let Ok(edited) = edit_text(text, &document, &edits[..1])
        && !text.contains(['&', '<'])
        && document.repeated_keys().is_empty()
    {
        keeps_the_rest(text, &document, &edits[0], &edited.text);
    }
    let edited = edit_text(text, &document, &edits).ok()?.text;
    assert_eq!(Document::parse(&edited).unwrap().value(), expected);
    Some(())
}

fn edit(line: &str, root: &Value) -> Option<Edit> {
    let all = paths(root);
    let place = |word: &str| {
        let (number, key) = word.split_once('/').unzip();
        let path = &all[number.unwrap_or(word).parse::<usize>().ok()? % all.len()];
        Some(match (key, path.get(root)?) {
            (None, _) => path.clone(),
            (Some(_), Value::Array(items)) => path.child(items.len()),
            (Some(key), _) => path.child(key),
        })
    };
    let mut words = line.splitn(3, ' ');
    let (verb, first) = (words.next()?, place(words.next()?)?);
    Some(match verb {
        "set" => Edit::Set {
            path: first,
            value: Document::parse(words.next()?).ok()?.value(),
        },
        "remove" => Edit::Remove { path: first },
        "move" => Edit::Move {
            source: first,
            target: place(words.next()?)?,
        },
        "copy" => Edit::Copy {
            source: first,
            target: place(words.next()?)?,
        },
        _ => return None,
    })
}

/// For text without aliases, merges or repeated keys, where an edit has no effect at a distance.
fn keeps_the_rest(text: &str, document: &Document, edit: &Edit, edited: &str) {
    let objects = document.objects();
    let Some(root) = objects.first().filter(|object| object.path.0.is_empty()) else {
        return;
    };
    let touched: Vec<&[Step]> = match edit {
        Edit::Set { path, .. } | Edit::Remove { path } => vec![&path.0],
        Edit::Copy { target, .. } => vec![&target.0],
        Edit::Move { source, target } => vec![&source.0, &target.0],
    };
    for path in paths(&root.value) {
        let is_apart = |other: &&[Step]| !other.starts_with(&path.0) && !path.0.starts_with(other);
        let written = &text[root.span_of(&path)];
        assert!(
            !touched.iter().all(is_apart) || edited.contains(written),
            "{edit} rewrote {path}:\n{edited}"
        );
    }

    // Comments too: an edit inside one field changes nothing above it, or from the next field on.
    let field = &touched[0][..1];
    if touched
        .iter()
        .all(|path| path.len() > 1 && path.starts_with(field))
    {
        let start = |path: &FieldPath| root.span_of(path).start;
        let own = start(&FieldPath(field.to_vec()));
        let fields = paths(&root.value)
            .into_iter()
            .filter(|path| path.0.len() == 1);
        let next = fields.map(|path| start(&path)).find(|&at| at > own);
        assert!(
            edited.starts_with(&text[..own])
                && edited.ends_with(&text[next.unwrap_or(text.len())..]),
            "{edit} reached outside its field:\n{edited}"
        );
    }
}
