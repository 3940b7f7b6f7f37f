//! Any program as a translator. No shell is involved, and texts reach it only on its standard input.

use std::io::{self, Seek, Write};
use std::process::Command;

use super::one_line;
use crate::{Error, Result};

fn failure(words: &[String], reason: String) -> Error {
    Error::Translator { command: words.join(" "), reason }
}

pub(super) fn check(words: &[String]) -> Result<()> {
    let names_a_language = words.iter().any(|word| word.contains("{from}") || word.contains("{to}"));
    let reason = "needs {from} or {to}, to be told which way to translate";
    names_a_language.then_some(()).ok_or_else(|| failure(words, reason.into()))
}

/// Each text is followed by a blank line, without which a translator may move words from one text to the next.
pub(super) fn translate(words: &[String], texts: &[String], from: &str, to: &str) -> Result<Vec<String>> {
    let words: Vec<String> = words.iter().map(|word| word.replace("{from}", from).replace("{to}", to)).collect();
    let run = || -> io::Result<_> {
        let mut input = tempfile::tempfile()?;
        input.write_all((texts.join("\n\n") + "\n").as_bytes()).and_then(|()| input.rewind())?;
        Command::new(&words[0]).args(&words[1..]).stdin(input).output()
    };
    let output = run().map_err(|error| failure(&words, format!("cannot be run: {error}")))?;
    if !output.status.success() {
        let said: String = one_line(&String::from_utf8_lossy(&output.stderr)).chars().take(300).collect();
        return Err(failure(&words, format!("failed ({}): {said}", output.status)));
    }
    let output = String::from_utf8(output.stdout).map_err(|_| failure(&words, "did not write UTF-8".into()))?;
    let (given, written) = (2 * texts.len() - 1, output.lines().count());
    if written != given {
        return Err(failure(
            &words,
            format!("wrote {written} lines for {given}. It must write one for each, even a blank"),
        ));
    }
    Ok(output.lines().step_by(2).map(one_line).collect())
}
