//! Reads dates as people and platforms write them, and gathers rows into days, weeks, months or years.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{DateTime, Datelike, NaiveDate, Weekday};
use regex::Regex;

use super::summary::{Counts, Value};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A day as it was written, read with the day first and with the month first. Most ways of writing give the same twice.
type Readings = [Option<NaiveDate>; 2];

#[derive(Default)]
pub(super) struct Timeline {
    days: BTreeMap<Readings, Counts>,
    /// Rows whose date is blank or is not a date.
    undated: usize,
}

pub(super) struct Periods {
    pub unit: &'static str,
    /// Rows with no date that could be read.
    pub undated: usize,
    /// Each with its first day and its name.
    pub counts: Vec<(NaiveDate, String, Counts)>,
}

impl Timeline {
    pub fn add(&mut self, date: &str, values: &[Value]) {
        match readings(date.trim()) {
            [None, None] => self.undated += 1,
            // What a missing timestamp turns into.
            [day, _] if day == Some(DateTime::UNIX_EPOCH.date_naive()) => self.undated += 1,
            readings => self.days.entry(readings).or_default().add(values),
        }
    }

    /// `field` names the dates in messages.
    pub fn periods(&self, field: &str, order: Option<DateOrder>) -> Result<Periods> {
        let refuse = |problem: &str| Err(Error::Unsuitable(format!("{field} {problem}")));
        let fits = |order: usize| self.days.keys().all(|readings| readings[order].is_some());
        let order = match (order.map(|order| order as usize), fits(0), fits(1)) {
            _ if self.days.keys().all(|readings| order.is_some_and(|order| readings[order as usize].is_none())) => {
                return refuse("has no dates. Give --time a column of dates such as 2024-03-31");
            }
            (Some(order), ..) => order,
            (None, true, true) if self.days.keys().any(|[day_first, month_first]| day_first != month_first) => {
                return refuse("has dates that could be day first or month first. Pass --date-order dmy or mdy");
            }
            (None, false, false) => {
                return refuse(
                    "mixes day-first and month-first dates. Pass --date-order dmy or mdy to leave out the others",
                );
            }
            (None, day_first, _) => usize::from(!day_first),
        };
        let days = || self.days.iter().filter_map(|(readings, counts)| Some((readings[order]?, counts)));
        let [first, last] =
            [days().map(|(day, _)| day).min(), days().map(|(day, _)| day).max()].map(Option::unwrap_or_default);
        let (unit, format, start): (_, _, fn(NaiveDate) -> Option<NaiveDate>) = match (last - first).num_days() {
            ..32 => ("day", "%-d %b %Y", Some),
            32..140 => ("week", "%-d %b %Y", |day| day.week(Weekday::Mon).checked_first_day()),
            140..1830 => ("month", "%b %Y", |day| day.with_day(1)),
            _ => ("year", "%Y", |day| day.with_ordinal(1)),
        };
        let mut periods: BTreeMap<NaiveDate, Counts> = BTreeMap::new();
        days().for_each(|(day, counts)| periods.entry(start(day).unwrap_or(day)).or_default().merge(counts));
        let named = periods.into_iter().map(|(day, counts)| (day, day.format(format).to_string(), counts));
        let misfits = self.days.iter().filter(|(readings, _)| readings[order].is_none());
        let undated = self.undated + misfits.map(|(_, counts)| counts.rows).sum::<usize>();
        Ok(Periods { unit, undated, counts: named.collect() })
    }
}

fn readings(date: &str) -> Readings {
    static NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(\d{1,4})[-/.](\d{1,2})(?:[-/.](\d{1,4}))?(?:$|[T ,])").expect("a valid pattern")
    });
    let Some(found) = NUMBERS.captures(date) else { return [worded(date); 2] };
    let [a, b, c] = [1, 2, 3].map(|part| found.get(part).and_then(|digits| digits.as_str().parse::<u32>().ok()));
    let day = |year: u32, month: Option<u32>, day: Option<u32>| NaiveDate::from_ymd_opt(year as i32, month?, day?);
    match (a, c) {
        (Some(year @ 1000..), _) => [day(year, b, c.or(Some(1))); 2],
        (_, Some(year)) => {
            let year = if year < 100 { year + 2000 } else { year };
            [day(year, b, a), day(year, a, b)]
        }
        _ => [None; 2],
    }
}

/// Dates with a month's name, and numbers: a year, 20240331, or seconds or milliseconds since 1970.
fn worded(date: &str) -> Option<NaiveDate> {
    if let Ok(number) = date.parse::<f64>() {
        return match number as i64 {
            year @ 1800..2200 => NaiveDate::from_ymd_opt(year as i32, 1, 1),
            18_000_000..22_000_000 => NaiveDate::parse_from_str(date, "%Y%m%d").ok(),
            seconds @ 100_000_000..10_000_000_000 => Some(DateTime::from_timestamp(seconds, 0)?.date_naive()),
            millis @ 100_000_000_000..10_000_000_000_000 => Some(DateTime::from_timestamp_millis(millis)?.date_naive()),
            _ => None,
        };
    }
    let formats = ["%a %b %d %H:%M:%S %z %Y", "%a, %d %B %Y", "%d %B %Y", "%B %d, %Y", "%d-%b-%Y"];
    let day = formats.iter().find_map(|format| NaiveDate::parse_and_remainder(date, format).ok())?.0;
    if day.year() < 100 { day.with_year(day.year() + 2000) } else { Some(day) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_day(dates: &[&str], order: Option<DateOrder>) -> Result<String> {
        let mut timeline = Timeline::default();
        dates.iter().for_each(|date| timeline.add(date, &[]));
        Ok(timeline.periods("when", order)?.counts[0].0.to_string())
    }

    #[test]
    fn a_day_is_read_however_it_is_written() {
        for date in [
            "2018-10-20",
            "2018-10-20T20:19:24.000Z",
            "2018/10/20 08:00",
            "20.10.2018",
            "10/20/18 8:00 PM",
            "Sat Oct 20 20:19:24 +0000 2018",
            "20 October 2018",
            "Oct 20, 2018 8:00",
            "20-Oct-18",
            "20181020",
            "1540066764",
            "1540066764000",
        ] {
            assert_eq!(first_day(&[date], None).unwrap(), "2018-10-20", "{date}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_never_guessed() {
        assert!(first_day(&["01/02/2024"], None).unwrap_err().to_string().contains("--date-order"));
        assert!(first_day(&["13/02/2024", "02/13/2024"], None).unwrap_err().to_string().contains("mixes"));
        assert_eq!(first_day(&["01/02/2024"], Some(DateOrder::MonthFirst)).unwrap(), "2024-01-02");
        assert_eq!(first_day(&["13/03/2024", "02/13/2024"], Some(DateOrder::DayFirst)).unwrap(), "2024-03-13");
        assert_eq!(first_day(&["01/02/2024", "13/02/2024"], None).unwrap(), "2024-02-01");
    }
}
