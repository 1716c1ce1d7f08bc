//! An inventory for people, and for a spreadsheet.

use std::fmt;

use jiff::Timestamp;
use topickeeper_core::tenancy::Mode;
use topickeeper_terminal::count;

use super::sums::QuotaUse;
use super::traffic::size_text;
use super::{InTrash, Inventory, Row, Tenant, cell};
use crate::text::{one_line, some, table};

impl Inventory {
    /// A row of sums for each tenant. A size that is not wholly known is left blank.
    pub fn csv(&self) -> String {
        let mut csv = "prefix,namespaces,topics,partitions,size_bytes\n".to_owned();
        for (tenant, sums) in self.tenants.iter().filter_map(|t| Some((t, t.sums?))) {
            csv += &format!(
                "{},{},{},{},{}\n",
                csv_field(tenant.prefix.as_deref().unwrap_or_default()),
                csv_field(&tenant.namespaces.join(" ")),
                sums.topics,
                sums.partitions,
                sums.size_bytes
                    .map_or(String::new(), |size| size.to_string()),
            );
        }
        csv
    }

    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.tenants.iter().flat_map(|tenant| &tenant.topics)
    }

    fn write_tenant(&self, f: &mut fmt::Formatter<'_>, tenant: &Tenant) -> fmt::Result {
        let title = match tenant.prefix.as_deref() {
            None => "In no tenant's territory".to_owned(),
            Some("") => format!("{} (no prefix)", some(&tenant.namespaces)),
            Some(prefix) => format!("{} (prefix {prefix:?})", some(&tenant.namespaces)),
        };
        writeln!(f, "{}", one_line(&title))?;
        if let Some(sums) = tenant.sums {
            writeln!(
                f,
                "{}: {}, {}, {} bytes on disk",
                self.unused.as_ref().map_or("Use", |_| "Unused"),
                count(sums.topics as usize, "topic"),
                count(sums.partitions as usize, "partition"),
                size_text(sums.size_bytes).as_deref().unwrap_or("?"),
            )?;
        }
        if !tenant.quota.is_empty() {
            let uses: Vec<_> = tenant.quota.iter().map(quota_text).collect();
            writeln!(f, "Quota: {}", one_line(&uses.join(", ")))?;
        }
        let header = [
            "KAFKA NAME",
            "OWNER",
            "STATE",
            "PARTITIONS",
            "REPLICAS",
            "SIZE",
            "MAX SIZE",
            "LAST WRITE",
            "GROUPS",
            "AUDIT",
            "TRASH",
        ];
        let rows: Vec<_> = tenant.topics.iter().map(|row| self.cells(row)).collect();
        writeln!(f, "{}", table(header, &rows))
    }

    fn cells(&self, row: &Row) -> [String; 11] {
        let [size, last_write, groups] = match row.partitions {
            Some(_) => row.real.cells(Timestamp::now()),
            None => ["-", "-", "-"].map(String::from),
        };
        let from_kafka = |cell| {
            if self.asked_kafka {
                cell
            } else {
                String::new()
            }
        };
        [
            cell(row.kafka_name.as_ref()),
            cell(row.owner.as_ref()),
            row.state.clone(),
            cell(row.partitions),
            cell(row.replicas),
            size,
            match (&row.bytes, row.partitions) {
                _ if row.compacted => "compacted".into(),
                (None, Some(_)) => "?".into(),
                (bytes, _) => cell(bytes.as_ref()),
            },
            from_kafka(last_write),
            from_kafka(groups),
            Vec::from_iter(row.audit.iter().cloned()).join(", "),
            row.trash
                .as_ref()
                .map(InTrash::to_string)
                .unwrap_or_default(),
        ]
    }

    fn write_totals(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |is_it: fn(&Row) -> bool| self.rows().filter(|row| is_it(row)).count();
        write!(
            f,
            "{}, {}",
            count(
                number(|row| row.owner.is_some() && row.trash.is_none()),
                "KafkaTopic"
            ),
            count(number(|row| row.state == "Unowned"), "unowned topic")
        )?;
        match number(|row| row.trash.is_some()) {
            0 => writeln!(f, ".")?,
            trashed => writeln!(f, ", {trashed} in the trash.")?,
        }
        match number(|row| !row.audit.is_empty()) {
            0 => Ok(()),
            audited => writeln!(
                f,
                "Audited rules would refuse {}.",
                count(audited, "KafkaTopic")
            ),
        }
    }
}

impl fmt::Display for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for tenant in &self.tenants {
            if self.unused.is_none() || !tenant.topics.is_empty() {
                self.write_tenant(f, tenant)?;
            }
        }
        let Some(unused) = &self.unused else {
            return self.write_totals(f);
        };
        let undecided = unused.undecided.iter();
        let undecided: Vec<_> = undecided
            .map(|u| [u.kafka_name.clone(), u.because.clone()])
            .collect();
        if !undecided.is_empty() {
            writeln!(f, "{}", table(["UNDECIDED", "BECAUSE"], &undecided))?;
        }
        writeln!(
            f,
            "{} unused for {}, {} undecided. A reader with no group, or whose offsets have expired, is not seen.",
            count(self.rows().count(), "topic"),
            unused.window,
            undecided.len()
        )
    }
}

fn quota_text(quota: &QuotaUse) -> String {
    let audited = if quota.mode == Mode::Audit {
        " (audited)"
    } else {
        ""
    };
    let used = quota.used.as_deref().unwrap_or("?");
    format!("{used} of {} {}{audited}", quota.limit, quota.of)
}

/// A prefix may start with `-`, which a spreadsheet would take for a formula.
fn csv_field(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    let text = format!("{guard}{}", one_line(text));
    match text.contains([',', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_stays_text_in_its_own_cell() {
        for (text, expected) in [
            ("team-a.", "team-a."),
            ("-1-1", "'-1-1"),
            ("=A1,\"b\"\n", "\"'=A1,\"\"b\"\" \""),
        ] {
            assert_eq!(csv_field(text), expected);
        }
    }
}
