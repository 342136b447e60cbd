//! Which responses are trained together.
//!
//! A response that is shown its neighbours as they were recorded learns to copy them, which is no use once they are
//! simulated too. So those that read each other run together, in groups small enough that the work grows in step with
//! the number of signals.

use crate::simulator::model::Response;

/// A group's tape should stay in the processor's cache.
const LARGEST: usize = 24;

/// Groups of the `trained` channels. A meter is always with the readings whose efforts it counts, trained or not.
pub(super) fn groups(responses: &[Response], trained: &[usize]) -> Vec<Vec<usize>> {
    let mut groups = Groups {
        owners: (0..responses.len()).collect(),
        members: (0..responses.len()).map(|at| vec![at]).collect(),
    };
    for &at in trained {
        for draw in &responses[at].draws {
            groups.join(at, draw.channel, usize::MAX);
        }
    }
    // Causes stand in order of strength, so every channel's strongest is joined before anyone's second.
    let most_causes = trained.iter().map(|at| responses[*at].causes.len()).max();
    for turn in 1..most_causes.unwrap_or(0) {
        for &at in trained {
            let read = responses[at].causes.get(turn).map(|own| own.tap.channel);
            if let Some(other) = read.filter(|other| trained.binary_search(other).is_ok()) {
                groups.join(at, other, LARGEST);
            }
        }
    }
    let has_work = |group: &Vec<usize>| group.iter().any(|at| trained.binary_search(at).is_ok());
    groups.members.into_iter().filter(has_work).collect()
}

struct Groups {
    owners: Vec<usize>,
    members: Vec<Vec<usize>>,
}

impl Groups {
    fn join(&mut self, a: usize, b: usize, largest: usize) {
        let (kept, emptied) = (self.owners[a], self.owners[b]);
        if kept != emptied && self.members[kept].len() + self.members[emptied].len() <= largest {
            for moved in std::mem::take(&mut self.members[emptied]) {
                self.owners[moved] = kept;
                self.members[kept].push(moved);
            }
        }
    }
}
