//! What Kubernetes takes as a name and as a label.

/// Completes the sentence "It takes ...".
pub const LABEL_FORM: &str =
    "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends";

/// True for an RFC 1123 label, which is what Kubernetes asks of a namespace's name.
pub fn is_namespace_name(name: &str) -> bool {
    name.len() <= 63 && is_part(name)
}

/// True for a namespace's name, in which `*` and `?` may stand for characters.
pub(crate) fn is_namespace_glob(glob: &str) -> bool {
    is_namespace_name(&glob.replace(['*', '?'], "a"))
}

/// True for a resource's name: an RFC 1123 subdomain, whose parts Kubernetes lets be of any length.
pub fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_part)
}

pub fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_value(name),
        None => is_label_value(key),
    }
}

/// True for a label's value, other than the empty one.
pub fn is_label_value(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text
            .chars()
            .all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

fn is_part(part: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    !part.is_empty() && part.bytes().all(allowed) && !part.starts_with('-') && !part.ends_with('-')
}
