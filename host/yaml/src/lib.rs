//! Kubernetes manifests as people keep them: YAML or JSON in, values with their places and minimal
//! text edits out.
//!
//! This crate performs no I/O, so it also builds for the browser.
//!
//! ```
//! use topickeeper_yaml::{Diagnostic, Source};
//!
//! let source = Source::new("topic.yaml", "kind: KafkaTopic\nspec:\n  partitions: 010\n");
//! let manifest = source.read();
//! let topic = &manifest.objects[0];
//! assert_eq!(topic.value["spec"]["partitions"], 8);
//!
//! let finding = Diagnostic::error("max-partitions", "8 is too many")
//!     .at(&source, topic.span("spec.partitions"));
//! assert_eq!(finding.concise(), "topic.yaml:3:3: error[max-partitions]: 8 is too many");
//! ```

#![warn(unreachable_pub)]

mod diagnostic;
mod document;
mod edit;
mod encoding;
pub mod limits;
mod node;
mod object;
mod parallel;
mod parse;
mod path;
mod references;
mod scalar;
mod source;
mod text;
mod tree;

pub use diagnostic::{Diagnostic, Level, Subject, one_line, printable};
pub use document::{Document, Reader, SyntaxError, repeated_key, split_documents};
pub use edit::{Edit, EditError, Edited, edit_text, to_yaml};
pub use encoding::Encoding;
pub use object::{Manifest, Object};
pub use parallel::map_documents;
pub use path::{FieldPath, Step};
pub use references::{Reference, Role, references};
pub use source::{Position, Source};
pub use tree::{FOREIGN_FOLDERS, Gathered, KUSTOMIZATIONS, Tree, is_kustomization};

/// A range of bytes in a [`Source`]'s text.
pub type Span = std::ops::Range<usize>;
