//! Entities for signals whose names reveal none.

use gemelo_series::{Role, Signal};

use crate::data::{Channel, Training};
use crate::numeric::{Vectors, strongest};

/// The one entity of a system whose names reveal none.
pub(crate) const WHOLE_SYSTEM: &str = "system";
/// The entity of the weather, prices and the like, where names give them none.
const OUTSIDE: &str = "outside";
/// Up to this many signals make one entity.
const LARGEST: usize = 12;
/// Signals whose changes correlate less than this stay apart.
const WEAKEST: f32 = 0.2;

/// Joins the most closely moving signals first, into entities of bounded size. Returns whether it had to.
pub(crate) fn place_remaining(
    signals: &mut [Signal],
    channels: &[Channel],
    training: &Training,
) -> bool {
    let are_all_open = signals.iter().all(|signal| signal.entity.is_empty());
    let is_outside = |signal: &&mut Signal| {
        signal.entity.is_empty() && Role::named(signal) == Some(Role::Outside)
    };
    for signal in signals.iter_mut().filter(is_outside) {
        signal.entity = OUTSIDE.to_owned();
    }
    let is_open =
        |channel: &Channel| channel.part == 0 && signals[channel.signal].entity.is_empty();
    let open: Vec<usize> = (0..channels.len())
        .filter(|at| is_open(&channels[*at]))
        .collect();
    let must_cluster = open.len() > LARGEST;
    if must_cluster {
        let rows = training.spread(1, 4096);
        let changes = Vectors::standardised(open.len(), rows.len(), |at| {
            let values = training.tracks[open[at]].all_readings();
            rows.iter()
                .map(|&row| values[row] - values[row - 1])
                .collect()
        });
        let table = changes.correlations(&changes);
        let count = open.len();
        let nearest = |a: usize| {
            strongest(0..count, LARGEST, |b| table[a * count + b])
                .into_iter()
                .map(move |b| a * count + b)
        };
        let pairs: Vec<usize> = (0..count)
            .flat_map(nearest)
            .filter(|pair| table[*pair].abs() >= WEAKEST)
            .collect();
        let (mut owners, mut groups): (Vec<usize>, Vec<Vec<usize>>) =
            (0..count).map(|at| (at, vec![at])).unzip();
        for pair in strongest(pairs, usize::MAX, |pair| table[pair]) {
            let a = owners[pair / count];
            let b = owners[pair % count];
            if a != b && groups[a].len() + groups[b].len() <= LARGEST {
                let moved = std::mem::take(&mut groups[a.max(b)]);
                moved.iter().for_each(|at| owners[*at] = a.min(b));
                groups[a.min(b)].extend(moved);
            }
        }
        for (number, group) in groups.iter().filter(|group| group.len() > 1).enumerate() {
            group.iter().for_each(|at| {
                signals[channels[open[*at]].signal].entity = format!("group {}", number + 1)
            });
        }
    }
    for signal in signals.iter_mut().filter(|signal| signal.entity.is_empty()) {
        if are_all_open && !must_cluster {
            signal.entity = WHOLE_SYSTEM.to_owned();
        } else {
            place_alone(signal);
        }
    }
    must_cluster
}

/// Gives an entity to a signal that belongs with no other.
pub(crate) fn place_alone(signal: &mut Signal) {
    signal.entity = match Role::named(signal) {
        Some(Role::Outside) => OUTSIDE.to_owned(),
        _ => signal.name.clone(),
    };
}
