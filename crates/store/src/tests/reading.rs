use super::*;

fn hall() -> Store {
    let mut store = Store::new();
    store.live(&[
        word("door", 1, "open"),
        word("door", 1, "shut"),
        word("door", 8, "open"),
        word("door", 8, "ajar"),
    ]);
    store.live(&[
        number("heat", 3, 20.0),
        missing("heat", 4),
        number("heat", 5, 21.0),
    ]);
    store
}

#[test]
fn the_latest_reading_is_the_last_turn() {
    let store = hall();
    assert_eq!(
        store.reader().latest().unwrap(),
        [number("heat", 5, 21.0), word("door", 8, "ajar")]
    );
    assert_eq!(
        store.reader().latest_before(minute(3)).unwrap(),
        [word("door", 1, "shut")]
    );
}

#[test]
fn only_the_last_turn_holds_into_a_period() {
    let history = hall()
        .reader()
        .history(Period {
            start: minute(2),
            end: minute(3),
        })
        .unwrap();
    assert_eq!(history.series[0].times, [minute(2)]);
    assert_eq!(history.series[0].states, ["shut"]);
}

#[test]
fn the_nearest_times_are_found_over_all_signals() {
    let store = hall();
    assert_eq!(
        store.reader().first_from(minute(3)).unwrap(),
        Some(minute(3))
    );
    assert_eq!(store.reader().first_from(minute(9)).unwrap(), None);
    assert_eq!(
        store.reader().last_before(minute(8)).unwrap(),
        Some(minute(5))
    );
    assert_eq!(store.reader().last_before(minute(1)).unwrap(), None);
}

#[test]
fn a_census_counts_values_up_to_a_limit() {
    let store = hall();
    assert_eq!(
        store.reader().census(ALWAYS, 3).unwrap(),
        [("door".into(), 3), ("heat".into(), 2)]
    );
    let late = Period {
        start: minute(6),
        end: minute(9),
    };
    assert_eq!(
        store.reader().census(late, usize::MAX).unwrap(),
        [("door".into(), 2), ("heat".into(), 0)]
    );
}

#[test]
fn a_renamed_signal_is_found_by_what_its_source_calls_it_now() {
    let mut store = Store::new();
    store
        .describe("first", |about| about.alias = Some("second".into()))
        .unwrap();
    let found = ["second", "first"].map(|alias| store.reader().named_now(alias).unwrap());
    assert_eq!(found, [Some("first".into()), None]);
}
