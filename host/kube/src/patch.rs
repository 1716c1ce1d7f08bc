//! The operations of a JSON patch. A place is a list of keys, so no key needs escaping.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, TestOperation};
use serde_json::Value;

fn pointer(place: &[&str]) -> PointerBuf {
    PointerBuf::from_tokens(place.iter().copied())
}

/// It replaces a field that is there.
pub fn add(place: &[&str], value: impl Into<Value>) -> PatchOperation {
    PatchOperation::Add(AddOperation {
        path: pointer(place),
        value: value.into(),
    })
}

pub fn remove(place: &[&str]) -> PatchOperation {
    PatchOperation::Remove(RemoveOperation {
        path: pointer(place),
    })
}

/// Fails the whole patch unless the value is there.
pub fn test(place: &[&str], value: impl Into<Value>) -> PatchOperation {
    PatchOperation::Test(TestOperation {
        path: pointer(place),
        value: value.into(),
    })
}
