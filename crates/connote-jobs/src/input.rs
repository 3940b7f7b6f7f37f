//! A table, with the fields that hold its texts.

use connote_tables::{Field, Format, MergedColumns, Table};

use crate::Result;

pub struct Input {
    pub table: Table,
    /// None for an empty file.
    pub texts: Vec<Field>,
}

impl Input {
    /// Finds the fields `names`, or with none the obvious text column.
    pub fn new(mut table: Table, names: &[String]) -> Result<Self> {
        let texts = match names {
            _ if table.columns().is_empty() => Vec::new(),
            [] => vec![table.text_field(None)?],
            names => names.iter().map(|name| table.text_field(Some(name))).collect::<Result<_, _>>()?,
        };
        table.forget_sample();
        Ok(Self { table, texts })
    }
}

pub(crate) fn merge_columns(inputs: &mut [Input], format: Format) -> Result<MergedColumns> {
    Ok(MergedColumns::new(&mut inputs.iter_mut().map(|input| &mut input.table).collect::<Vec<_>>(), format)?)
}
