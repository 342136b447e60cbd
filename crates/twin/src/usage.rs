//! What meters and powers count over time: today so far, and then by a forecast.

use gemelo_series::{Column, Grid, History, Kind, Period, Role, Signal, Span, Time, total_unit};
use gemelo_world::{Estimated, Estimates};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::{Error, Twin};

/// What one meter or power counts, from the local midnight before a forecast's origin to the forecast's end.
#[derive(Clone, Debug)]
pub struct Usage {
    /// The signal's name.
    pub signal: String,
    /// The unit of its amounts, if that is known: `kWh` for a power in `kW`.
    pub unit: Option<String>,
    zone: TimeZone,
    origin: Time,
    /// Each row's amount is counted in the step that ends at its time.
    grid: Grid,
    amounts: Vec<Amount>,
}

/// An amount, and what it would be if every row were at one end of its 90% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    /// What is expected.
    pub value: f64,
    /// At the lower ends.
    pub low: f64,
    /// At the upper ends.
    pub high: f64,
}

/// What is counted on one local day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DailyTotal {
    /// The day.
    pub date: Date,
    /// All that is read and forecast of it.
    pub total: Amount,
    /// The part of that which was read. Rows without a reading count nothing.
    pub measured: f64,
    /// Whether the forecast reaches the day's end.
    pub is_whole: bool,
}

impl Twin {
    /// The usage of each meter and power, given a history and the forecast from its end.
    ///
    /// # Errors
    /// If the history has none of the twin's signals.
    pub fn usage(&self, history: &History, forecast: &Estimates) -> Result<Vec<Usage>, Error> {
        let schema = self.world.schema();
        let zone = self.world.timezone();
        let seen = self.world.grid_of(history)?;
        let origin = seen.end();
        // A meter's first amount takes the reading of the row before.
        let rows = (origin - day_of(origin, &zone).1.start)
            .ratio(seen.step)
            .ceil() as usize
            + 1;
        let rows = rows.min(seen.rows);
        let today = Grid {
            start: origin - seen.step * (rows as i64 - 1),
            rows,
            ..seen
        };
        let frame = schema.frame_on(history, today);
        let usage = |at: usize| {
            let signal = &schema.signals[at];
            let amounts = amounts(signal, &frame.columns[at], &forecast.signals[at], seen.step);
            Usage {
                signal: signal.name.clone(),
                unit: total_unit(signal).0,
                zone: zone.clone(),
                origin,
                grid: Grid {
                    rows: amounts.len(),
                    ..today
                },
                amounts,
            }
        };
        let counts = |at: &usize| {
            self.world.role(*at) == Role::Meter
                && matches!(schema.signals[*at].kind, Kind::Measurement | Kind::Meter)
        };
        Ok((0..schema.signals.len())
            .filter(counts)
            .map(usage)
            .collect())
    }
}

impl Usage {
    /// The time that it covers.
    pub fn period(&self) -> Period {
        Period {
            start: day_of(self.origin, &self.zone).1.start,
            end: self.grid.end(),
        }
    }

    /// What is counted in a period. A row's amount is spread evenly over its step.
    pub fn during(&self, period: Period) -> Amount {
        let step = self.grid.step;
        let first = (period.start - self.grid.start).ratio(step) as usize;
        let mut sum = Amount::default();
        for (row, amount) in self.amounts.iter().enumerate().skip(first) {
            let end = self.grid.time(row);
            if end - step >= period.end {
                break;
            }
            let overlap = end.min(period.end) - (end - step).max(period.start);
            let share = overlap.ratio(step).max(0.0);
            sum.value += share * amount.value;
            sum.low += share * amount.low;
            sum.high += share * amount.high;
        }
        sum
    }

    /// Its totals by local day, from that of the origin on.
    pub fn days(&self) -> Vec<DailyTotal> {
        let Period { mut start, end } = self.period();
        let mut days = Vec::new();
        while start < end {
            let (date, day) = day_of(start, &self.zone);
            let read = Period {
                end: self.origin.max(day.start),
                ..day
            };
            days.push(DailyTotal {
                date,
                total: self.during(day),
                measured: self.during(read).value,
                is_whole: day.end <= end,
            });
            start = day.end;
        }
        days
    }
}

/// The local day that a time lies in. The last that a calendar can name has no end.
fn day_of(time: Time, zone: &TimeZone) -> (Date, Period) {
    let date = zone.to_datetime(time.timestamp()).date();
    let start_of = |date: Date| zone.to_timestamp(date.at(0, 0, 0, 0)).map(Time::from);
    let period = Period {
        start: start_of(date).unwrap_or(time),
        end: date.tomorrow().and_then(start_of).unwrap_or(Time(i64::MAX)),
    };
    (date, period)
}

/// The amount in each row that was read, and then in each that is forecast.
fn amounts(signal: &Signal, read: &Column, forecast: &Estimated, step: Span) -> Vec<Amount> {
    let (_, is_power) = total_unit(signal);
    let weight = if is_power {
        step.ratio(Span::HOUR)
    } else {
        1.0
    };
    let last_total = read.values.last().copied().unwrap_or(f64::NAN);
    let ahead = |values: &[f64], row: usize| match (signal.kind, row) {
        (Kind::Meter, 0) if last_total.is_nan() => {
            values.get(1).map_or(0.0, |next| next - values[0])
        }
        (Kind::Meter, 0) => values[0] - last_total,
        (Kind::Meter, _) => values[row] - values[row - 1],
        _ => values[row],
    };
    let past = read.channels[0].iter().map(|amount| [*amount; 3]);
    let future = (0..forecast.values.len())
        .map(|row| [&forecast.values, &forecast.low, &forecast.high].map(|all| ahead(all, row)));
    let amount = |ends: [f64; 3]| {
        let [value, low, high] = ends.map(|end| if end.is_nan() { 0.0 } else { weight * end });
        Amount { value, low, high }
    };
    past.chain(future).map(amount).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_kilowatt_counts_23_on_the_day_that_the_clocks_go_forward() {
        let time = |text: &str| text.parse::<Time>().unwrap();
        // Rows of two hours, of which one straddles each local midnight of the winter.
        let grid = Grid {
            start: time("2027-03-26T22:00:00Z"),
            step: Span::HOUR * 2,
            rows: 30,
        };
        let amount = Amount {
            value: 2.0,
            low: 1.0,
            high: 4.0,
        };
        let usage = Usage {
            signal: "power".into(),
            unit: None,
            zone: TimeZone::get("Europe/Berlin").unwrap(),
            origin: time("2027-03-27T08:00:00Z"),
            grid,
            amounts: vec![amount; grid.rows],
        };
        let shown = |day: &DailyTotal| {
            let DailyTotal { date, total, .. } = day;
            format!("{date} {} {} {}", total.value, day.measured, day.is_whole)
        };
        assert_eq!(
            usage.days().iter().map(shown).collect::<Vec<_>>(),
            [
                "2027-03-27 24 9 true",
                "2027-03-28 23 0 true",
                "2027-03-29 10 0 false"
            ]
        );
    }
}
