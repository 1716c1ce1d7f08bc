//! Replacements for what `v1` has no field for. Each gives the configuration that Strimzi 0.51
//! generated from the old fields.

pub mod authorization;
pub mod mounts;
pub mod oauth;
mod pod;
pub mod resources;

use topickeeper_convert_sdk::{Draft, Path, Proposal, Value};

/// When the operator wrote an option for a field.
#[derive(Clone, Copy)]
enum When {
    Set,
    NotEmpty,
    Positive,
    NotNegative,
    Is(bool),
}

/// An old field, the option made from it, and when.
type Mapping = (&'static str, &'static str, When);

fn options(draft: &Draft, owner: &Path, table: &[Mapping]) -> Vec<(String, Value)> {
    let written = table.iter().filter_map(|&(field, option, when)| {
        let value = draft.get(owner.key(field));
        let holds = match when {
            When::Set => !value.is_null(),
            When::NotEmpty => !value.is_null() && value != "",
            When::Positive => value.as_i64().is_some_and(|number| number > 0),
            When::NotNegative => value.as_i64().is_some_and(|number| number >= 0),
            When::Is(wanted) => value == wanted,
        };
        holds.then(|| (option.to_owned(), value))
    });
    written.collect()
}

/// Turns a typed mapping into `type: custom`, without the fields of its old type.
fn make_custom(draft: &mut Draft, owner: &Path, removed: &[&[&str]]) {
    draft.set(owner.key("type"), "custom");
    removed
        .iter()
        .copied()
        .flatten()
        .for_each(|key| draft.remove(owner.key(key)));
}

fn set_broker_config(proposal: &mut Proposal, key: &str, value: Value) {
    let path = Path::from("spec.kafka.config").key(key);
    let present = proposal.draft.get(&path);
    if !present.is_null() && present != value {
        proposal.needs_person(format!("spec.kafka.config already sets {key} to {present}"));
    }
    proposal.draft.set(path, value);
}

/// The operator added this for OAuth and Keycloak, and no longer does.
fn set_principal_builder(proposal: &mut Proposal) {
    let class = "io.strimzi.kafka.oauth.server.OAuthKafkaPrincipalBuilder";
    set_broker_config(proposal, "principal.builder.class", class.into());
}
