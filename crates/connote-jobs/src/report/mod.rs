//! One self-contained HTML page, from a file of predictions or from an evaluation.
//!
//! `columns` finds the predictions in a table, `summary` counts them in one pass, and `page` and `evaluation` draw
//! them with `charts`.

mod charts;
mod columns;
mod correction;
mod evaluation;
mod page;
mod quotes;
mod summary;
mod time;

pub use evaluation::Evaluated;
pub use summary::Summary;
pub use time::DateOrder;

#[derive(Clone, Debug)]
pub struct Settings {
    pub title: String,
    /// The field that was labelled. By default, the obvious one.
    pub text: Option<String>,
    /// What the names of the predictions' columns start with.
    pub prefix: String,
    /// Fields to split the shares by.
    pub by: Vec<String>,
    /// A field of dates to show the shares over.
    pub time: Option<String>,
    /// For dates such as 01/02/2024, where the file does not settle it.
    pub date_order: Option<DateOrder>,
    /// Nobody in a group of fewer rows is quoted. With `None`, nobody is.
    pub quote_from: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            title: "What the texts say".into(),
            text: None,
            prefix: crate::label::PREFIX.into(),
            by: Vec::new(),
            time: None,
            date_order: None,
            quote_from: Some(10),
        }
    }
}
