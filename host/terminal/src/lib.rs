//! Notes and progress, for whoever runs a command.

use std::fmt::Arguments;
use std::io::Write;

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when that is full or closed.
#[macro_export]
macro_rules! tell {
    ($($argument:tt)*) => {
        $crate::write(format_args!("{}\n", format_args!($($argument)*)))
    };
}

/// Writes to stderr, with colours only on a terminal. A failure cannot be reported anywhere, and
/// must not stop the work halfway or change its exit code.
pub fn write(text: Arguments<'_>) {
    _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

/// "1 topic", "2 topics".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
