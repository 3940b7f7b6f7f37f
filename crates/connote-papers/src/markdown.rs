//! Markdown tables that also line up on a terminal.

/// The first row is the header.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let escaped =
        |cell: &String| cell.replace(char::is_control, " ").replace('|', "\\|").replace('<', "\\<").replace('[', "\\[");
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(escaped).collect()).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, &width): (usize, &usize)| format!("| {:width$} ", row.get(column).map_or("", |cell| cell));
        widths.iter().enumerate().map(cell).collect::<String>() + "|\n"
    };
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    [&rows[0], &rule].into_iter().chain(&rows[1..]).map(line).collect()
}

pub(crate) fn row(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|cell| cell.to_string()).collect()
}

/// Shares as percentages: their mean, and with more than one their sample deviation.
pub(crate) fn percent(values: impl IntoIterator<Item = f64>) -> String {
    let values: Vec<f64> = values.into_iter().map(|value| 100.0 * value).collect();
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
    if values.len() > 1 { format!("{mean:.1} ±{deviation:.1}") } else { format!("{mean:.1}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_and_stay_text() {
        let rows = [row(&["a", "b"]), vec![percent([0.7, 0.8, 0.9]), "x|<i>".into()], vec![percent([0.5])]];
        let expected = "| a          | b       |\n| ---------- | ------- |\n| 80.0 ±10.0 | x\\|\\<i> |\n| 50.0       |         |\n";
        assert_eq!(table(&rows), expected);
    }
}
