//! The page's frame and its charts. Every value is also given in words or figures, so nothing rests on colour.

use connote::evaluate::Estimate;
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// For a 95% interval.
pub(super) const Z: f64 = 1.96;

pub(super) fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { h1 { (title) } (body) } }
        }
    };
    page.into_string() + "\n"
}

/// Wilson's interval, which stays sensible for small groups and rare labels.
pub(super) fn share(count: f64, rows: usize) -> Estimate {
    let (rows, spread) = (rows.max(1) as f64, Z * Z);
    let (value, centre) = (count / rows, (count + spread / 2.0) / (rows + spread));
    let margin = Z * (count * (1.0 - value) + spread / 4.0).sqrt() / (rows + spread);
    Estimate { value, low: (centre - margin).max(0.0), high: (centre + margin).min(1.0) }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub(super) fn count(count: usize) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `money_issue` becomes `money issue`.
pub(super) fn spaced(name: &str) -> String {
    name.replace('_', " ")
}

/// The end of a scale that fits `estimates`: the next tenth.
pub(super) fn scale<'a>(estimates: impl IntoIterator<Item = &'a Estimate>) -> f64 {
    (estimates.into_iter().map(|estimate| estimate.high).fold(0.01, f64::max) * 10.0).ceil() / 10.0
}

/// A bar and a whisker for each share. With no `scale` they are not shares, and only the figures are given.
pub(super) fn bars(rows: &[(String, Estimate)], scale: Option<f64>) -> Markup {
    let figure = |value: f64| if scale.is_some() { percent(value) } else { format!("{value:.2}") };
    html! {
        table.bars {
            @for (name, Estimate { value, low, high }) in rows {
                tr {
                    th scope="row" { bdi { (name) } }
                    td.bar {
                        @if let Some(scale) = scale {
                            @let x = |share: f64| format!("{:.1}%", 100.0 * share / scale);
                            svg aria-hidden="true" {
                                rect y="2" height="12" width=(x(*value)) {}
                                line x1=(x(*low)) x2=(x(*high)) y1="8" y2="8" {}
                            }
                        }
                    }
                    td.figure { b { (figure(*value)) } " " small { (figure(*low).trim_end_matches('%')) "–" (figure(*high).trim_end_matches('%')) } }
                }
            }
        }
    }
}

/// Counts, each shaded by its share of its row.
pub(super) fn grid(corner: &str, rows: &[String], columns: &[String], cell: impl Fn(usize, usize) -> usize) -> Markup {
    html! {
        div.scroll tabindex="0" role="region" aria-label=(corner) {
            table.grid {
                thead { tr { td { (corner) } @for column in columns { th scope="col" { span { (spaced(column)) } } } } }
                @for (row, name) in rows.iter().enumerate() {
                    @let total = (0..columns.len()).map(|column| cell(row, column)).sum::<usize>().max(1);
                    tr {
                        th scope="row" { (spaced(name)) }
                        @for found in (0..columns.len()).map(|column| cell(row, column)) {
                            td.none[found == 0] style=(format!("--share:{:.2}", found as f64 / total as f64)) { (count(found)) }
                        }
                    }
                }
            }
        }
    }
}

pub(super) struct Plot<'a> {
    pub title: &'a str,
    /// Each with its place from 0 to 1 along the axis, and its name.
    pub points: Vec<(f64, String, Estimate)>,
    pub x_ends: [&'a str; 2],
    /// The top of the other axis, which starts at 0.
    pub scale: f64,
    pub with_diagonal: bool,
}

/// A line through the estimates, over a band of their intervals.
pub(super) fn plot(Plot { title, points, x_ends, scale, with_diagonal }: Plot) -> Markup {
    let (left, right, top, bottom) = (40.0, 292.0, 8.0, 128.0);
    let (x, y) = (|at: f64| left + at * (right - left), |share: f64| bottom - share / scale * (bottom - top));
    let path =
        |pick: fn(&Estimate) -> f64| points.iter().map(move |(at, _, it)| format!("{:.1},{:.1} ", x(*at), y(pick(it))));
    let described: Vec<String> = points.iter().map(|(_, name, it)| format!("{name}: {}", percent(it.value))).collect();
    html! {
        figure {
            figcaption { (title) }
            svg.plot viewBox="0 0 300 148" role="img" aria-label=(described.join("; ")) {
                @for level in [0.0, scale / 2.0, scale] {
                    line.rule x1=(left) x2=(right) y1=(y(level)) y2=(y(level)) {}
                    text x=(left - 5.0) y=(y(level) + 4.0) text-anchor="end" { (format!("{:.0}%", 100.0 * level)) }
                }
                @if with_diagonal { line.ideal x1=(left) y1=(bottom) x2=(right) y2=(top) {} }
                polygon points=(path(|it| it.high).chain(path(|it| it.low).rev()).collect::<String>()) {}
                polyline points=(path(|it| it.value).collect::<String>()) {}
                @for ((at, _, it), description) in points.iter().zip(&described) {
                    circle cx=(format!("{:.1}", x(*at))) cy=(format!("{:.1}", y(it.value))) r="2.2" { title { (description) } }
                }
                text x=(left) y="143" { (x_ends[0]) }
                text x=(right) y="143" text-anchor="end" { (x_ends[1]) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From SciPy: `binomtest(3, 20).proportion_ci(method="wilson")`.
    #[test]
    fn the_interval_is_wilsons() {
        let Estimate { value, low, high } = share(3.0, 20);
        assert!(value == 0.15 && (low - 0.0524).abs() < 1e-4 && (high - 0.3604).abs() < 1e-4);
    }
}
