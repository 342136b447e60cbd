//! Text for people: the building blocks here, and one file for each page.

mod accuracy;
pub(crate) mod alarms;
pub(crate) mod comparison;
pub(crate) mod estimates;
pub(crate) mod fusion;
pub(crate) mod habits;
pub(crate) mod inspection;
mod options;
pub(crate) mod perception;
pub(crate) mod roles;
pub(crate) mod twin;
pub(crate) mod whatif;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, Width, presets};
use console::style;
use gemelo::Time;

/// Lines are wrapped at the terminal's width, but no wider than this, past which prose is hard to follow.
const WIDEST: usize = 110;
/// One long name must leave room for the other columns.
const WIDEST_CELL: u16 = 64;
/// A table that can leave something out keeps to this width, which most terminals and editors show whole.
const WIDEST_TABLE: usize = 100;
/// The spaces before each of a table's cells.
const CELL_GAP: usize = 2;
/// In fewer columns than this, cells would be broken past reading.
const NARROWEST_TABLE: u16 = 80;
/// A smaller number gets an exponent, since its zeros would be hard to count.
const SMALLEST_PLAIN: f64 = 1e-4;
/// From here on a number gets an exponent, for the same reason.
const LARGEST_PLAIN: f64 = 1e9;
/// From here on a share rounds to 10% or more, and has two digits without a decimal.
const TWO_DIGIT_SHARE: f64 = 0.0995;

/// Text with nothing in it that a terminal would act on, and with the library's settings spelled as options.
pub(crate) fn printable(text: &str) -> String {
    options::spelled_as_options(text)
        .chars()
        .map(|c| if c.is_control() { '�' } else { c })
        .collect()
}

/// A number to about three significant digits.
pub(crate) fn figure(value: f64) -> String {
    with_digits(value, 3.0)
}

/// A number to about two, which is all that a measured error has.
fn rough_figure(value: f64) -> String {
    with_digits(value, 2.0)
}

fn with_digits(value: f64, digits: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => "-".into(),
        0.0 => "0".into(),
        size if !(SMALLEST_PLAIN..LARGEST_PLAIN).contains(&size) => format!("{value:.1e}"),
        size => format!(
            "{value:.*}",
            (digits - 1.0 - size.log10().floor()).max(0.0) as usize
        ),
    }
}

/// A reading: as many digits as it has, up to about five.
pub(crate) fn reading(value: f64) -> String {
    let shift = 10f64.powi((4.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as i32);
    if value.abs() < LARGEST_PLAIN {
        ((value * shift).round() / shift).to_string()
    } else {
        figure(value)
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!(
        "{:.*}%",
        usize::from(share > 0.0 && share < TWO_DIGIT_SHARE),
        100.0 * share
    )
}

pub(crate) fn moment(time: Time) -> String {
    time.timestamp()
        .strftime(if time.0 % 60_000_000 == 0 {
            "%F %R"
        } else {
            "%F %T"
        })
        .to_string()
}

/// The columns that [`Page::table`] takes for these rows where nothing is wrapped.
fn table_width(headings: &[&str], rows: &[Vec<String>]) -> usize {
    let column = |(at, heading): (usize, &&str)| {
        let cells = rows.iter().filter_map(|row| row.get(at));
        match cells.map(|cell| cell.chars().count()).max() {
            Some(0) => 0,
            widest => CELL_GAP + widest.unwrap_or(0).max(heading.chars().count()),
        }
    };
    headings.iter().enumerate().map(column).sum()
}

/// A page of text under construction.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    pub(crate) fn heading(&mut self, text: &str) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}{}\n", style(printable(text)).bold());
    }

    /// An indented paragraph.
    pub(crate) fn line(&mut self, text: &str) {
        self.wrapped("  ", text);
    }

    pub(crate) fn bullets(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>) {
        for item in items {
            self.wrapped("  - ", item.as_ref());
        }
    }

    /// A table whose first `left` columns are words and whose others are figures. Columns that are all empty are left out.
    pub(crate) fn table(
        &mut self,
        headings: &[&str],
        left: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let kept: Vec<usize> = (0..headings.len())
            .filter(|at| rows.iter().any(|row| !row[*at].is_empty()))
            .collect();
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(kept.iter().map(|at| printable(headings[*at])));
        table.add_rows(
            rows.iter()
                .map(|row| kept.iter().map(|at| printable(&row[*at]))),
        );
        for (column, at) in table.column_iter_mut().zip(&kept) {
            column.set_cell_alignment(if *at < left {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
            column.set_constraint(ColumnConstraint::UpperBoundary(Width::Fixed(WIDEST_CELL)));
        }
        // Lines that the terminal breaks could not be read at all.
        if let Some((_, columns)) = console::Term::stdout().size_checked() {
            table
                .set_content_arrangement(ContentArrangement::Dynamic)
                .set_width(columns.max(NARROWEST_TABLE) - 1);
        }
        for (at, line) in table.lines().enumerate().filter(|_| !rows.is_empty()) {
            let line = style(line.trim_end());
            self.0 += &format!(" {}\n", if at == 0 { line.dim() } else { line });
        }
    }

    fn wrapped(&mut self, lead: &str, text: &str) {
        let width = console::Term::stdout()
            .size_checked()
            .map_or(WIDEST, |(_, columns)| WIDEST.min(columns.into()));
        let mut line = lead.to_owned();
        for word in printable(text).split(' ') {
            if line.len() > lead.len() && line.chars().count() + word.chars().count() >= width {
                self.0 += &format!("{}\n", line.trim_end());
                line = " ".repeat(lead.len());
            }
            line += &format!("{word} ");
        }
        self.0 += &format!("{}\n", line.trim_end());
    }

    pub(crate) fn finish(self) -> String {
        self.0
    }
}
