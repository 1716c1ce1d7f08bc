//! Conversion for an API server, where there is nobody to refuse to and a write comes back.
//!
//! What the return trip would not bring back is kept in annotations, as differences. One is put
//! back only if its field has not been edited since, and only if doing so does not change what the
//! object says in the version in which it was edited.

mod annotation;
mod difference;

use serde_json::Value;

pub use self::annotation::{KEPT_PREFIX, TOO_LARGE};
use self::difference::{Difference, Undo};
use crate::{ConvertError, Converters, Goal, Purpose, split_api_version};

/// After an edit, each difference costs a conversion. Past this many, the rest are dropped.
const MAX_TRIALS: usize = 400;

pub struct Served {
    pub object: Value,
    /// What went wrong, for the log. The object is served all the same.
    pub trouble: Option<String>,
    /// It lacks fields of the original, for which its annotations have no room.
    pub is_too_large: bool,
}

/// Gives `object` at `api_version`. It fails only for a kind that no converter handles.
pub fn serve(
    converters: &Converters,
    object: &Value,
    api_version: &str,
) -> Result<Served, ConvertError> {
    let own_api_version = object["apiVersion"].as_str().unwrap_or_default();
    if converters.kind_of(object).is_none()
        || split_api_version(own_api_version).0 != split_api_version(api_version).0
    {
        return Err(ConvertError::UnknownKind(format!(
            "{} from {own_api_version} to {api_version}",
            object["kind"]
        )));
    }
    let mut trip = Trip {
        converters,
        trouble: None,
    };
    let mut original = object.clone();
    let mut kept = annotation::take(&mut original);
    let mut converted = trip.convert(&original, api_version);

    // Versions with one schema, such as v1beta1 and v1beta2, can use each other's differences.
    let for_this = kept.remove(api_version);
    if let Some(differences) = for_this.or_else(|| Some(kept.pop_last()?.1)) {
        converted = trip.restore(&original, converted, &differences);
    }
    let differences = difference::between(&trip.convert(&converted, own_api_version), &original);
    kept.insert(own_api_version.into(), differences);
    let put = annotation::put(&mut converted, &kept, own_api_version);
    if let Err(trouble) = put {
        trip.trouble = Some(trouble.into());
    }
    Ok(Served {
        object: converted,
        trouble: trip.trouble,
        is_too_large: put.is_err(),
    })
}

struct Trip<'a> {
    converters: &'a Converters,
    trouble: Option<String>,
}

impl Trip<'_> {
    /// One object that a converter cannot handle must not fail a whole list, so it is relabelled.
    fn convert(&mut self, object: &Value, api_version: &str) -> Value {
        let goal = Goal::to(split_api_version(api_version).1);
        match self.converters.convert(object, &goal, Purpose::Serve, None) {
            Ok(converted) => converted.value,
            Err(error) => {
                self.trouble = Some(error.to_string());
                let mut relabelled = object.clone();
                relabelled["apiVersion"] = api_version.into();
                relabelled
            }
        }
    }

    /// Puts back as many differences as leave the meaning of `original` alone. `plain` is
    /// `original` converted with none of them.
    fn restore(&mut self, original: &Value, plain: Value, differences: &[Difference]) -> Value {
        let [here, there] =
            [&plain, original].map(|object| object["apiVersion"].as_str().unwrap_or_default());
        let mut untouched: Vec<_> = differences
            .iter()
            .filter_map(|difference| difference.locate(&plain))
            .collect();
        // Conversion adds defaults and drops what has no effect, so equal meanings can be spelt
        // differently on either side.
        let plain_returned = self.convert(&plain, there);
        let mut means_the_same = |candidate: &Value| {
            let returned = self.convert(candidate, there);
            returned == *original
                || returned == plain_returned
                || self.convert(&returned, here) == plain
        };
        let mut all = plain.clone();
        untouched.iter().for_each(|undo| undo.apply(&mut all));
        if means_the_same(&all) {
            return all;
        }
        // Removals come last, since a field can go only once the one that stood for it is back.
        untouched.sort_by_key(Undo::removes);
        untouched
            .iter()
            .take(MAX_TRIALS)
            .fold(plain.clone(), |accepted, undo| {
                let mut candidate = accepted.clone();
                undo.apply(&mut candidate);
                if means_the_same(&candidate) {
                    candidate
                } else {
                    accepted
                }
            })
    }
}
