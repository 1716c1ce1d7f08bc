//! Which entries of a pull secret are for an image, by the kubelet's rules.

use wildmatch::WildMatch;

pub(super) const DOCKER_HUB: &str = "docker.io";

/// The key of an entry, such as `quay.io/org`, `*.example.com` or `https://index.docker.io/v1/`.
/// Of the keys that match an image, the greater is the more exact.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key<'a> {
    path_length: usize,
    is_literal: bool,
    host: &'a str,
    path: &'a str,
}

impl<'a> Key<'a> {
    pub(super) fn new(key: &'a str) -> Self {
        let schemes = ["https://", "http://"].iter();
        let bare = schemes.fold(key, |key, scheme| key.strip_prefix(scheme).unwrap_or(key));
        let (host, path) = bare.split_once('/').unwrap_or((bare, ""));
        let version = ["v1/", "v2/"].iter().find(|api| path.starts_with(**api));
        let path = &path[version.map_or(0, |api| api.len())..];
        Key {
            path_length: path.len(),
            is_literal: !host.contains(['*', '?']),
            host: match host {
                "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB,
                host => host,
            },
            path,
        }
    }

    /// A glob covers one part of the host's name, and never the port. The path is a prefix.
    pub(super) fn matches(&self, registry: &str, repository: &str) -> bool {
        let ((globs, port), (labels, wanted_port)) =
            (split(self.host), split(Key::new(registry).host));
        port == wanted_port
            && repository.starts_with(self.path)
            && globs.len() == labels.len()
            && std::iter::zip(globs, labels)
                .all(|(glob, label)| WildMatch::new(glob).matches(label))
    }
}

fn split(host: &str) -> (Vec<&str>, &str) {
    let with_port = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
    let (name, port) = with_port.unwrap_or((host, ""));
    (name.split('.').collect(), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_matches_the_images_that_the_kubelet_would_use_it_for() {
        for (key, image, expected) in [
            ("a.test", "a.test/org/naming", true),
            ("https://a.test/", "a.test/org/naming", true),
            ("http://a.test/v2/org", "a.test/org/naming", true),
            ("a.test/org", "a.test/org/naming", true),
            ("a.test/org/naming", "a.test/org/naming", true),
            ("https://a.test/other", "a.test/org/naming", false),
            ("*.a.test", "eu.a.test/naming", true),
            ("e*.*.test", "eu.a.test/naming", true),
            ("*.a.test", "a.test/naming", false),
            ("*.test", "eu.a.test/naming", false),
            ("a.test", "a.test.b.test/naming", false),
            ("a.test", "a.test:5000/naming", false),
            ("a.test:5000", "a.test/naming", false),
            ("a.*", "a.test:5000/naming", false),
            ("a.test:*", "a.test:5000/naming", false),
            ("*.test:5000", "a.test:5000/naming", true),
            ("[::1]:5000", "[::1]:5000/naming", true),
            ("[::1]", "[::1]:5000/naming", false),
            ("https://index.docker.io/v1/", "docker.io/org/naming", true),
            ("docker.io/org", "registry-1.docker.io/org/naming", true),
            ("https://index.docker.io/v1/", "a.test/naming", false),
            ("", "a.test/naming", false),
        ] {
            let (registry, repository) = image.split_once('/').unwrap();
            let found = Key::new(key).matches(registry, repository);
            assert_eq!(found, expected, "{key} for {image}");
        }
    }
}
