//! Finds columns by name, and recognises the one that holds the text.

use unicode_normalization::UnicodeNormalization;

use crate::{Cell, Error, Result, Table};

/// Names that mark a text column. The first `CERTAIN` settle it, whatever else the table has.
const TEXT_NAMES: &str = "full_text text tweet tweets tweet_text comment comments review reviews review_text feedback \
                          sentence message body content response responses answer post description verbatim";
const CERTAIN: usize = 2;

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.trim().nfkc().flat_map(char::to_lowercase).eq(b.trim().nfkc().flat_map(char::to_lowercase))
}

pub(crate) fn is_text_name(name: &str) -> bool {
    let name = name.trim().replace(' ', "_");
    TEXT_NAMES.split(' ').any(|known| known.eq_ignore_ascii_case(&name))
}

/// Whether a cell is a number, date, time or email address, which no header has.
pub(crate) fn is_value(cell: &str) -> bool {
    let cell = cell.trim();
    let is_numeric = cell.contains(|c: char| c.is_ascii_digit())
        && cell.chars().filter(|c| c.is_alphabetic()).count() * 4 < cell.len();
    is_numeric || (cell.contains('@') && !cell.contains(' '))
}

/// Whether cells are mostly sentences, and not ids, dates, names or categories.
pub(crate) fn is_prose(cells: impl Iterator<Item = impl AsRef<str>>) -> bool {
    let (mut filled, mut words, mut letters, mut characters) = (0, 0, 0, 0);
    for cell in cells {
        let cell = cell.as_ref().trim();
        filled += usize::from(!cell.is_empty());
        // Chinese and Japanese leave no spaces, and take about two characters to a word.
        words +=
            cell.split_whitespace().count() + cell.chars().filter(|c| ('\u{3040}'..'\u{a000}').contains(c)).count() / 2;
        letters += cell.chars().filter(|c| c.is_alphabetic()).count();
        characters += cell.chars().count();
    }
    filled > 0 && words >= 3 * filled && 2 * letters > characters
}

impl Table {
    /// The column of that name, or else the one that differs from it only in case and outer spaces.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.columns().len()).filter(|&column| matches(&self.columns()[column])).collect()
        };
        let exact = matching(&|column| column == name);
        match if exact.is_empty() { matching(&|column| same_name(column, name)) } else { exact }[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            _ => Err(Error::RepeatedColumn { file: self.name().to_owned(), name: name.to_owned() }),
        }
    }

    /// The error for a column that is not there. `option` is the one that named it.
    pub fn missing(&self, name: &str, option: &'static str) -> Error {
        Error::NoSuchColumn { file: self.name().to_owned(), name: name.to_owned(), columns: self.listed(), option }
    }

    fn listed(&self) -> String {
        if self.columns().is_empty() {
            return "none, since it is empty".to_owned();
        }
        self.columns().iter().map(|name| name.replace(char::is_control, " ")).collect::<Vec<_>>().join(", ")
    }

    /// The column's cells in the first rows, apart from nested ones.
    fn flat_cells(&self, column: usize) -> impl Iterator<Item = &Cell> {
        self.sample().map(move |row| &row.cells[column]).filter(|cell| !cell.is_nested())
    }

    /// How many columns hold sentences.
    pub fn prose_columns(&self) -> usize {
        (0..self.columns().len()).filter(|&column| is_prose(self.flat_cells(column).map(Cell::text))).count()
    }

    pub(crate) fn has_text_name(&self) -> bool {
        self.columns().iter().any(|name| is_text_name(name))
    }

    /// The obvious text column.
    pub fn text_column(&self) -> Result<usize> {
        for name in TEXT_NAMES.split(' ').take(CERTAIN) {
            if let Some(column) = self.find(name)? {
                return Ok(column);
            }
        }
        let cells = |column: usize| self.flat_cells(column);
        let prose = |column: usize| is_prose(cells(column).map(Cell::text));
        let named = |column: usize| is_text_name(&self.columns()[column]);
        let worded =
            |column: usize| cells(column).next().is_none() || !cells(column).all(|cell| is_value(&cell.text()));
        let tests: [&dyn Fn(usize) -> bool; 3] =
            [&|column| prose(column) && named(column), &|column| prose(column) || named(column), &worded];
        let passing =
            |test: &dyn Fn(usize) -> bool| (0..self.columns().len()).filter(|&column| test(column)).collect::<Vec<_>>();
        let Some(&[column]) = tests.into_iter().map(passing).find(|columns| !columns.is_empty()).as_deref() else {
            return Err(Error::NoTextColumn { file: self.name().to_owned(), columns: self.listed() });
        };
        // Taking a row of data for the header would lose it.
        let name = self.columns()[column].trim();
        let words: Vec<&str> = name.split_whitespace().collect();
        let is_from_a_post = |word: &&str| word.len() > 1 && word.starts_with('@');
        let like_a_name = (words.len() == 1 && !name.ends_with(['.', '!']))
            || (words.len() <= 3 && words.iter().any(|word| is_text_name(word)))
            || (name.ends_with(['?', ':']) && self.columns().len() > 1 && !words.iter().any(is_from_a_post));
        let recurs = |other: usize| cells(other).any(|cell| cell.text() == *self.columns()[other]);
        let mut others = (0..self.columns().len()).filter(|&other| other != column).peekable();
        let beside_a_value =
            self.columns().iter().any(|name| is_value(name)) || (others.peek().is_some() && others.all(recurs));
        if self.header_was_guessed() && !named(column) && (!like_a_name || beside_a_value) {
            return Err(Error::DoubtfulHeader { file: self.name().to_owned(), name: name.chars().take(60).collect() });
        }
        Ok(column)
    }
}
