//! Text for people: tables in kubectl's style, and words that are safe in a shell.

use comfy_table::Table;
use topickeeper_yaml::printable;

/// Aligned columns. One that is empty in every row is left out.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let used: Vec<_> = (0..N)
        .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
        .collect();
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    for row in [&header.map(String::from)].into_iter().chain(rows) {
        table.add_row(used.iter().map(|&column| one_line(&row[column])));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt() + "\n"
}

/// Users' text, unable to steer a terminal or to pass for another line.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// The first few names, and how many more there are.
pub(crate) fn some(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names
        .iter()
        .take(SHOWN)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// One argument for a POSIX shell.
pub(crate) fn shell_word(text: &str) -> String {
    // No argument can hold a NUL, which is all that quoting refuses.
    let text = text.replace('\0', "");
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_drops_empty_columns_and_keeps_text_on_its_line() {
        let rows =
            [["é", "", "x\ny"], ["longer", "", "\u{1b}[2J"]].map(|row| row.map(String::from));
        assert_eq!(
            table(["A", "B", "C"], &rows),
            "A        C\né        x y\nlonger   \u{fffd}[2J\n"
        );
        assert_eq!(table(["A"], &[]), "");
    }

    #[test]
    fn a_shell_reads_a_word_back_as_it_was() {
        for text in ["plain", "", "a b", "it's", "$(echo no)", "*", "a\"b\\"] {
            let script = format!("printf %s {}", shell_word(text));
            let output = std::process::Command::new("sh")
                .args(["-c", &script])
                .output()
                .unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), text);
        }
    }
}
