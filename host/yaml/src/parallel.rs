//! Working on the documents of one text on every core.

use rayon::prelude::*;

use crate::{Reader, Span, split_documents};

/// What `work` gives for each document, in order. In a browser, they are done one after the other.
pub fn map_documents<T: Send>(text: &str, work: impl Fn(Span, &mut Reader) -> T + Sync) -> Vec<T> {
    let spans = split_documents(text);
    // Documents with anchors share a limit, so they go in order: the same one must always meet it.
    let free = spans.par_iter().map(|span| {
        (!text[span.clone()].contains('&')).then(|| work(span.clone(), &mut Reader::default()))
    });
    let mut reader = Reader::default();
    free.collect::<Vec<_>>()
        .into_iter()
        .zip(spans)
        .map(|(done, span)| done.unwrap_or_else(|| work(span, &mut reader)))
        .collect()
}
