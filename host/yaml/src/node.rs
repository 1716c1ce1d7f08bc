//! A document as it is written: values with their spans, aliases and merge keys unresolved.

use std::iter::zip;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{Span, Step};

#[derive(Debug)]
pub(crate) struct Node {
    /// The value itself, without its anchor or tag. It is empty for a value that is left out.
    pub span: Span,
    pub kind: Kind,
    /// True for a collection in brackets.
    pub flow: bool,
    /// Its size with aliases expanded, as the limits count it.
    pub weight: usize,
    pub height: usize,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Scalar(Value),
    Sequence(Vec<Arc<Node>>),
    Mapping(Vec<Entry>),
    Alias(Arc<Node>),
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Span,
    /// True for `<<`, whose value is one mapping or a list of them.
    pub merges: bool,
    pub value: Arc<Node>,
}

impl Node {
    pub(crate) fn resolved(&self) -> &Self {
        match &self.kind {
            Kind::Alias(target) => target,
            _ => self,
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Scalar(value) => value.clone(),
            Kind::Alias(target) => target.to_value(),
            Kind::Sequence(items) => items.iter().map(|item| item.to_value()).collect(),
            Kind::Mapping(_) => {
                let fields = self.fields().into_iter();
                fields
                    .map(|entry| (entry.key.clone(), entry.value.to_value()))
                    .collect::<Map<_, _>>()
                    .into()
            }
        }
    }

    /// True when it is written as exactly `value`, with its keys in that order and none merged in.
    pub(crate) fn spells(&self, value: &Value) -> bool {
        match (&self.resolved().kind, value) {
            (Kind::Scalar(own), _) => own == value,
            (Kind::Sequence(own), Value::Array(items)) => {
                own.len() == items.len() && zip(own, items).all(|(own, item)| own.spells(item))
            }
            (Kind::Mapping(own), Value::Object(fields)) => {
                own.len() == fields.len()
                    && zip(own, fields).all(|(own, (key, field))| {
                        !own.merges && own.key == *key && own.value.spells(field)
                    })
            }
            _ => false,
        }
    }

    /// Its text as a key, which only a scalar has.
    pub(crate) fn into_key(mut self: Arc<Self>) -> Option<String> {
        if let Some(Kind::Scalar(Value::String(text))) =
            Arc::get_mut(&mut self).map(|own| &mut own.kind)
        {
            return Some(std::mem::take(text));
        }
        match &self.resolved().kind {
            Kind::Scalar(Value::String(text)) => Some(text.clone()),
            Kind::Scalar(other) => Some(other.to_string()),
            _ => None,
        }
    }

    /// A mapping's entries, with those it merges in. Of two with one key the later counts, even
    /// when it comes from `<<`: that is how Kubernetes reads them.
    pub(crate) fn fields(&self) -> Vec<&Entry> {
        let mut fields = Vec::with_capacity(self.entries().len());
        for entry in self.entries() {
            match entry.merges {
                true => fields.extend(entry.merged()),
                false => fields.push(entry),
            }
        }
        fields
    }

    /// The entry that counts for `key`.
    pub(crate) fn field(&self, key: &str) -> Option<&Entry> {
        let mut last_first = self.entries().iter().rev();
        last_first.find_map(|entry| match entry.merges {
            true => entry.merged().into_iter().rfind(|field| field.key == key),
            false => (entry.key == key).then_some(entry),
        })
    }

    /// The child at `step`, and where its key or the item starts.
    pub(crate) fn child(&self, step: &Step) -> Option<(usize, &Arc<Node>)> {
        match (step, &self.resolved().kind) {
            (Step::Index(index), Kind::Sequence(items)) => {
                items.get(*index).map(|item| (item.span.start, item))
            }
            (Step::Key(key), _) => self
                .field(key)
                .map(|entry| (entry.key_span.start, &entry.value)),
            _ => None,
        }
    }

    fn entries(&self) -> &[Entry] {
        match &self.resolved().kind {
            Kind::Mapping(entries) => entries,
            _ => &[],
        }
    }
}

impl Entry {
    /// The entries that it merges in, which is none for any key but `<<`.
    pub(crate) fn merged(&self) -> Vec<&Entry> {
        match &self.value.resolved().kind {
            _ if !self.merges => Vec::new(),
            Kind::Sequence(items) => items.iter().rev().flat_map(|item| item.fields()).collect(),
            _ => self.value.fields(),
        }
    }
}
