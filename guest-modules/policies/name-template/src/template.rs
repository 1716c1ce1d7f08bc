//! The syntax of a name template.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    pub text: String,
    pub parts: Vec<Part>,
}

#[derive(Debug, PartialEq)]
pub enum Part {
    Text(String),
    Namespace,
    Name,
    Label(String),
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (part, after) = match rest.strip_prefix('{') {
                Some(opened) => {
                    let (inside, after) = opened.split_once('}').ok_or("a { is never closed")?;
                    (placeholder(inside)?, after)
                }
                None => {
                    let (literal, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
                    if let Some(c) = literal.chars().find(|c| !is_legal(*c)) {
                        return Err(format!(
                            "a Kafka name cannot hold '{c}'; use letters, digits, '.', '_' and '-'"
                        ));
                    }
                    (Part::Text(literal.into()), after)
                }
            };
            parts.push(part);
            rest = after;
        }
        if !parts
            .iter()
            .any(|part| matches!(part, Part::Name | Part::Label(_)))
        {
            return Err("every topic would get the same name; use {name} or a label".into());
        }
        Ok(Self { text, parts })
    }
}

fn placeholder(inside: &str) -> Result<Part, String> {
    let key = inside.strip_prefix("label:").unwrap_or(inside);
    match inside {
        "namespace" => Ok(Part::Namespace),
        "name" => Ok(Part::Name),
        _ if !key.is_empty() && key.chars().all(|c| is_legal(c) || c == '/') => {
            Ok(Part::Label(key.into()))
        }
        _ => Err(format!(
            "{{{inside}}} is not {{namespace}}, {{name}} or a label's key"
        )),
    }
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_may_share_its_key_with_a_placeholder() {
        let template = Template::try_from("{name}.v{label:name}{a.io/b}".to_owned()).unwrap();
        let label = |key: &str| Part::Label(key.into());
        assert_eq!(
            template.parts,
            [
                Part::Name,
                Part::Text(".v".into()),
                label("name"),
                label("a.io/b")
            ]
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (text, problem) in [
            ("{name", "never closed"),
            ("{name}}", "cannot hold '}'"),
            ("é{name}", "cannot hold 'é'"),
            ("{}{name}", "{} is not"),
            ("{{name}}", "{{name} is not"),
            ("{namespace}.x", "the same name"),
            ("", "the same name"),
        ] {
            let error = Template::try_from(text.to_owned()).err().unwrap();
            assert!(error.contains(problem), "{text}: {error}");
        }
    }
}
