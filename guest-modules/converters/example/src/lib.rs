//! A converter for a made-up CRD. Between `v1alpha1` and `v1`, a Backup's `cron` moves into
//! `schedule`, `keepDays` becomes `retentionHours`, and `tape` is dropped.

use topickeeper_convert_sdk::{Converter, Draft, HandledKind, Purpose, export_converter, json};

struct Backups;

export_converter!(Backups);

impl Converter for Backups {
    fn kinds() -> Vec<HandledKind> {
        vec![HandledKind::new(
            "example.com",
            "Backup",
            &["v1alpha1", "v1"],
        )]
    }

    fn convert(draft: &mut Draft) -> Result<(), String> {
        if draft.to_version() == "v1" {
            upgrade(draft)
        } else {
            downgrade(draft)
        }
        Ok(())
    }
}

fn upgrade(draft: &mut Draft) {
    draft.move_to("spec.cron", "spec.schedule.cron");

    // Moving the field before setting it keeps its place and its comments.
    if let Some(days) = draft.get("spec.keepDays").as_u64() {
        draft.move_to("spec.keepDays", "spec.retentionHours");
        draft.set("spec.retentionHours", days.saturating_mul(24));
    }
    // In a patch, a default would override the base.
    let takes_defaults = draft.version() != "v1" && draft.purpose() == Purpose::Manifest;
    if takes_defaults && !draft.has("spec.retentionHours") {
        draft.set("spec.retentionHours", 7 * 24);
    }

    if draft.get("spec.tape") == true {
        draft.refuse(
            "tape",
            "spec.tape",
            "v1 cannot write to tape; choose a bucket",
        );
    }
    // A webhook cannot refuse, so the field goes in any case.
    draft.remove("spec.tape");
}

fn downgrade(draft: &mut Draft) {
    draft.move_to("spec.schedule.cron", "spec.cron");
    if *draft.peek("spec.schedule") == json!({}) {
        draft.remove("spec.schedule");
    }
    if let Some(hours) = draft.get("spec.retentionHours").as_u64() {
        if hours % 24 != 0 {
            draft.warn(
                "rounded",
                "spec.retentionHours",
                "v1alpha1 counts days, so this is rounded up",
            );
        }
        draft.move_to("spec.retentionHours", "spec.keepDays");
        draft.set("spec.keepDays", hours.div_ceil(24));
    }
}

#[cfg(test)]
mod tests {
    use topickeeper_convert_sdk::try_out;

    use super::*;

    #[test]
    fn days_become_hours_and_come_back() {
        let old = json!({"apiVersion": "example.com/v1alpha1", "spec": {"cron": "@daily", "keepDays": 2}});
        let new = try_out::<Backups>(&old, "v1").unwrap();
        assert_eq!(
            new["spec"],
            json!({"schedule": {"cron": "@daily"}, "retentionHours": 48})
        );
        assert_eq!(try_out::<Backups>(&new, "v1alpha1").unwrap(), old);
    }

    #[test]
    fn tape_needs_a_person() {
        let old = json!({"apiVersion": "example.com/v1alpha1", "spec": {"tape": true}});
        assert!(try_out::<Backups>(&old, "v1").unwrap_err().contains("tape"));
    }
}
