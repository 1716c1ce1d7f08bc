//! Templates, such as Helm's. A document is converted when no value and no branch could make the
//! result wrong. Otherwise it stays as it is, and what remains to do is listed by line.

mod actions;
mod branches;
mod lines;
mod mask;
mod variants;

use topickeeper_yaml::{Diagnostic, Document, Edit, Reader, Span};

use self::branches::{Branch, omissions};
use self::mask::{MARKER, Masked};
use self::variants::Variants;
use crate::files::document::{self, rewrite};
use crate::files::plan::{Outcome, Plan, plan};
use crate::files::substance::substance;
use crate::files::{Change, Context, kind_lines, mentions, old_versions};

/// Each branch costs a conversion, and each action a look at its line.
const MAX_BRANCHES: usize = 200;
const MAX_ACTIONS: usize = 5000;

const RENDER: &str = "the values may hold old fields too; to see them, render the template and pipe it to `topickeeper convert-file --diff -`";

/// A place in the template, and why it stands in the way.
type Doubt = (Span, &'static str);

pub(crate) fn is_template(text: &str) -> bool {
    actions::is_in(text)
}

pub(crate) fn convert(text: &str, reader: &mut Reader, context: Context) -> Outcome {
    let plain = Context {
        neighbours: context.neighbours_of_templates,
        ..context
    };
    let context = Context {
        marker: Some(MARKER),
        ..plain
    };
    let masked = (actions::count(text) <= MAX_ACTIONS)
        .then(|| Masked::new(text))
        .flatten();
    let mut fault = None;
    if let Some(masked) = &masked {
        let outcome = match reader.parse(&masked.text, 0..masked.text.len()) {
            Ok(document) => Ok(convert_whole(masked, &document, context)),
            Err(error) if error.code == "limit" => Err(error.span),
            Err(error) => convert_variants(masked, error.span, context),
        };
        match outcome {
            Ok(mut outcome) => {
                list_in_actions(masked, context, &mut outcome);
                return outcome;
            }
            Err(span) => fault = Some(masked.original_span(span)),
        }
    }
    // The braces may be mere text, as in an alert rule.
    match reader.parse(text, 0..text.len()) {
        Ok(_) => document::convert(text, reader, plain),
        Err(error) => list_unread(text, fault.unwrap_or(error.span), context),
    }
}

/// For a template that is YAML with all of its branches taken at once.
fn convert_whole(masked: &Masked, document: &Document, context: Context) -> Outcome {
    let mut plan = plan(&masked.text, document, context);
    if !document.repeated_keys().is_empty() && lines::stray_control(masked.original).is_none() {
        for (problem, span) in Variants::new(masked)
            .iter()
            .flat_map(|all| all.repeated_keys(document))
        {
            plan.outcome.report(problem, span);
        }
    }
    let chooser = document
        .repeated_keys()
        .iter()
        .find(|(key, _)| key == "apiVersion");
    let chooses = |text: &str| {
        let (_, span) = chooser.filter(|_| !old_versions(text, context).is_empty())?;
        Some((
            masked.original_span(span.clone()),
            "the template chooses between API versions",
        ))
    };
    let mut outcome = finish(plan, masked, |plan| {
        let edited = match plan.is_empty() {
            true => None,
            false => Some(verified(masked, document, plan, context)?),
        };
        chooses(edited.as_deref().unwrap_or(masked.original)).map_or(Ok(edited), Err)
    });
    list_unversioned(masked, document, context, &mut outcome);
    outcome
}

/// The error is a place where it is no YAML, whichever branches are taken.
fn convert_variants(masked: &Masked, mistake: Span, context: Context) -> Result<Outcome, Span> {
    let variants = Variants::new(masked).ok_or(mistake)?;
    let (mut plan, mut mistake) = variants.plan(context);
    if mistake.is_some()
        && !plan.outcome.refused
        && let Some(simple) = variants.plan_by_header(context)
    {
        (plan, mistake) = (simple, None);
    }
    if let Some(span) = mistake.clone().filter(|_| plan.outcome.objects.is_empty()) {
        return Err(span);
    }
    Ok(finish(plan, masked, |plan| match mistake {
        Some(span) => Err((
            masked.original_span(span),
            "with some of its branches, the template is no YAML here",
        )),
        None if plan.is_empty() => Ok(None),
        None => variants.relabelled(plan, context).map(Some),
    }))
}

/// Carries out the plan with `edit`, unless there is a doubt.
fn finish(
    mut plan: Plan,
    masked: &Masked,
    edit: impl FnOnce(&Plan) -> Result<Option<String>, Doubt>,
) -> Outcome {
    let mut doubts: Vec<_> = plan
        .depends_on
        .iter()
        .flat_map(|marked| masked.actions_in(marked))
        .map(|span| (span, "the conversion depends on what this gives"))
        .collect();
    let rests_on_values = !doubts.is_empty();
    if doubts.is_empty() && !plan.outcome.refused {
        match edit(&plan) {
            Ok(text) => plan.outcome.text = text,
            Err(doubt) => doubts.push(doubt),
        }
    }
    if !doubts.is_empty() {
        list_edits(&mut plan);
        (plan.outcome.refused, plan.outcome.incomplete) = (false, true);
    }
    let mut outcome = restore(plan.outcome, masked);
    doubts.sort_by_key(|(span, _)| span.start);
    doubts.dedup();
    for (span, doubt) in doubts {
        let mut problem = Diagnostic::error(
            "template",
            format!("{doubt}, so this document is left for you to convert"),
        );
        problem.help = rests_on_values.then(|| RENDER.into());
        outcome.diagnostics.push((problem, span));
    }
    outcome
}

/// The edited template, if it is right whichever branches are taken.
fn verified(
    masked: &Masked,
    document: &Document,
    plan: &Plan,
    context: Context,
) -> Result<String, Doubt> {
    let first_edit = masked.original_span(plan.edit_spans.first().cloned().unwrap_or_default());
    lines::check_layout(masked.original)?;
    let branches = masked.branches();
    if branches.len() > MAX_BRANCHES {
        return Err((
            first_edit,
            "the template has more than the limit of 200 branches",
        ));
    }
    if let (Some(&branch), false) = (branches.first(), plan.new_objects.is_empty()) {
        return Err((
            masked.branch_span(branch),
            "a new object is needed, perhaps only when this holds",
        ));
    }
    let edited = rewrite(&masked.text, document, plan)
        .ok()
        .filter(|edited| !edited.expanded_aliases);
    let edited = edited
        .ok_or((
            first_edit.clone(),
            "an alias or a repeated key is in the way of the changes",
        ))?
        .text;
    if let Some(span) = masked.displaced_action(&edited) {
        return Err((
            span,
            "the changes would remove this, or move it to another branch or indentation",
        ));
    }
    let mut omissions = omissions(&branches).into_iter();
    if let Some(omitted) = omissions.find(|omitted| !agrees(masked, &edited, omitted, context)) {
        let span = omitted
            .first()
            .map_or(first_edit, |&branch| masked.branch_span(branch));
        return Err((span, "the conversion depends on whether this holds"));
    }
    let template = masked.unmask(&edited);
    match lines::pulling_trim(&template) {
        Some(_) => Err((
            first_edit,
            "after the changes, a `-}}` would move the next line",
        )),
        None => Ok(template),
    }
}

/// True when converting without the branches gives what the edited text gives without them.
fn agrees(masked: &Masked, edited: &str, omitted: &[Branch], context: Context) -> bool {
    let before = masked.without(&masked.text, omitted);
    let (Ok(document), Ok(after)) = (
        Document::parse(&before),
        Document::parse(&masked.without(edited, omitted)),
    ) else {
        return false;
    };
    let plan = plan(&before, &document, context);
    let mut expected = document.value();
    let is_certain = plan
        .depends_on
        .iter()
        .all(|marked| !marked.contains(MARKER));
    let needs_person = plan.outcome.refused
        && plan
            .outcome
            .diagnostics
            .iter()
            .any(|(diagnostic, _)| diagnostic.is_error() && diagnostic.code != "no-spec");
    is_certain
        && !needs_person
        && plan
            .edits
            .iter()
            .all(|edit| edit.apply(&mut expected).is_ok())
        && substance(expected) == substance(after.value())
}

/// Turns the plan into a list of things to do. Its notes would claim that they are done.
fn list_edits(plan: &mut Plan) {
    plan.outcome
        .diagnostics
        .retain(|(diagnostic, _)| diagnostic.is_error());
    for (edit, span) in plan.edits.iter().zip(&plan.edit_spans) {
        let step = match edit {
            Edit::Set { value, .. } => format!("{edit} to {value}"),
            _ => edit.to_string(),
        };
        plan.outcome.diagnostics.push((
            Diagnostic::note("to-do", format!("going by what is written here: {step}")),
            span.clone(),
        ));
    }
}

/// Takes the markers out of everything that is said about the document.
fn restore(mut outcome: Outcome, masked: &Masked) -> Outcome {
    let unmask = |text: &mut String| *text = masked.unmask_words(text);
    for (diagnostic, span) in &mut outcome.diagnostics {
        std::iter::once(&mut diagnostic.message)
            .chain(&mut diagnostic.help)
            .for_each(unmask);
        *span = masked.original_span(span.clone());
    }
    // A template's text is not the one that they were worked out on.
    outcome.offers.clear();
    for seen in &mut outcome.seen {
        unmask(&mut seen.kind);
    }
    for (object, span) in &mut outcome.objects {
        object
            .changes
            .iter_mut()
            .chain(object.explained.iter_mut().flat_map(Change::texts))
            .chain(&mut object.name)
            .chain(&mut object.namespace)
            .for_each(unmask);
        *span = masked.original_span(span.clone());
    }
    outcome
}

/// Points out the versions that the converter never saw, because an action holds them.
fn list_in_actions(masked: &Masked, context: Context, outcome: &mut Outcome) {
    let (text, actions) = (masked.original, masked.actions_in(&masked.text));
    let hidden = old_versions(text, context)
        .into_iter()
        .filter(|span| actions.iter().any(|action| action.contains(&span.start)));
    for span in hidden {
        let message = format!(
            "{} is named inside a template action, so it stays",
            &text[span.clone()]
        );
        outcome.leave(
            Diagnostic::new(mentions::level(text, &span, context), "template", message),
            span,
        );
    }
}

fn list_unversioned(masked: &Masked, document: &Document, context: Context, outcome: &mut Outcome) {
    for object in document.objects() {
        let is_handled = context
            .converters
            .kinds()
            .any(|kind| object.kind() == Some(&kind.kind));
        let [unknown_version, unknown_kind] = [object.api_version(), object.kind()]
            .map(|field| field.is_none_or(|text| text.contains(MARKER)));
        if is_handled && unknown_version && !unknown_kind {
            let message = "the template gives this resource its version, so it is not converted; render the chart and check the result";
            outcome.diagnostics.push((
                Diagnostic::warning("template", message),
                masked.original_span(object.span("kind")),
            ));
        }
    }
}

/// For a template that is not YAML even with its actions masked.
fn list_unread(text: &str, fault: Span, context: Context) -> Outcome {
    let mut outcome = Outcome::default();
    for span in old_versions(text, context) {
        let message = format!("convert what is at {} by hand", &text[span.clone()]);
        outcome.leave(Diagnostic::note("to-do", message), span);
    }
    if !outcome.diagnostics.is_empty() {
        let message = "this template cannot be read as YAML here, so it is left for you to convert";
        let help =
            "to see the changes, render it and pipe it to `topickeeper convert-file --diff -`";
        outcome.leave(
            Diagnostic::error("template", message).with_help(help),
            fault,
        );
    }
    let unversioned = context
        .converters
        .kinds()
        .filter(|kind| !text.contains(&format!("{}/v", kind.group)));
    for span in unversioned.flat_map(|kind| kind_lines(text, &kind.kind)) {
        let message = "this template cannot be read as YAML; render the chart and check the result";
        outcome
            .diagnostics
            .push((Diagnostic::warning("template", message), span));
    }
    outcome
}
