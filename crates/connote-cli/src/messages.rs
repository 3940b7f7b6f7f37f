//! Notes and progress, on standard error.

use std::collections::BTreeMap;
use std::fmt;

use connote::Status;
use indicatif::{ProgressBar, ProgressStyle};

/// Like `eprintln!`, but it never panics on a closed pipe, and text from a file cannot steer the terminal.
macro_rules! note {
    ($($format:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "{}", $crate::messages::printable(&format!($($format)*)));
    }};
}

/// One line, with no control characters.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// As one word of a shell command.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or(String::new(), String::from)
}

/// Drawn only if standard error is a terminal. With no `length` it shows activity alone.
pub fn progress_bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{bar:30} {percent:>3}%  {msg}  {eta} left"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("a valid template"))
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// How many rows had each status other than `ok`. It is shown as `, 3 empty, 1 too_long`.
#[derive(Default)]
pub struct Refused(pub BTreeMap<Status, usize>);

impl Refused {
    pub fn add(&mut self, status: Status) {
        if status != Status::Ok {
            *self.0.entry(status).or_default() += 1;
        }
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(status, count)| write!(out, ", {count} {}", status.as_str()))
    }
}
