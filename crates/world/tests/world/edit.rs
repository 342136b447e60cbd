use gemelo_series::Progress;
use gemelo_world::{Edit, Form, Layers, Origins, Plan, Reuse};

use super::*;

fn edited(edit: Edit, history: Option<&History>) -> (World, Reuse) {
    WORLD
        .edit(&[edit], history, &LearnOptions::default())
        .unwrap()
}

/// How much warmer a room ends after six hours with a heater on than with it off. Its own heater is otherwise off.
fn warming(world: &World, heater: &str, room: &str) -> f64 {
    let [on, off] = ["on", "off"].map(|state| {
        let settings = [(heater, state), (room, "off")]
            .map(|(room, state)| (format!("{room}/heater"), state.to_owned()));
        let plan = Plan::Hold(
            settings[..if heater == room { 1 } else { 2 }].to_vec(),
            Span::HOUR * 6,
        );
        world
            .whatif(&PAST, &plan)
            .unwrap()
            .estimates
            .get(&format!("{room}/temperature"))
            .unwrap()
            .values[35]
    });
    on - off
}

#[test]
fn removing_a_room_learns_nothing_and_the_rest_still_fills() {
    let (world, reuse) = edited(Edit::Remove("bedroom".into()), None);
    assert!(reuse.learned.is_empty() && reuse.adjusted.contains(&"hall".to_owned()));
    assert!(
        world
            .links()
            .iter()
            .all(|link| link.from != "bedroom" && link.to != "bedroom")
    );
    let mut later = TRUTH.during(|time| time > NOW);
    later
        .series
        .retain(|series| series.name != "hall/temperature");
    let filled = world
        .fill(&later, Form::Whole, &Progress::default())
        .unwrap();
    assert!(
        filled.get("bedroom/temperature").is_none()
            && judge(&filled, &TRUTH, "hall/temperature").0 < 0.3
    );
}

#[test]
fn a_cut_stops_the_heat_and_a_new_link_lets_it_through_again() {
    let (cut, _) = edited(Edit::Cut("bathroom".into(), "bedroom".into()), None);
    assert!(
        warming(&WORLD, "bathroom", "bedroom") > 0.5
            && warming(&cut, "bathroom", "bedroom").abs() < 0.2
    );
    let link = [Edit::Link("bathroom".into(), "bedroom".into())];
    assert!(
        cut.edit(&link, None, &LearnOptions::default())
            .unwrap_err()
            .to_string()
            .contains("needs a history")
    );
    let (linked, reuse) = cut
        .edit(&link, Some(&PAST), &LearnOptions::default())
        .unwrap();
    assert!(reuse.learned == ["bedroom"] && warming(&linked, "bathroom", "bedroom") > 0.5);
}

#[test]
fn a_broken_room_is_forecast_cold_with_its_heater_off() {
    let forecast = |world: &World| {
        world
            .forecast(&PAST, Span::HOUR * 22, Origins::End)
            .unwrap()
    };
    let whole = forecast(&WORLD);
    let broken = forecast(&edited(Edit::Break("bathroom".into()), None).0);
    assert!(
        broken
            .get("bathroom/heater")
            .unwrap()
            .values
            .iter()
            .all(|state| *state == 0.0)
    );
    let last = |forecast: &Estimates| forecast.get("bathroom/temperature").unwrap().values[131];
    assert!(last(&broken) < last(&whole) - 2.0);
}

#[test]
fn a_copy_responds_like_its_original() {
    let (world, _) = edited(Edit::Replace("bathroom".into(), "bedroom".into()), None);
    let [weak, strong, copy] = [
        (&*WORLD, "bedroom"),
        (&WORLD, "bathroom"),
        (&world, "bathroom"),
    ]
    .map(|(world, room)| warming(world, room, room));
    assert!(
        (copy - weak).abs() < 0.5 * (strong - weak).abs(),
        "{weak} {strong} {copy}"
    );
}

#[test]
fn an_entity_is_added_from_newer_history_and_only_its_neighbours_are_learned_again() {
    let (smaller, _) = edited(Edit::Remove("bathroom".into()), None);
    let (world, reuse) = smaller
        .edit(
            &[Edit::Add("bathroom".into()), Edit::Add("bathroom".into())],
            Some(&TRUTH.during(|time| time > NOW - Span::DAY * 7)),
            &LearnOptions::default(),
        )
        .unwrap();
    assert!(
        reuse.learned.contains(&"bedroom".to_owned())
            && reuse.reused.contains(&"outside".to_owned()),
        "{reuse:?}"
    );
    assert!(world.is_sound(), "it was named twice");
    let [own, next_door] = ["bathroom", "bedroom"].map(|room| warming(&world, "bathroom", room));
    assert!(own > 3.0 && next_door > 0.3, "{own} {next_door}");
}

#[test]
fn a_library_gives_back_the_entities_whose_rows_have_not_changed() {
    let mut history = PAST.clone();
    history
        .series
        .iter_mut()
        .find(|series| series.name == "bathroom/humidity")
        .unwrap()
        .values[100] += 1.0;
    let (world, reuse) = World::learn(
        &history,
        &LearnOptions {
            library: vec![&WORLD],
            ..LearnOptions::default()
        },
    )
    .unwrap();
    assert!(
        reuse.learned.contains(&"bathroom".to_owned())
            && !reuse.learned.contains(&"outside".to_owned()),
        "{reuse:?}"
    );
    assert_eq!(world.accuracy().len(), WORLD.accuracy().len());
}

/// A sensor that follows another, with an offset that appears at some row.
fn pair(rows: std::ops::Range<usize>, offset: impl Fn(usize) -> f64) -> History {
    let shared = noise(1, rows.end);
    let own = noise(2, rows.end);
    let follower = (0..rows.end).map(|row| shared[row] + 0.05 * own[row] + offset(row));
    History::from_iter([hourly("a/x", shared.clone()), hourly("b/x", follower)])
        .during(|time| time >= START + Span::HOUR * rows.start as i64)
}

#[test]
fn a_short_update_moves_the_twin_without_forgetting_and_the_comparison_says_how_far() {
    let world = learn(&pair(0..2000, |_| 0.0));
    let (updated, _) = world
        .update(
            &pair(2000..2400, |_| 0.2),
            &LearnOptions {
                accepts_faults: true,
                ..LearnOptions::default()
            },
        )
        .unwrap();
    assert_eq!((updated.grid().start, updated.grid().rows), (START, 2400));
    let shift = world.compare(&updated).differences[1].shift.unwrap();
    assert!((0.05..0.2).contains(&shift), "{shift}");
}

#[test]
fn link_models_remove_error_that_no_straight_line_can() {
    let source = noise(1, 6000);
    let history = History::from_iter([
        hourly("a/x", source.iter().map(|x| 4.0 * x - 2.0)),
        hourly(
            "b/y",
            [0.0]
                .into_iter()
                .chain(
                    source
                        .iter()
                        .map(|x| 4.0 * x - 2.0)
                        .map(|x| x * x + 0.5 * x),
                )
                .take(6000),
        ),
    ]);
    let [linear, linked] = [Layers::Linear, Layers::Links].map(|layers| {
        World::learn(
            &history,
            &LearnOptions {
                layers,
                ..LearnOptions::default()
            },
        )
        .unwrap()
        .0
    });
    assert!(
        linked.links()[0].error_removed > 0.2 && linear.links()[0].error_removed == 0.0,
        "{:?}",
        linked.links()
    );
    let error = |world: &World| {
        let filled = world
            .fill(
                &History::from_iter([history.series[0].clone()]),
                Form::Whole,
                &Progress::default(),
            )
            .unwrap();
        assert!(filled.propagation.unwrap().converged);
        judge(&filled, &history, "b/y").0
    };
    assert!(
        error(&linked) < 0.85 * error(&linear),
        "{} {}",
        error(&linked),
        error(&linear)
    );
}
