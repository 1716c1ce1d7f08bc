//! Reads what a component imports and exports, without compiling it.

use wasmparser::{Encoding, Parser, Payload};

use crate::{LoadError, MAX_MODULE_BYTES};

/// The names that a component imports and exports.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Outline {
    pub fn read(bytes: &[u8]) -> Result<Self, LoadError> {
        if bytes.len() > MAX_MODULE_BYTES {
            let limit = MAX_MODULE_BYTES >> 20;
            return Err(LoadError::new(format!(
                "is larger than the limit of {limit} MiB"
            )));
        }
        if Parser::is_core_wasm(bytes) {
            return Err(LoadError::new(
                "is a core WebAssembly module and not a component; `topickeeper policy build` makes one",
            ));
        }
        if !Parser::is_component(bytes) {
            return Err(LoadError::new("is not a WebAssembly component"));
        }
        Self::parse(bytes)
            .map_err(|error| LoadError::new(format!("is truncated or damaged: {error}")))
    }

    fn parse(bytes: &[u8]) -> wasmparser::Result<Self> {
        let mut outline = Self::default();
        let mut nesting: Vec<Encoding> = Vec::new();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { encoding, .. } => nesting.push(encoding),
                Payload::End(_) => drop(nesting.pop()),
                Payload::ComponentImportSection(imports) if nesting.len() == 1 => {
                    for import in imports {
                        outline.imports.push(import?.name.name.into());
                    }
                }
                Payload::ComponentExportSection(exports) if nesting.len() == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name.name.into());
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Demands a version of the policy interface that this release runs.
    pub fn require_policy(&self) -> Result<(), LoadError> {
        self.require(crate::policy::INTERFACE)
    }

    /// Demands a 1.x version of `interface`, such as `topickeeper:policy/policy`.
    pub(crate) fn require(&self, interface: &str) -> Result<(), LoadError> {
        let versions: Vec<&str> = self
            .exports
            .iter()
            .filter_map(|export| export.strip_prefix(interface)?.strip_prefix('@'))
            .collect();
        let is_supported = |version: &&str| {
            semver::Version::parse(version).is_ok_and(|v| v.major == 1 && v.pre.is_empty())
        };
        if versions.iter().any(is_supported) {
            return Ok(());
        }
        Err(LoadError::new(
            match (versions.first(), &self.exports[..]) {
                (Some(version), _) => format!(
                    "implements {interface}@{version}, and this topickeeper runs only 1.x; upgrade topickeeper, or build the module against 1.0.0"
                ),
                (None, []) => format!("does not export {interface}@1.x; it exports nothing"),
                (None, exports) => {
                    format!(
                        "does not export {interface}@1.x; it exports {}",
                        exports.join(", ")
                    )
                }
            },
        ))
    }
}
