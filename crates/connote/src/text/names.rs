//! Finds people's given names, so that a model can read them all as one and judge nobody by theirs.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

/// What every name is read as.
pub(super) const STAND_IN: &str = " Sam";

/// A model-written list, in lower case. Names that are also ordinary words, such as Will and Grace, are not in it.
static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("names.txt").lines().collect());

/// Where the names are in `text`, in any letter case.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let names = text.split(|c: char| !c.is_alphanumeric()).filter(|word| NAMES.contains(&*word.to_lowercase()));
    names.map(move |name| {
        let start = name.as_ptr().addr() - text.as_ptr().addr();
        start..start + name.len()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_are_found_in_any_case_and_ordinary_words_are_not() {
        let text = "Émile, will MOHAMMED's niece priya sue Marianas? I don't bill José.";
        assert_eq!(find(text).map(|name| &text[name]).collect::<Vec<_>>(), ["Émile", "MOHAMMED", "priya", "José"]);
    }
}
