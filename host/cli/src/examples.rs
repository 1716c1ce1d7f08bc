//! The examples under each command's `--help`.

use clap::Command;

/// By command. Each line follows `topickeeper`, and may end in a comment.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[&str])] = &[
    ("", &[
        "check topics/  # a tenant's CI gate",
        "plan -f policy.yaml  # what a policy would do",
        "doctor  # what is wrong, and the cure",
    ]),
    ("run", &[
        "run --cluster my-cluster --bootstrap-servers kafka:9092  # its own namespace",
        "run --cluster my-cluster --bootstrap-servers kafka:9092 -w team-a,team-b --dry-run",
    ]),
    ("install", &[
        "install -n topickeeper --create-namespace --from-kafka kafka/my-cluster --image registry.example/topickeeper:1",
        "install -n ops -w team-a,team-b --cluster my-cluster --bootstrap-servers kafka:9092",
        "install --crds-only",
        "install -n ops --image registry.example/topickeeper:2  # an upgrade: the rest is kept",
    ]),
    ("release", &["release -n team-a  # every KafkaTopic in team-a", "release -n team-a orders  # only this one"]),
    ("trash", &["trash", "trash -n team-a -o json", "trash restore team-a/orders", "trash empty team-a.orders"]),
    ("trash restore", &["trash restore team-a/orders team-a.clicks", "trash restore -n team-a --all  # after a bad prune"]),
    ("trash empty", &["trash empty team-a.orders", "trash empty -n team-a --all --yes"]),
    ("confirm", &["confirm -n team-a orders", "confirm -A --yes  # after a fail-over to a mirror"]),
    ("check", &[
        "check topics/ policies/",
        "check . --exclude charts  # leaves out templates, which must be rendered",
        "check -n team-a -o json -  # from kustomize or helm template",
    ]),
    ("plan", &[
        "plan  # how Kafka differs from the resources",
        "plan -f policy.yaml  # what this policy would do to every topic",
        "plan -n team-a -f topics/ --exit-code -o json  # for CI",
        "plan --bootstrap-servers localhost:9094  # an address that works from here",
    ]),
    ("topics", &[
        "topics  # every tenant",
        "topics -n team-a -o yaml",
        "topics --unused 30d  # what nobody writes or reads",
        "topics -o csv  # each tenant's sums",
        "topics team-a.orders  # its policies, and where each value came from",
    ]),
    ("import", &[
        "import -n team-a > topics.yaml",
        "import 'team-a.orders-*' --include-streams | kubectl apply -f -",
    ]),
    ("move", &[
        "move clickstream 'dbserver1.*' --to search  # prints what to commit, and in which order",
        "move 'payments.refunds.*' --to refunds --apply",
        "move clickstream --to search --exception older-than-the-rules --apply --yes",
    ]),
    ("doctor", &[
        "doctor",
        "doctor --operator ops/large -n team-a  # one of several operators, one namespace",
        "doctor --strict -o json",
    ]),
    ("policy", &["policy new naming", "policy build naming", "policy test naming"]),
    ("policy new", &["policy new naming", "policy new naming --lang python"]),
    ("policy build", &["policy build naming"]),
    ("policy test", &["policy test naming", "policy test cases.yaml --module policy.wasm"]),
    ("policy inspect", &["policy inspect policy.wasm", "policy inspect builtin:durability -o json"]),
    ("policy push", &["policy push oci://registry.example/policies/naming:1.2 naming"]),
    ("convert-file", &[
        "convert-file --diff .  # see what would change",
        "convert-file --in-place .",
    ]),
    ("convert-resource", &["convert-resource -A --dry-run", "convert-resource -n kafka"]),
    ("crd-upgrade", &["crd-upgrade --check", "crd-upgrade"]),
    ("converter", &["converter new backups", "converter build backups", "converter push oci://registry.example/converters/backups:1.0 backups"]),
    ("webhook", &[
        "webhook --tls-cert-file tls.crt --tls-key-file tls.key  # conversion",
        "webhook --registration topickeeper --registration-secret webhook -w '*' --cluster my-cluster --bootstrap-servers kafka:9092",
        "webhook enable kafkaconnects.kafka.strimzi.io --service kafka/topickeeper-webhook --ca-file ca.crt",
    ]),
    ("uninstall", &["uninstall -n topickeeper  # every topic stays"]),
    ("completions", &[
        "completions bash > ~/.local/share/bash-completion/completions/topickeeper",
        "completions zsh > ~/.zfunc/_topickeeper",
        "completions fish > ~/.config/fish/completions/topickeeper.fish",
    ]),
];

pub fn add(command: Command) -> Command {
    EXAMPLES.iter().fold(command, |command, (path, lines)| {
        let text = lines.iter().fold("Examples:".to_owned(), |text, line| {
            format!("{text}\n  topickeeper {line}")
        });
        set(command, path, text)
    })
}

fn set(command: Command, path: &str, text: String) -> Command {
    let (first, rest) = path.split_once(' ').unwrap_or((path, ""));
    if first.is_empty() {
        return command.after_help(text);
    }
    // Changing one subcommand alone would move it to the end of the list.
    command.mut_subcommands(|sub| {
        if sub.get_name() == first {
            set(sub, rest, text.clone())
        } else {
            sub
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_has_examples_and_they_parse() {
        let parser = crate::parser();
        parser.clone().debug_assert();
        for command in parser.get_subcommands() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                help.contains("topickeeper "),
                "{} has no example",
                command.get_name()
            );
        }
        for line in super::EXAMPLES.iter().flat_map(|(_, lines)| *lines) {
            let words = line
                .split(['#', '|', '>'])
                .next()
                .unwrap()
                .split_whitespace();
            let words = ["topickeeper"]
                .into_iter()
                .chain(words.map(|word| word.trim_matches('\'')));
            if let Err(error) = parser.clone().try_get_matches_from(words) {
                panic!("{line}: {error}");
            }
        }
    }
}
