//! Writes a new project.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use topickeeper_core::tenancy::scope::is_namespace_name;
use topickeeper_settings::BadSetting;

use crate::Language;

/// A working policy and its tests.
pub fn new_policy(folder: &Path, lang: Language) -> Result<()> {
    let unit_tests = format!("{:30}# runs the unit tests", lang.unit_tests());
    let fill = |template: &str| {
        template
            .replace("%SOURCE%", lang.source())
            .replace("%UNIT_TESTS%", &unit_tests)
    };
    write_project(
        folder,
        lang.files().map(|(path, template)| (path, fill(template))),
    )
}

/// Writes `files` into a new folder, with the folder's name in place of `%NAME%`.
pub(crate) fn write_project(
    folder: &Path,
    files: impl Iterator<Item = (&'static str, String)>,
) -> Result<()> {
    let absolute = std::path::absolute(folder)?;
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    // This form suits a crate, an npm package, a ConfigMap and a repository alike.
    if !is_namespace_name(&name) || name.starts_with(|c: char| c.is_ascii_digit()) {
        let form = "up to 63 lower-case letters, digits and '-', starting with a letter";
        return Err(BadSetting(format!("{name:?} cannot name a module; use {form}")).into());
    }
    if folder.exists()
        && folder
            .read_dir()
            .map_or(true, |mut files| files.next().is_some())
    {
        return Err(BadSetting(format!(
            "{} exists and is not an empty folder; choose another name",
            folder.display()
        ))
        .into());
    }

    for (path, template) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, template.replace("%NAME%", &name)))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
