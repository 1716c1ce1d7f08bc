//! Text for people: tables in kubectl's style, counts, and words that are safe in a shell.

use topickeeper_manifest::printable;

/// Aligned columns. One that is empty in every row is left out.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let used =
        Vec::from_iter((0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())));
    let header = header.map(String::from);
    let cells =
        |row: &[String; N]| Vec::from_iter(used.iter().map(|&column| one_line(&row[column])));
    let lines = Vec::from_iter([&header].into_iter().chain(rows).map(cells));
    // One long value must not push the rest of every row off the screen.
    let width = |column: usize| {
        lines
            .iter()
            .map(|line| line[column].chars().count())
            .filter(|&width| width <= 80)
            .max()
    };
    let widths = Vec::from_iter((0..used.len()).map(|column| width(column).unwrap_or(0)));
    let mut table = String::new();
    for line in lines.iter().filter(|_| !rows.is_empty()) {
        let padded = line
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}   "));
        table += padded.collect::<String>().trim_end();
        table.push('\n');
    }
    table
}

/// Users' text, unable to steer a terminal or to pass for another line.
pub(crate) fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// "1 topic", "2 topics".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub(crate) fn some(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// One argument for a POSIX shell.
pub(crate) fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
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
