//! The Kubernetes objects in a file, with Lists and Templates opened.

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use crate::limits::MAX_FILE_BYTES;
use crate::node::{Kind, Node};
use crate::{
    Diagnostic, Document, FieldPath, Reader, Source, Span, Step, SyntaxError, map_documents,
    repeated_key, source,
};

/// What a file holds, and what is wrong with it. A broken document does not hide the others.
#[derive(Debug, Default)]
pub struct Manifest {
    /// Every mapping at the top of a document or in a List, Kubernetes object or not.
    pub objects: Vec<Object>,
    /// Errors for documents that cannot be read, and for keys that are given twice.
    pub diagnostics: Vec<Diagnostic>,
}

/// A mapping that knows where its fields are written.
#[derive(Debug, Clone)]
pub struct Object {
    pub value: Value,
    /// Where it is in its document: empty, or such as `items[3]`.
    pub path: FieldPath,
    node: Arc<Node>,
}

impl Source {
    pub fn read(&self) -> Manifest {
        let (objects, diagnostics) = self.read_each(|object, _| object);
        Manifest {
            objects,
            diagnostics,
        }
    }

    /// What `take` makes of each object. An object is many times the size of its text, so it can
    /// be dropped at once. One that has a document to itself comes with that document's span, for
    /// [`Self::object_at`].
    pub fn read_each<T: Send>(
        &self,
        take: impl Fn(Object, Option<Span>) -> T + Sync,
    ) -> (Vec<T>, Vec<Diagnostic>) {
        let (mut taken, mut diagnostics) = (Vec::new(), Vec::new());
        if self.text().len() > MAX_FILE_BYTES {
            diagnostics.push(Diagnostic::error("limit", source::too_large()).in_file(self.name()));
            return (taken, diagnostics);
        }
        let documents = map_documents(self.text(), |span, reader| {
            let document = reader.parse(self.text(), span.clone())?;
            let objects = document.objects();
            let own = (objects.len() == 1).then_some(span);
            let take = |object| take(object, own.clone());
            let taken: Vec<_> = objects.into_par_iter().map(take).collect();
            Ok::<_, SyntaxError>((taken, document.repeated_keys))
        });
        for read in documents {
            match read {
                Ok((objects, repeated_keys)) => {
                    taken.extend(objects);
                    let repeated = repeated_keys.into_iter();
                    diagnostics.extend(repeated.map(|(key, at)| repeated_key(&key).at(self, at)));
                }
                Err(error) => diagnostics.push(error.diagnostic(self)),
            }
        }
        (taken, diagnostics)
    }

    /// Reads again an object that came with this span.
    pub fn object_at(&self, document: Span) -> Option<Object> {
        self.text().get(document.clone())?;
        let document = Reader::default().parse(self.text(), document).ok()?;
        document.objects().pop()
    }
}

impl Document {
    /// The mapping at its top or, if that is a List, a Template or an array, the mappings inside.
    pub fn objects(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        if let Some(root) = &self.root {
            collect(root, FieldPath::default(), &mut objects);
        }
        objects
    }
}

fn collect(node: &Arc<Node>, path: FieldPath, objects: &mut Vec<Object>) {
    match (&node.resolved().kind, contents(node)) {
        (Kind::Sequence(items), _) => {
            for (index, item) in items.iter().enumerate() {
                collect(item, path.child(index), objects);
            }
        }
        (_, Some((step, items))) => collect(items, path.child(step), objects),
        (Kind::Mapping(_), None) => objects.push(Object {
            value: node.to_value(),
            path,
            node: node.clone(),
        }),
        _ => {}
    }
}

/// The list inside a `List`, a `KafkaTopicList` or the like, or an OpenShift `Template`.
fn contents(node: &Node) -> Option<(Step, &Arc<Node>)> {
    let Kind::Scalar(Value::String(kind)) = &node.field("kind")?.value.resolved().kind else {
        return None;
    };
    let step = match kind.as_str() {
        "Template" => Step::from("objects"),
        _ if kind.ends_with("List") => Step::from("items"),
        _ => return None,
    };
    let (_, items) = node.child(&step)?;
    matches!(items.resolved().kind, Kind::Sequence(_)).then_some((step, items))
}

impl Object {
    pub fn api_version(&self) -> Option<&str> {
        self.value["apiVersion"].as_str()
    }

    pub fn kind(&self) -> Option<&str> {
        self.value["kind"].as_str()
    }

    pub fn name(&self) -> Option<&str> {
        self.value["metadata"]["name"].as_str()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.value["metadata"]["namespace"].as_str()
    }

    /// Where a field such as `spec.config.retention.ms` or `spec.modules[0].source` is written,
    /// from its key to the end of its value. For a missing field, where its nearest parent is.
    pub fn span(&self, field: &str) -> Span {
        self.span_of(&FieldPath::resolve(field, &self.value))
    }

    /// The same, for a path in steps.
    pub fn span_of(&self, path: &FieldPath) -> Span {
        let (mut start, mut node) = (self.node.span.start, &self.node);
        for step in &path.0 {
            let Some(child) = node.child(step) else { break };
            (start, node) = child;
        }
        start..node.span.end.max(start)
    }
}
