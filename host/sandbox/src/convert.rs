//! Components that implement `topickeeper:convert`.

use std::sync::Arc;
use std::time::Duration;

use topickeeper_convert::{
    Conversion, Converter, Finding, HandledKind, Purpose, Request, Severity, Suggestion,
};
use topickeeper_guest_replies::converter::{self as replies, json};
use topickeeper_yaml::{Edit, FieldPath, Step};
use wasmtime::Store;

use self::generated::ConverterModulePre;
use self::generated::exports::topickeeper::convert::converter::Guest as Exports;
use self::generated::topickeeper::convert::types as wit;
use crate::guest::{Cost, Guest, State};
use crate::limits::Limits;
use crate::{LoadError, Sandbox, builtin};

mod generated {
    wasmtime::component::bindgen!({ path: "../../wit/convert", world: "converter-module" });
}

const INTERFACE: &str = "topickeeper:convert/converter";

/// Enough for the largest object that an API server stores.
const LIMITS: Limits = Limits {
    fuel: 4_000_000_000,
    memory: 256 << 20,
    reply: 16 << 20,
    time: Duration::from_secs(20),
};

/// A compiled converter.
pub struct CompiledConverter {
    guest: Guest<ConverterModulePre<State>>,
    kinds: Vec<HandledKind>,
}

impl Sandbox {
    /// Compiles a `topickeeper:convert` component, and asks it what it handles.
    pub fn load_converter(&self, bytes: &[u8]) -> Result<Arc<CompiledConverter>, LoadError> {
        let guest = Guest::load(
            &self.runtime,
            bytes,
            INTERFACE,
            LIMITS,
            ConverterModulePre::new,
        )?;
        let mut module = CompiledConverter {
            guest,
            kinds: Vec::new(),
        };
        let kinds = module
            .call(|guest, store| guest.call_describe(store))
            .map_err(LoadError::new)?;
        module.kinds = kinds
            .into_iter()
            .map(handled_kind)
            .collect::<Result<_, _>>()?;
        Ok(Arc::new(module))
    }

    /// The converter for Strimzi's kinds. Keep the result, since each call loads it anew.
    pub fn builtin_converter(&self) -> Result<Arc<CompiledConverter>, LoadError> {
        self.load_converter(builtin::CONVERTER.component)
    }
}

impl CompiledConverter {
    fn call<T: Send>(
        &self,
        call: impl FnOnce(&Exports, &mut Store<State>) -> wasmtime::Result<T> + Send,
    ) -> Result<T, String> {
        let mut cost = Cost::default();
        let answer = self.guest.call(&mut cost, |bindings, store| {
            let instance = bindings.instantiate(&mut *store)?;
            call(instance.topickeeper_convert_converter(), store)
        });
        for line in cost.log {
            tracing::debug!(module = self.guest.digest, line, "a converter printed");
        }
        answer.map_err(|error| error.to_string())
    }
}

impl Converter for CompiledConverter {
    fn kinds(&self) -> &[HandledKind] {
        &self.kinds
    }

    fn convert(&self, request: &Request) -> Result<Conversion, String> {
        let request = wit::Request {
            object: request.object.to_string(),
            to_version: request.to_version.into(),
            purpose: match request.purpose {
                Purpose::Manifest => wit::Purpose::Manifest,
                Purpose::Patch => wit::Purpose::Patch,
                Purpose::Serve => wit::Purpose::Serve,
            },
            apply_suggestions: request.apply_suggestions,
            related: request
                .related
                .map(|related| related.iter().map(ToString::to_string).collect()),
            unknown_marker: request.unknown_marker.map(Into::into),
            options: request.options.clone().into_iter().collect(),
            extra: Vec::new(),
        };
        let answer = self.call(|guest, store| guest.call_convert(store, &request))?;
        let answer = answer.map_err(replies::error)?;
        Ok(Conversion {
            edits: answer
                .edits
                .into_iter()
                .map(edit)
                .collect::<Result<_, _>>()?,
            new_objects: answer
                .new_objects
                .iter()
                .map(|text| json(text))
                .collect::<Result<_, _>>()?,
            findings: answer
                .findings
                .into_iter()
                .map(finding)
                .collect::<Result<_, _>>()?,
            depends_on: answer.depends_on,
            reasons: replies::reasons(&answer.extra)?,
        })
    }
}

fn handled_kind(kind: wit::HandledKind) -> Result<HandledKind, LoadError> {
    let kind = HandledKind {
        group: kind.group,
        kind: kind.kind,
        versions: kind.versions,
        related: kind.related,
    };
    replies::handled_kind(kind).map_err(LoadError::new)
}

fn edit(edit: wit::Edit) -> Result<Edit, String> {
    Ok(match edit {
        wit::Edit::Set(set) => Edit::Set {
            path: path(set.path),
            value: json(&set.value)?,
        },
        wit::Edit::Remove(field) => Edit::Remove { path: path(field) },
        wit::Edit::Move(transfer) => Edit::Move {
            source: path(transfer.source),
            target: path(transfer.target),
        },
        wit::Edit::Copy(transfer) => Edit::Copy {
            source: path(transfer.source),
            target: path(transfer.target),
        },
    })
}

fn finding(finding: wit::Finding) -> Result<Finding, String> {
    let merge = replies::merge(&finding.extra)?;
    let suggestion = |given: wit::Suggestion| {
        json(&given.replacement).map(|replacement| Suggestion {
            replacement,
            mechanical: given.mechanical,
            merge,
        })
    };
    Ok(replies::finding(Finding {
        severity: match finding.severity {
            wit::Severity::Refuse => Severity::Refuse,
            wit::Severity::Warn => Severity::Warn,
            wit::Severity::Note => Severity::Note,
        },
        rule: finding.rule,
        path: path(finding.path),
        message: finding.message,
        suggestion: finding.suggestion.map(suggestion).transpose()?,
    }))
}

fn path(steps: Vec<wit::Step>) -> FieldPath {
    let step = |step| match step {
        wit::Step::Key(key) => Step::Key(key),
        wit::Step::Index(index) => Step::Index(index as usize),
    };
    FieldPath(steps.into_iter().map(step).collect())
}
