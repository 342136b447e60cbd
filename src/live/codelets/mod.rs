//! The twin's codelets, and their wiring.

mod detector;
mod estimator;
mod follower;
mod habits;
mod learner;

use gemelo_codelets::{Fields, Reference, Wake};

use super::Live;
use crate::Error;

/// The codelets that follow the readings. Each writes the batch and the time that it has reached to `NAME-progress`.
pub(super) const FOLLOWERS: [&str; 3] = ["estimator", "detector", "habits"];

pub(super) fn add(live: &Live) -> Result<(), Error> {
    let own = |name: &str| Reference::new(name, "process", "");
    let follower = |name: &str, output: &str, timestep: f64| {
        let mut fields = Fields::wired(&["readings"], &[&format!("{name}-progress")]);
        fields.outputs.push(live.shared_memory(output, "process"));
        // Rebuilding from a large store takes its time.
        (fields.timestep, fields.timeout, fields.shared) = (timestep, Some(600.0), true);
        // Estimates are worth making a few times a second, however fast readings come. A replay waits for each.
        fields.wake = if live.replay_time.is_some() || name == "habits" { Wake::Change } else { Wake::Timer };
        fields
    };
    let mut acting = follower("habits", "actions", 0.25);
    acting.inputs.push(live.shared_memory("controls", "local"));
    let mut learning = Fields::default();
    (learning.outputs, learning.timestep, learning.timeout) = (vec![own("twin")], 1.0, Some(86_400.0));

    live.node.add_memory(live.shared_memory("commands", "process"))?;
    let [a, b, c, d] = [(); 4].map(|()| live.clone());
    live.node
        .add("estimator", follower("estimator", "estimates", 0.2), move || estimator::Estimator::new(a.clone()))?;
    live.node.add("detector", follower("detector", "alarms", 1.0), move || detector::Checker::new(b.clone()))?;
    live.node.add("habits", acting, move || habits::Habits::new(c.clone()))?;
    Ok(live.node.add("learner", learning, move || learner::Learner::new(d.clone()))?)
}
