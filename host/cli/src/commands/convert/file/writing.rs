//! Writing results, and never over a file that somebody wrote.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use topickeeper_convert::FileReport;
use topickeeper_settings::BadSetting;
use topickeeper_yaml::{Source, one_line};

use super::reading::has_manifest_ending;
use super::replace::{Replacement, is_replaceable};
use crate::inputs::Input;

/// True for what `--report` wrote.
pub(super) fn is_report(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Report {
        #[serde(rename = "written")]
        _written: bool,
        #[serde(rename = "unreadable")]
        _unreadable: IgnoredAny,
    }
    bytes.starts_with(b"{") && serde_json::from_slice::<Report>(bytes).is_ok()
}

/// The real path of a file that need not exist yet.
pub(super) fn place(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let by_folder = || {
        Some(
            absolute
                .parent()?
                .canonicalize()
                .ok()?
                .join(absolute.file_name()?),
        )
    };
    path.canonicalize()
        .ok()
        .or_else(by_folder)
        .unwrap_or(absolute)
}

/// Fails if `flag` would replace an input or a manifest, as when a shell expands `--report *.yaml`.
/// `result` is what would be written, and a file that holds just that loses nothing.
pub(super) fn guard(
    flag: &str,
    path: &Path,
    inputs: &[Input],
    result: Option<&[u8]>,
) -> anyhow::Result<()> {
    if !path.is_file() || !is_replaceable(path) {
        return Ok(());
    }
    let (name, real) = (one_line(&path.to_string_lossy()), place(path));
    let mut sources = inputs.iter().filter_map(|input| input.path.as_deref());
    if sources.any(|source| place(source) == real) {
        bail!(BadSetting(format!(
            "{flag} would overwrite the input {name}; give it a new file. Only --in-place changes an input"
        )));
    }
    let held = fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let is_manifest = has_manifest_ending(path)
        || real.ends_with("Kustomization")
        || Source::decode("", &held).is_ok_and(|source| source.text().contains("apiVersion"));
    ensure!(
        !is_manifest || held.is_empty() || is_report(&held) || result == Some(&held),
        BadSetting(format!(
            "{flag} would overwrite {name}, which may be a manifest; give it a new file, or remove that one"
        ))
    );
    Ok(())
}

/// Every file is staged before any is replaced, so a full disk leaves them all as they were.
pub(super) fn in_place(changes: &[(&Input, &str)]) -> anyhow::Result<()> {
    let stage = |(input, text): &(&Input, &str)| {
        let path = input
            .path
            .as_deref()
            .context("standard input has no file")?;
        let is_same = |now: Source| now.text() == input.source.text();
        ensure!(
            path.is_file() && Source::decode("", &fs::read(path)?).is_ok_and(is_same),
            "{} is no longer the file that was read, so nothing was written",
            one_line(input.source.name())
        );
        Replacement::stage(path, &input.source.encoding().encode(text))
    };
    let staged: Vec<_> = changes.iter().map(stage).collect::<anyhow::Result<_>>()?;
    staged.into_iter().try_for_each(Replacement::commit)
}

/// One file keeps its byte order mark. Several become one YAML stream.
pub(super) fn joined(inputs: &[Input], reports: &[FileReport]) -> Vec<u8> {
    let texts = inputs
        .iter()
        .zip(reports)
        .map(|(input, report)| report.text.as_deref().unwrap_or(input.source.text()));
    if let [only] = inputs {
        return only.source.encoding().encode(&texts.collect::<String>());
    }
    let mut stream = String::new();
    for text in texts.filter(|text| !text.trim().is_empty()) {
        let marker = if text.starts_with("---") { "" } else { "---\n" };
        stream.extend([marker, text, if text.ends_with('\n') { "" } else { "\n" }]);
    }
    stream.into_bytes()
}
