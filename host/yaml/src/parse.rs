//! Builds the tree of one document from the parser's events, within the limits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle, Tag};

use crate::limits::{ALIAS_GROWTH, MAX_ALIAS_BYTES, MAX_DEPTH, NODE_WEIGHT};
use crate::node::{Entry, Kind, Node};
use crate::text::{line_start, next_token};
use crate::{Document, Span, SyntaxError, scalar};

/// Room for four fields.
const USUAL_CHILDREN: usize = 8;
/// Up to this many keys, comparing each with each is quicker than hashing them.
const FEW_KEYS: usize = 12;

/// Parses `text[span]`. Spans in the tree count from the start of `text`.
pub(crate) fn parse(
    text: &str,
    span: Span,
    alias_budget: &mut usize,
) -> Result<Document, SyntaxError> {
    let options = granit_parser::options! {
        emit_comments: false,
        emit_anchor_events: true,
    };
    let mut builder = Builder {
        text,
        open: Vec::new(),
        anchors: HashMap::new(),
        free_alias_bytes: span.len() * ALIAS_GROWTH,
        alias_budget,
        tree: Document {
            root: None,
            repeated_keys: Vec::new(),
            anchors: Vec::new(),
        },
    };
    let tamed = tamed_json(&text[span.clone()]);
    let part = tamed.as_deref().unwrap_or(&text[span.clone()]);
    let offset = |marker: &granit_parser::Marker| {
        let by_chars = || {
            part.char_indices()
                .nth(marker.index())
                .map_or(part.len(), |(at, _)| at)
        };
        span.start
            + marker
                .byte_offset()
                .unwrap_or_else(by_chars)
                .min(part.len())
    };
    for event in Parser::new_from_str_with_options(part, options) {
        let (mut event, at) = event.map_err(|error| {
            let at = offset(error.marker());
            if error.info().contains("recursion limit") {
                return too_deep(at..at);
            }
            let (at, cause) = match paste_damage(part) {
                Some((within, cause)) => (span.start + within, cause.into()),
                None => (at, error.info()),
            };
            SyntaxError::new("syntax", format!("this is not valid YAML: {cause}"), at..at)
        })?;
        let at = offset(&at.start)..offset(&at.end);
        if let (Some(_), Event::Scalar(value, ScalarStyle::DoubleQuoted, ..)) = (&tamed, &mut event)
            && let Ok(untamed) = serde_json::from_str::<String>(&text[at.clone()])
        {
            *value = untamed.into();
        }
        builder.take(event, at)?;
    }
    Ok(builder.tree)
}

/// JSON's strings may hold characters that YAML forbids. They give way to as many bytes of `_`.
fn tamed_json(text: &str) -> Option<String> {
    let is_forbidden = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    (text.trim_start().starts_with(['{', '[']) && text.contains(is_forbidden)).then_some(())?;
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let tame = |c: char| match is_forbidden(c) {
        true => std::iter::repeat_n('_', c.len_utf8()),
        false => std::iter::repeat_n(c, 1),
    };
    Some(text.chars().flat_map(tame).collect())
}

struct Builder<'a> {
    text: &'a str,
    open: Vec<Collection>,
    anchors: HashMap<usize, Arc<Node>>,
    free_alias_bytes: usize,
    alias_budget: &'a mut usize,
    tree: Document,
}

struct Collection {
    start: usize,
    anchor: usize,
    flow: bool,
    /// For a mapping, keys and values in turn.
    children: Vec<Arc<Node>>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), SyntaxError> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.scalar(&text, style, tag.as_deref(), anchor, span)
            }
            Event::Alias(anchor) => self.alias(anchor, span),
            Event::SequenceStart(style, anchor, _) | Event::MappingStart(style, anchor, _) => {
                if self.open.len() >= MAX_DEPTH {
                    return Err(too_deep(span));
                }
                self.open.push(Collection {
                    start: span.start,
                    anchor,
                    flow: style == StructureStyle::Flow,
                    children: Vec::with_capacity(USUAL_CHILDREN),
                });
                Ok(())
            }
            Event::Anchor(..) => {
                self.tree.anchors.push(span);
                Ok(())
            }
            Event::SequenceEnd => self.close(span, false),
            Event::MappingEnd => self.close(span, true),
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        anchor: usize,
        mut span: Span,
    ) -> Result<(), SyntaxError> {
        let typed = match tag.map(Tag::core_suffix) {
            None => style == ScalarStyle::Plain,
            Some(suffix) => matches!(suffix, Some("int" | "float" | "bool" | "null")),
        };
        let value = if typed {
            scalar::resolve(text)
        } else {
            Some(text.into())
        };
        let value = value.ok_or_else(|| {
            let message = format!("Kubernetes cannot store the number {text}; put it in quotes");
            SyntaxError::new("syntax", message, span.clone())
        })?;
        if style == ScalarStyle::Plain
            && &self.text[span.clone()] != text
            && matches!(text, "" | "~")
        {
            span = self.place_of_nothing();
        }
        let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
        if is_block && text.trim_matches('\n').is_empty() {
            // The parser places it at the next token. All there is of it is its header.
            let header = next_token(self.text, self.place_of_nothing().end);
            let rest = self.text[header..].trim_start_matches(|c| "|>+-123456789".contains(c));
            span = header..self.text.len() - rest.len();
        }
        span.end = span.start + self.text[span.clone()].trim_end().len();
        let node = Node {
            flow: false,
            span,
            kind: Kind::Scalar(value),
            weight: NODE_WEIGHT + text.len(),
            height: 0,
        };
        self.add(node, anchor)
    }

    /// A value that is left out sits just after its `:` or `-`.
    fn place_of_nothing(&self) -> Span {
        let last_end = |open: &Collection| {
            open.children
                .last()
                .map_or(open.start, |child| child.span.end)
        };
        let from = self.open.last().map_or(0, last_end);
        let next = next_token(self.text, from);
        let at = if self.text[next..].starts_with([':', '-']) {
            next + 1
        } else {
            from
        };
        at..at
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), SyntaxError> {
        let Some(target) = self.anchors.get(&anchor).cloned() else {
            return Err(SyntaxError::new(
                "syntax",
                "this alias is inside the value that it names",
                span,
            ));
        };
        let free = target.weight.min(self.free_alias_bytes);
        self.free_alias_bytes -= free;
        let Some(left) = self.alias_budget.checked_sub(target.weight - free) else {
            let message = format!(
                "aliases expand to more than the limit of {} MiB",
                MAX_ALIAS_BYTES >> 20
            );
            return Err(SyntaxError::new("limit", message, span));
        };
        *self.alias_budget = left;
        if self.open.len() + target.height > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let node = Node {
            flow: false,
            span,
            weight: target.weight,
            height: target.height,
            kind: Kind::Alias(target),
        };
        self.add(node, 0)
    }

    fn close(&mut self, span: Span, mapping: bool) -> Result<(), SyntaxError> {
        let Some(Collection {
            start,
            anchor,
            flow,
            children,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        // The parser ends a block where the next token starts, past any comments.
        let bracketed = flow && self.text[start..].starts_with(['[', '{']);
        let last = children.last().map_or(start, |child| child.span.end);
        let node = Node {
            flow,
            span: start..if bracketed {
                span.start + 1
            } else {
                last.max(start)
            },
            weight: NODE_WEIGHT + children.iter().map(|child| child.weight).sum::<usize>(),
            height: 1 + children.iter().map(|child| child.height).max().unwrap_or(0),
            kind: if mapping {
                Kind::Mapping(self.entries(children)?)
            } else {
                Kind::Sequence(children)
            },
        };
        self.add(node, anchor)
    }

    fn entries(&mut self, children: Vec<Arc<Node>>) -> Result<Vec<Entry>, SyntaxError> {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut children = children.into_iter();
        while let Some((key, value)) = children.next().zip(children.next()) {
            entries.push(self.entry(key, value)?);
        }
        let is_new = |(index, entry): (usize, &Entry)| {
            !entry.merges && entries[..index].iter().all(|other| other.key != entry.key)
        };
        if entries.len() > FEW_KEYS || !entries.iter().enumerate().all(is_new) {
            self.note_repeated_keys(&entries);
        }
        Ok(entries)
    }

    fn note_repeated_keys(&mut self, entries: &[Entry]) {
        // A key may override what `<<` brought in. The other way round, YAML readers disagree.
        let mut seen = HashSet::with_capacity(entries.len());
        for entry in entries {
            let again = (!entry.merges && !seen.insert(&entry.key)).then_some(entry);
            let merged = entry.merged().into_iter();
            let repeated = merged
                .filter(|field| seen.contains(&field.key))
                .chain(again);
            self.tree
                .repeated_keys
                .extend(repeated.map(|field| (field.key.clone(), entry.key_span.clone())));
        }
    }

    fn entry(&self, key: Arc<Node>, value: Arc<Node>) -> Result<Entry, SyntaxError> {
        let key_span = key.span.clone();
        let refuse = |message| Err(SyntaxError::new("syntax", message, key_span.clone()));
        let Some(name) = key.into_key() else {
            return refuse("a key must be text; if this is a template, render it first");
        };
        let merges = &self.text[key_span.clone()] == "<<";
        let is_mapping = |node: &Arc<Node>| matches!(node.resolved().kind, Kind::Mapping(_));
        let mergeable = match &value.kind {
            Kind::Sequence(items) => items.iter().all(is_mapping),
            _ => is_mapping(&value),
        };
        if merges && !mergeable {
            return refuse("`<<` takes a mapping or a list of mappings");
        }
        Ok(Entry {
            key: name,
            key_span,
            merges,
            value,
        })
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), SyntaxError> {
        let node = Arc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match (self.open.last_mut(), &self.tree.root) {
            (Some(parent), _) => parent.children.push(node),
            (None, None) => self.tree.root = Some(node),
            (None, Some(_)) => {
                return Err(SyntaxError::new(
                    "syntax",
                    "a new document must start with `---`",
                    node.span.clone(),
                ));
            }
        }
        Ok(())
    }
}

/// What copying from a web page leaves behind. The parser trips only later, and cannot say why.
fn paste_damage(text: &str) -> Option<(usize, &'static str)> {
    let is_layout = |&at: &usize| {
        let before = &text[line_start(text, at)..at];
        let is_after_key = before.ends_with(':') && !before.contains(": ");
        !before.contains('#') && (is_after_key || before.trim_matches([' ', '-']).is_empty())
    };
    let first_of = |token| text.match_indices(token).map(|(at, _)| at).take(100);
    let fence = first_of("```").find(|&at| line_start(text, at) == at);
    let fence = fence.map(|at| (at, "this is a Markdown fence; remove it"));
    fence.or_else(|| {
        let space = first_of("\u{a0}").find(is_layout)?;
        Some((space, "this is a no-break space; retype it as a plain one"))
    })
}

fn too_deep(span: Span) -> SyntaxError {
    SyntaxError::new(
        "limit",
        format!("values are nested deeper than the limit of {MAX_DEPTH} levels"),
        span,
    )
}
