//! A channel's limits as they stand today. They are wider than the learned ones where the twin has not seen a whole
//! year, where the conditions are new, and where earlier days have come near them.

use gemelo_series::{Role, Span, crosses_zero};

use crate::faults::gauge::{SHIFT, STANDING, TESTS};
use crate::faults::watch::{Watch, is_long};
use crate::{FalseAlarms, World};

/// For each statistic, the smallest fault that is told from a change of season until the twin has seen a whole year, in
/// standard deviations of the signal. Spring sun, an airing and a shower stay below these.
const SMALLEST_IN_A_NEW_SEASON: [f32; TESTS] = [4.5, 0.25, 0.55, 1.3, 0.8, 0.8];
/// Those are for one false alarm a month. They change with this power of the time between two, within these factors.
const OF_THE_RATE: f64 = 0.25;
const FOR_OTHER_RATES: [f32; 2] = [0.1, 2.0];
/// A channel that has stayed calm needs no more room than this multiple of its peaks. The room that it had at first
/// halves in so many days.
const ROOM_ABOVE_PEAKS: f32 = 6.0;
const PROVING_DAYS: f32 = 7.0;
/// A signal that its neighbours explain loosely changes most with the season, so its limit grows by up to this factor.
const LOOSELY_EXPLAINED: f32 = 2.2;
/// A long history shows how far a level's error goes, so its limit need be no more than this multiple of that.
const BEYOND_THE_HISTORY: f32 = 1.25;
/// A limit keeps this far above what earlier days have reached,
const MARGIN: f32 = 1.8;
/// but never rises above these multiples of the learned limit and of the smallest fault.
const MOST_OF_LEARNED: f32 = 5.0;
const MOST_OF_SMALLEST: f32 = 3.0;
/// The days in which such a peak fades to half.
const HALF_LIFE_DAYS: f32 = 21.0;
/// Peaks are kept by blocks of half a day, and of at least as many rows as a drift may take to show.
const FEWEST_BLOCK_ROWS: usize = 48;
/// The smallest faults allow for the season already, so they grow only by this power of the widening.
const WIDENING_OF_SMALLEST: f32 = 0.4;

#[derive(Clone, Default)]
pub(super) struct Leeway {
    learned: [f32; TESTS],
    smallest: [f32; TESTS],
    room: f32,
    /// The share of the smallest faults that holds whatever its peaks have been.
    unproven: f32,
    is_meter: bool,
    /// The peaks in the present block of rows, and in the one before. Those do not count yet, so that a fault which
    /// grows cannot lift its own limit.
    present: [f32; TESTS],
    waiting: [f32; TESTS],
    /// The fading peaks of all earlier blocks.
    known: [f32; TESTS],
    is_alarm: bool,
}

impl Leeway {
    /// For a channel each of whose statistics may pass its limit once in so many rows. `room` is from [`seasonal_room`].
    pub(super) fn of(world: &World, at: usize, rows_per_alarm: f64, room: f32) -> Self {
        let awaits_seasons = room > 0.0;
        let model = &world.models[at];
        let watch = &model.watch;
        let smallest = smallest_faults(watch, room);
        let mut learned = watch.limits.map(|limit| limit.once_in(rows_per_alarm));
        if is_long(world.rhythm.day, world.grid.rows) {
            tighten_level(&mut learned, watch, awaits_seasons);
        }
        if awaits_seasons {
            learned[SHIFT] *=
                (room * learned[SHIFT] / smallest[SHIFT]).clamp(1.0, LOOSELY_EXPLAINED);
        }
        match model.response.role {
            // People may set what they like,
            Role::Setpoint => learned = [f32::MAX; TESTS],
            // and a controller may switch at once.
            Role::Command => learned[0] = f32::MAX,
            _ => {}
        }
        Self {
            learned: learned.map(|limit| limit.min(f32::MAX)),
            smallest,
            room,
            unproven: 1.0,
            is_meter: watch.norms.meter.is_some(),
            ..Self::default()
        }
    }

    /// Follows a watch whose usual errors have changed.
    pub(super) fn rescale(&mut self, watch: &Watch) {
        self.smallest = smallest_faults(watch, self.room);
    }

    /// Takes a row's statistics. Those under an alarm never become known, nor do those that led up to it.
    #[inline]
    pub(super) fn push(&mut self, statistics: &[f32; TESTS], is_alarm: bool) {
        self.is_alarm = is_alarm;
        if is_alarm {
            self.present = [0.0; TESTS];
            self.waiting = [0.0; TESTS];
        } else {
            raise(&mut self.present, statistics);
        }
    }

    /// The rows of a block, where a day has so many.
    pub(super) fn block_rows(day: usize) -> usize {
        (day / 2).max(FEWEST_BLOCK_ROWS)
    }

    /// Lets the block before the present one count, and the earlier ones fade.
    pub(super) fn close_block(&mut self, day: usize) {
        if self.is_alarm {
            return;
        }
        let days = Self::block_rows(day) as f32 / day as f32;
        let fading = (-days / HALF_LIFE_DAYS).exp2();
        self.unproven *= (-days / PROVING_DAYS).exp2();
        self.known = self.known.map(|peak| fading * peak);
        raise(&mut self.known, &self.waiting);
        self.waiting = std::mem::take(&mut self.present);
    }

    /// The limits in conditions under which errors may be larger by the factor `widening`.
    #[inline]
    pub(super) fn limits(&self, widening: Widening) -> [f32; TESTS] {
        // Use grows faster than anything else in new weather, as when the cooling first comes on.
        let [of_learned, of_smallest] = if self.is_meter {
            [widening.whole.powi(2); 2]
        } else {
            [widening.whole, widening.mild]
        };
        std::array::from_fn(|test| {
            let learned = self.learned[test];
            let smallest = self.smallest[test];
            let most = (MOST_OF_LEARNED * learned).max(MOST_OF_SMALLEST * smallest);
            let seen = (MARGIN * self.known[test]).min(most);
            let smallest = (self.room * ROOM_ABOVE_PEAKS * self.known[test])
                .clamp(self.unproven * smallest, smallest);
            seen.max(of_learned * learned)
                .max(of_smallest * smallest)
                .min(f32::MAX)
        })
    }

    /// Statistics as they would be under the learned limits, given the present ones.
    #[inline]
    pub(super) fn discounted(
        &self,
        statistics: &[f32; TESTS],
        limits: &[f32; TESTS],
    ) -> [f32; TESTS] {
        std::array::from_fn(|test| statistics[test] * (self.learned[test] / limits[test]))
    }
}

/// The factor by which errors may be larger than in the history, and the smaller one for what has a margin already.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Widening {
    pub(super) whole: f32,
    pub(super) mild: f32,
}

impl Widening {
    pub(super) const NONE: Self = Self {
        whole: 1.0,
        mild: 1.0,
    };

    pub(super) fn by(whole: f32) -> Self {
        Self {
            whole,
            mild: whole.powf(WIDENING_OF_SMALLEST),
        }
    }
}

/// The multiple of [`SMALLEST_IN_A_NEW_SEASON`] that a twin allows. It is 0 if no season can be new to it.
pub(super) fn seasonal_room(world: &World, tolerated: FalseAlarms) -> f32 {
    let factor = tolerated
        .0
        .ratio(FalseAlarms::default().0)
        .powf(OF_THE_RATE) as f32;
    if awaits_seasons(world) {
        factor.clamp(FOR_OTHER_RATES[0], FOR_OTHER_RATES[1])
    } else {
        0.0
    }
}

/// Whether the system feels the weather, and its twin has yet to see a whole year of that.
fn awaits_seasons(world: &World) -> bool {
    /// A year, but for a few weeks that are much like their neighbours.
    const YEAR: Span = Span(330 * Span::DAY.0);
    let feels_weather = |(at, signal)| world.role(at) == Role::Outside || crosses_zero(signal);
    world.rhythm.day.is_some()
        && world.grid.end() - world.grid.start < YEAR
        && world.schema.signals.iter().enumerate().any(feels_weather)
}

/// [`SMALLEST_IN_A_NEW_SEASON`] in a watch's usual errors.
fn smallest_faults(watch: &Watch, room: f32) -> [f32; TESTS] {
    std::array::from_fn(|test| {
        let relation = if test < SHIFT {
            &watch.quick
        } else {
            &watch.level
        };
        room * SMALLEST_IN_A_NEW_SEASON[test] / relation.size.0
    })
}

/// A level's errors follow each other, so the fitted distribution reaches much further than they ever do. A new season
/// brings lasting errors, though, and the slower statistic keeps its margin for those.
fn tighten_level(limits: &mut [f32; TESTS], watch: &Watch, awaits_seasons: bool) {
    let end = if awaits_seasons { SHIFT + 1 } else { STANDING };
    for (limit, learned) in limits[SHIFT..end].iter_mut().zip(&watch.limits[SHIFT..end]) {
        *limit = limit.min(BEYOND_THE_HISTORY * learned.least);
    }
}

#[inline]
fn raise(peaks: &mut [f32; TESTS], values: &[f32; TESTS]) {
    for (peak, value) in peaks.iter_mut().zip(values) {
        *peak = peak.max(*value);
    }
}
