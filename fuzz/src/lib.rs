//! Fuzz targets for what topickeeper parses itself.
//!
//! `./dev fuzz` searches for inputs on which a target panics. The tests replay `corpus/TARGET/`,
//! where a `seed-*` is a starting point and every other file is an input that once failed.

mod manifest;
mod reviews;
mod scope;
mod source;
mod template;
mod units;

/// Panics when the product breaks a promise. It gives `None` for an input that was turned away
/// before the last of its checks.
pub type Target = fn(&[u8]) -> Option<()>;

macro_rules! targets {
    ($($name:ident: $target:path,)*) => {
        pub const TARGETS: &[(&str, Target)] = &[$((stringify!($name), $target)),*];

        #[cfg(test)]
        mod the_corpus_passes {
            $(#[test]
            fn $name() {
                crate::replay(stringify!($name));
            })*
        }
    };
}

targets! {
    admission: reviews::admission::check,
    conversion: reviews::conversion::check,
    edit: manifest::edit::check,
    read: manifest::read::check,
    scope: scope::check,
    source: source::check,
    template: template::check,
    units: units::check,
}

#[cfg(test)]
fn replay(name: &str) {
    let (_, target) = TARGETS.iter().find(|(known, _)| *known == name).unwrap();
    let folder = format!("{}/corpus/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut seeds = 0;
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        println!("replaying {}", file.path().display());
        let checked = target(&std::fs::read(file.path()).unwrap());
        if file.file_name().to_string_lossy().starts_with("seed-") {
            checked.expect("a seed must reach every check");
            seeds += 1;
        }
    }
    assert!(seeds > 0, "{name} has no seeds");
}
