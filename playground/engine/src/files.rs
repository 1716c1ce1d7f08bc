//! The files of an editor, and files as people save them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use topickeeper_yaml::{
    Diagnostic, FOREIGN_FOLDERS, Gathered, KUSTOMIZATIONS, Source, Tree, is_kustomization,
};

/// A file's path in its dropped folder, or its bare name, and its text.
#[derive(Deserialize)]
pub(crate) struct TextFile {
    name: String,
    text: String,
}

/// All the files that there are.
pub(crate) struct Folder(BTreeMap<PathBuf, Source>);

pub(crate) fn gather(files: Vec<TextFile>) -> (Vec<Gathered>, Folder) {
    let gather = |TextFile { name, text }| Gathered {
        real_path: Some(normal(Path::new(&name))),
        from_folder: name.contains('/'),
        source: Source::new(name, text),
    };
    let gathered: Vec<_> = files.into_iter().map(gather).collect();
    let by_path = |file: &Gathered| Some((file.real_path.clone()?, file.source.clone()));
    let folder = Folder(gathered.iter().filter_map(by_path).collect());
    (gathered, folder)
}

fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => drop(normal.pop()),
            _ => {}
        }
    }
    normal
}

impl Tree for Folder {
    /// A browser does not tell where a file lies that was opened without its folder. So it stands
    /// for any missing file of its name.
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let path = normal(path);
        let loose = path.file_name().map(|name| normal(Path::new(name)));
        let is_missing = !self.0.contains_key(&path) && !is_kustomization(&path);
        Some(
            loose
                .filter(|loose| is_missing && self.0.contains_key(loose))
                .unwrap_or(path),
        )
    }

    fn is_file(&self, path: &Path) -> bool {
        self.real_path(path)
            .is_some_and(|path| self.0.contains_key(&path))
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix("/").unwrap_or(path).display().to_string()
    }

    fn read(&self, path: &Path) -> Result<Source, Box<Diagnostic>> {
        let missing =
            || Diagnostic::error("unreadable", format!("{} is not open", self.name(path))).into();
        self.0.get(path).cloned().ok_or_else(missing)
    }
}

/// What each command looks for in a folder.
pub(crate) fn search() -> Value {
    json!({
        "endings": {"convert": topickeeper_convert::ENDINGS, "policy": topickeeper_check::ENDINGS},
        "names": KUSTOMIZATIONS,
        "skipped": FOREIGN_FOLDERS,
    })
}

#[derive(Deserialize)]
pub(crate) struct Decode {
    files: Vec<SavedFile>,
}

#[derive(Deserialize)]
struct SavedFile {
    name: String,
    base64: String,
}

/// The editor holds one kind of line end and no byte order mark, and a download puts them back.
#[derive(Serialize)]
pub(crate) struct Decoded {
    name: String,
    text: String,
    bom: bool,
    crlf: bool,
}

impl Decode {
    pub(crate) fn perform(self) -> Vec<Result<Decoded, String>> {
        let decode = |SavedFile { name, base64 }| {
            let bytes = BASE64_STANDARD
                .decode(base64)
                .map_err(|error| error.to_string())?;
            let source = Source::decode(&name, &bytes)
                .map_err(|problem| format!("{name}: {}", problem.message))?;
            Ok(Decoded {
                name,
                text: source.text().replace("\r\n", "\n").replace('\r', "\n"),
                bom: !source.encoding().encode("").is_empty(),
                crlf: source.text().contains("\r\n"),
            })
        };
        self.files.into_iter().map(decode).collect()
    }
}
