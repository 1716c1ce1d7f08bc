//! `--exclude`: the paths that a search leaves out.

use std::path::Path;

use wildmatch::WildMatch;

#[derive(Default, clap::Args)]
pub struct Exclusions {
    /// Leave out the files and folders whose path, or its end, matches, as in charts or '*.tpl'.
    /// It may be repeated
    #[arg(long = "exclude", value_name = "GLOB", value_parser = Glob::parse)]
    globs: Vec<Glob>,
}

/// `*` crosses folders, so `**/` only adds that there may be none.
#[derive(Clone)]
struct Glob([WildMatch; 2]);

impl Glob {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim_start_matches("./").trim_end_matches('/');
        if text.is_empty() {
            return Err("give a name, a path or a glob");
        }
        if text.contains(['[', '{']) {
            return Err("the wildcards are * and ?; repeat --exclude for alternatives");
        }
        Ok(Self([text, &text.replace("**/", "")].map(WildMatch::new)))
    }
}

impl Exclusions {
    /// True for the path itself. A search never enters a folder that is left out.
    pub(super) fn cover(&self, path: &Path) -> bool {
        let path = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let mut ends = ends.chain([&*path]);
        ends.any(|end| {
            self.globs
                .iter()
                .flat_map(|glob| &glob.0)
                .any(|glob| glob.matches(end))
        })
    }

    /// True also when a folder that holds it is left out, short of the current one.
    pub(super) fn cover_or_hold(&self, path: &Path) -> bool {
        if self.globs.is_empty() {
            return false;
        }
        let here = std::env::current_dir().unwrap_or_default();
        let mut folders = path
            .ancestors()
            .take_while(|folder| !here.starts_with(folder) && *folder != Path::new("."));
        folders.any(|folder| self.cover(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_a_path_its_end_or_a_folder_above_it() {
        for (glob, path, expected) in [
            ("charts", "./charts/a/t.yaml", true),
            ("./charts/", "charts/t.yaml", true),
            ("charts/**", "./charts/a/t.yaml", true),
            ("**/templates/*", "templates/t.yaml", true),
            ("a/**/t.yaml", "a/t.yaml", true),
            ("*.tpl", "a/b/t.yaml.tpl", true),
            ("envs/de?", "x/envs/dev/t.yaml", true),
            ("charts", "my-charts/t.yaml", false),
            ("t.yaml", "a/not.yaml", false),
            (".*", "./t.yaml", false),
        ] {
            let exclusions = Exclusions {
                globs: vec![Glob::parse(glob).unwrap()],
            };
            assert_eq!(
                exclusions.cover_or_hold(Path::new(path)),
                expected,
                "{glob} {path}"
            );
        }
    }
}
