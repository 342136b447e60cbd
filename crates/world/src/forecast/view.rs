//! One channel's past as the rivals see it from any origin.

use super::LocalRows;
use super::linear::LinearForecast;
use super::linear::past::{Features, Past, Sums};
use super::repeats::{Earlier, REPEATS, WEEK, median, nearness, period, sorted};
use crate::data::{Calendar, DAY_MARKS, Rhythm};
use crate::numeric::memory;

/// The inputs that describe a channel's own past, and the time ahead.
const GUIDES: usize = 19;
const WAVES: usize = 6;
pub(crate) const OWN_INPUTS: usize = GUIDES + 8 + WAVES + DAY_MARKS + 1;
pub(crate) const COMPANION_INPUTS: usize = 4;
/// A network sees inputs up to this size. Beyond, the history has taught it nothing.
pub(crate) const WIDEST_INPUT: f32 = 4.0;
/// Distances are learned up to this many periods. Beyond, the last serves.
pub(crate) const LEARNED_PERIODS: usize = 4;
/// The first of the inputs that tell the days of the week apart. They are the last of a channel's own.
pub(super) const FIRST_DAY_MARK: usize = OWN_INPUTS - DAY_MARKS - 1;

pub(super) fn width(companions: usize) -> usize {
    OWN_INPUTS + COMPANION_INPUTS * companions
}

/// A row to forecast, and from where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Query {
    pub(super) origin: usize,
    pub(super) ahead: usize,
}

impl Query {
    pub(super) fn row(self) -> usize {
        self.origin + self.ahead
    }
}

/// How the rows of a history lie among the values of a view.
#[derive(Clone, Copy)]
pub(crate) struct Timing<'a> {
    pub(crate) rhythm: &'a Rhythm,
    /// The clock over the history and the rows to forecast.
    pub(crate) calendar: &'a Calendar,
    /// The rows of typical days in front of the history.
    pub(crate) lead: usize,
    /// The rows by the clock on the wall, if the values were laid on those.
    pub(crate) local: Option<&'a LocalRows>,
}

impl Timing<'_> {
    /// The same query among the values.
    pub(super) fn place(&self, query: Query) -> Query {
        Query {
            origin: self.lead
                + self
                    .local
                    .map_or(query.origin, |local| local.origin(query.origin)),
            ahead: self.local.map_or(query.ahead, |local| {
                local.distance(query.origin, query.ahead)
            }),
        }
    }
}

pub(crate) struct View<'a> {
    pub(super) past: Past<'a>,
    pub(super) timing: Timing<'a>,
    pub(crate) period: usize,
    sums: Sums,
    /// The recent size of its differences from a period earlier.
    pub(super) changes: Vec<f32>,
    companions: Vec<Option<(&'a [f32], Sums)>>,
}

/// What a view says of some queries.
#[derive(Default)]
pub(super) struct Described {
    /// The ensemble's inputs for each, end to end.
    pub(super) table: Vec<f32>,
    pub(super) linear: Vec<f32>,
    /// The size of the moves to expect. Inputs and corrections are in this unit, so what is learned in one season holds
    /// in a calmer or a wilder one.
    pub(super) units: Vec<f32>,
    pub(super) repeats: Vec<[f32; REPEATS]>,
}

/// What all queries from one origin share.
struct Origin {
    row: usize,
    features: Features,
    unit: f32,
    /// Means over the last eighth and third of a period, the period, and seven of them.
    means: [f32; 4],
    companions: Vec<f32>,
}

impl<'a> View<'a> {
    /// `values` gives any channel without holes, where no value depends on a later reading.
    pub(crate) fn new(
        channel: usize,
        (leaders, companions): (&[usize], &[Option<usize>]),
        values: &dyn Fn(usize) -> &'a [f32],
        timing: Timing<'a>,
    ) -> Self {
        let own = values(channel);
        let period = period(timing.rhythm);
        let change = |row: usize| (own[row] - own[row.saturating_sub(period)]).abs();
        let with_sums =
            |other: &Option<usize>| other.map(|other| (values(other), Sums::of(values(other))));
        Self {
            past: Past::new(
                own,
                leaders.iter().map(|other| values(*other)),
                timing.rhythm,
            ),
            timing,
            period,
            sums: Sums::of(own),
            changes: memory(
                &(0..own.len()).map(change).collect::<Vec<_>>(),
                3.0 * period as f32,
            ),
            companions: companions.iter().map(with_sums).collect(),
        }
    }

    /// Queries from the same origin should follow each other.
    pub(super) fn describe(
        &self,
        linear: &LinearForecast,
        usual_change: f32,
        queries: &[Query],
    ) -> Described {
        let mut described = Described::default();
        described
            .table
            .reserve(queries.len() * width(self.companions.len()));
        for alike in queries.chunk_by(|a, b| a.origin == b.origin) {
            let mut origin = self.origin(self.timing.place(alike[0]).origin, usual_change);
            for query in alike {
                let ahead = self.timing.place(*query).ahead;
                let fitted = linear.value(&self.past, &mut origin.features, origin.row, ahead);
                let earlier = Earlier::of(self.past.values, origin.row, ahead, self.period);
                let nearness = nearness(ahead, self.period);
                let last = self.past.values[origin.row];
                let start = described.table.len();
                let guides = self.guides(&origin, ahead, &earlier);
                described
                    .table
                    .extend(guides.map(|guide| (guide - fitted) / origin.unit));
                described.table.extend([
                    nearness * (last - fitted) / origin.unit,
                    nearness * (last - self.past.values[origin.row.saturating_sub(1)])
                        / origin.unit,
                    2.0 * nearness,
                    (ahead as f32 / self.period as f32).min(LEARNED_PERIODS as f32),
                    f32::from(ahead > self.period),
                    (origin.unit / usual_change).ln(),
                    fitted,
                    last,
                ]);
                self.add_clock(*query, &mut described.table);
                described.table.extend(&origin.companions);
                for input in &mut described.table[start..] {
                    *input = input.clamp(-WIDEST_INPUT, WIDEST_INPUT);
                }
                described.linear.push(fitted);
                described.units.push(origin.unit);
                described.repeats.push(earlier.repeats(last, nearness));
            }
        }
        described
    }

    fn origin(&self, row: usize, usual_change: f32) -> Origin {
        let period = self.period;
        let state = |companion: &Option<(&[f32], Sums)>| {
            companion
                .as_ref()
                .map_or([0.0; COMPANION_INPUTS], |(values, sums)| {
                    let [now, day, week] =
                        [1, period, WEEK * period].map(|rows| sums.mean(row, rows));
                    [
                        now - day,
                        day - week,
                        now - values[row.saturating_sub(period)],
                        now,
                    ]
                })
        };
        Origin {
            row,
            features: self.past.at_origin(row),
            unit: usual_change.midpoint(self.changes[row]),
            means: [period / 8, period / 3, period, WEEK * period]
                .map(|rows| self.sums.mean(row, rows.max(1))),
            companions: self.companions.iter().flat_map(state).collect(),
        }
    }

    /// Values that the row ahead might take.
    fn guides(&self, origin: &Origin, ahead: usize, earlier: &Earlier) -> [f32; GUIDES] {
        let values = self.past.values;
        let last = values[origin.row];
        let [eighth, third, level, week] = origin.means;
        let level_before = |shift: usize| self.sums.mean(origin.row - shift, self.period);
        let [yesterday, last_week] = [earlier.days[0], earlier.weeks[0]];
        let days = sorted(earlier.days.map(|day| day[1]));
        let swing = |day: usize| {
            earlier.days[day][1] - level_before(earlier.day_shifts[day].saturating_sub(self.period))
        };
        let then = origin.row + ahead - earlier.day_shifts[0];
        let nearby = self.period / 12 + 1;
        [
            last,
            eighth,
            third,
            level,
            week,
            yesterday[1],
            earlier.days[1][1],
            last_week[1],
            median(earlier.weeks.map(|week| week[1])),
            days[1],
            days[WEEK / 2],
            days[WEEK - 2],
            level + median::<WEEK>(std::array::from_fn(swing)),
            last + yesterday[1] - yesterday[0],
            last + last_week[1] - last_week[0],
            level + yesterday[1] - level_before(earlier.day_shifts[0]),
            level + last_week[1] - level_before(earlier.week_shifts[0]),
            values[then.saturating_sub(nearby).min(origin.row)],
            values[(then + nearby).min(origin.row)],
        ]
    }

    fn add_clock(&self, query: Query, inputs: &mut Vec<f32>) {
        let calendar = self.timing.calendar;
        let wave = |at: usize| calendar.waves.get(at).map_or(0.0, |wave| wave[query.row()]);
        inputs.extend((0..WAVES).map(wave));
        inputs.extend(calendar.day_marks(query.row()));
        inputs.push(calendar.day_marks(query.origin)[DAY_MARKS - 1]);
    }
}
