//! An office whose thermostats hold their zones to set-points, and whose heating shows only on one meter.

use gemelo_world::{Edit, Layers, Origins, Plan, Role, TimeZone, WhatIf};

use super::*;

const DAY: usize = 48;
const LEARNED: usize = 42 * DAY;
const ROWS: usize = LEARNED + 14 * DAY;
const STEP: Span = Span(30 * Span::MINUTE.0);
/// Days since the first Monday on which nobody works.
const HOLIDAYS: [usize; 3] = [7, 23, 45];
const ZONES: [&str; 2] = ["north", "south"];

fn at_row(row: usize) -> Time {
    START + STEP * row as i64
}

fn is_open(row: usize) -> bool {
    row / DAY % 7 < 5 && !HOLIDAYS.contains(&(row / DAY)) && (14..36).contains(&(row % DAY))
}

/// `shift` is added to every set-point from the row `from` on.
fn office(shift: f64, from: usize) -> History {
    office_and_gas_by_zone(shift, from).0
}

fn office_and_gas_by_zone(shift: f64, from: usize) -> (History, [Vec<f64>; 2]) {
    let mut gas_by_zone: [Vec<f64>; 2] = Default::default();
    let draws = noise(11, 5 * ROWS);
    let mut columns: [Vec<f64>; 7] = Default::default();
    let mut weather = 0.0;
    let mut air = [19.0; 2];
    let mut mass = [17.0; 2];
    for row in 0..ROWS {
        weather = 0.99 * weather + 1.5 * (draws[5 * row] - 0.5);
        let outside = 3.0 + weather - 3.0 * (row as f64 * std::f64::consts::TAU / DAY as f64).cos();
        let mut gas = 0.0;
        for zone in 0..2 {
            // Someone turns the thermostat in one quarter of a day in three.
            let turned =
                [-2.0, 0.0, 0.0, 0.0, 0.0, 1.5][(6.0 * draws[5 * (row / 12) + 1 + zone]) as usize];
            let usual = if is_open(row) { 21.0 + turned } else { 15.0 };
            let setpoint = usual + if row >= from { shift } else { 0.0 };
            let free: f64 =
                air[zone] + 0.3 * (mass[zone] - air[zone]) + 0.03 * (outside - air[zone]);
            air[zone] = free.max(setpoint);
            mass[zone] += 0.03 * (air[zone] - mass[zone]);
            gas_by_zone[zone].push([3.0, 6.0][zone] * (air[zone] - free));
            gas += gas_by_zone[zone][row];
            columns[1 + zone].push(air[zone] + 0.1 * (draws[5 * row + 3 + zone] - 0.5));
            columns[3 + zone].push(setpoint);
        }
        columns[0].push(outside);
        columns[5].push(gas);
        columns[6].push(1.0 + 4.0 * f64::from(is_open(row)) + draws[5 * row + 1]);
    }
    let names = [
        "outside/temperature",
        "north/temperature",
        "south/temperature",
        "north/heating_setpoint",
        "south/heating_setpoint",
        "meter/gas_kw",
        "meter/plugs_kw",
    ];
    let series = |(name, values)| Series::numbers(name, (0..).map(at_row).zip(values));
    (
        names.into_iter().zip(columns).map(series).collect(),
        gas_by_zone,
    )
}

static USUAL: LazyLock<History> = LazyLock::new(|| office(0.0, 0));
static TWIN: LazyLock<World> = LazyLock::new(|| learn(&before(LEARNED)));

fn before(row: usize) -> History {
    USUAL.during(|time| time < at_row(row))
}

/// The weather and the set-points of the day after the learned ones.
fn given(history: &History) -> Plan {
    let mut day = history.during(|time| (at_row(LEARNED)..at_row(LEARNED + DAY)).contains(&time));
    day.series
        .retain(|series| series.name.starts_with("outside") || series.name.ends_with("setpoint"));
    Plan::Follow(day)
}

fn lowered(world: &World) -> WhatIf {
    let shifts = ZONES.map(|zone| (format!("{zone}/heating_setpoint"), -2.0));
    let plan = Plan::All(vec![given(&USUAL), Plan::Shift(shifts.into(), Span::DAY)]);
    world.whatif(&before(LEARNED), &plan).unwrap()
}

fn true_kwh(history: &History) -> f64 {
    let gas = &history.get("meter/gas_kw").unwrap().values;
    gas[LEARNED..LEARNED + DAY].iter().sum::<f64>() / 2.0
}

fn total(answer: &WhatIf, meter: &str) -> f64 {
    let total = answer
        .totals
        .iter()
        .find(|own| own.signal == meter)
        .unwrap();
    assert_eq!(total.unit.as_deref(), Some("kWh"));
    total.planned
}

fn saving(world: &World) -> f64 {
    let usual = world.whatif(&before(LEARNED), &given(&USUAL)).unwrap();
    total(&usual, "meter/gas_kw") - total(&lowered(world), "meter/gas_kw")
}

fn true_saving() -> f64 {
    true_kwh(&USUAL) - true_kwh(&office(-2.0, LEARNED))
}

#[test]
fn two_degrees_less_save_the_gas_that_they_truly_do_and_leave_the_plugs_alone() {
    let (saving, truth) = (saving(&TWIN), true_saving());
    assert!((saving / truth - 1.0).abs() < 0.15, "{saving} of {truth}");
    let answer = lowered(&TWIN);
    let (error, inside) = judge(
        &answer.estimates,
        &office(-2.0, LEARNED),
        "north/temperature",
    );
    assert!(error < 0.2 && inside > 0.8, "{error} {inside}");
    let plugs = answer.estimates.get("meter/plugs_kw").unwrap();
    assert_eq!(plugs.values, plugs.baseline);
    assert!(answer.unknowns.is_empty(), "{:?}", answer.unknowns);
    let gas = answer.estimates.get("meter/gas_kw").unwrap();
    assert!(gas.low.iter().all(|low| *low >= 0.0));
}

#[test]
fn training_on_free_runs_lowers_their_held_out_error() {
    let options = LearnOptions {
        layers: Layers::Linear,
        ..LearnOptions::default()
    };
    let linear = World::learn(&before(LEARNED), &options).unwrap().0;
    let [trained, linear] = [&*TWIN, &linear].map(|world| {
        let mut scores = world.accuracy().iter();
        scores
            .find(|own| own.signal == "meter/gas_kw")
            .unwrap()
            .free_run
            .unwrap()
    });
    assert!(
        trained.error < 0.8 * linear.error && trained.error < 0.3 * trained.naive,
        "{trained:?} {linear:?}"
    );
    assert_eq!(TWIN.free_run_horizon(), Some(STEP * 96));
}

#[test]
fn roles_and_links_are_those_that_an_engineer_would_draw() {
    let roles: Vec<Role> = (0..7).map(|signal| TWIN.role(signal)).collect();
    use Role::{Meter, Outside, Sensor, Setpoint};
    assert_eq!(
        roles,
        [Outside, Sensor, Sensor, Setpoint, Setpoint, Meter, Meter]
    );
    let links = TWIN.links();
    let has = |from: &str, to: &str| links.iter().any(|link| link.from == from && link.to == to);
    for zone in ZONES {
        assert!(has("outside", zone) && has(zone, "meter"), "{links:?}");
        assert!(!has(zone, "outside") && !has("meter", zone), "{links:?}");
    }
    let used: Vec<String> = TWIN
        .influences(1)
        .into_iter()
        .map(|own| own.signal)
        .collect();
    assert!(used.contains(&"north/heating_setpoint".into()), "{used:?}");
    assert!(!used.contains(&"south/heating_setpoint".into()), "{used:?}");
}

#[test]
fn the_baseline_shares_the_weather_of_a_plan_but_not_weather_that_is_the_question() {
    let outside = |answer: &WhatIf| answer.estimates.get("outside/temperature").unwrap().clone();
    let shared = outside(&lowered(&TWIN));
    assert_eq!(shared.values, shared.baseline);
    let frost = Plan::Hold(
        vec![("outside/temperature".into(), "-15".into())],
        Span::DAY,
    );
    let answer = TWIN.whatif(&before(LEARNED), &frost).unwrap();
    assert_ne!(outside(&answer).values, outside(&answer).baseline);
    assert!(answer.totals[0].planned > 1.1 * answer.totals[0].baseline);
}

#[test]
fn holidays_are_named_and_one_that_has_begun_goes_on_as_a_holiday() {
    let mut notes = TWIN.schema().notes.iter();
    let note = notes.find(|note| note.contains("another day")).unwrap();
    assert!(
        note.ends_with(": 2026-01-12 (like a Sunday), 2026-01-28 (like a Sunday)"),
        "{note}"
    );
    let plugs_after_noon = |day: usize| {
        let plan = Plan::Shift(vec![("outside/temperature".into(), 0.0)], Span::HOUR * 4);
        let answer = TWIN.whatif(&before(day * DAY + DAY / 2), &plan).unwrap();
        answer.estimates.get("meter/plugs_kw").unwrap().values[7]
    };
    let [working, holiday] = [HOLIDAYS[2] - 1, HOLIDAYS[2]].map(plugs_after_noon);
    assert!(working > 5.0 && holiday < 2.0, "{working} {holiday}");
}

#[test]
fn plans_that_run_side_by_side_get_the_answers_that_they_get_alone() {
    let simulator = TWIN.simulator(&before(LEARNED), Span::DAY).unwrap();
    assert_eq!(
        simulator.times()[..2],
        [at_row(LEARNED), at_row(LEARNED + 1)]
    );
    let plan = |number: usize| vec![(3, vec![17.0 + number as f64 / 4.0; DAY])];
    let plans: Vec<_> = (0..20).map(plan).collect();
    let together = simulator.run(&plans, &[5]).unwrap();
    let gas = |courses: &gemelo_world::Courses| courses[0].1.iter().sum::<f64>();
    assert!(together.is_sorted_by(|a, b| gas(a) < gas(b)));
    assert_eq!(
        together[17],
        simulator.run(&plans[17..18], &[5]).unwrap()[0]
    );

    let held = Plan::Hold(
        vec![("north/heating_setpoint".into(), "17".into())],
        Span::DAY,
    );
    let alone = total(
        &TWIN.whatif(&before(LEARNED), &held).unwrap(),
        "meter/gas_kw",
    );
    // A what-if also has what the forecast knows.
    let ratio = gas(&together[0]) / 2.0 / alone;
    assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
    assert!(simulator.run(&plans, &[7]).is_err());
}

#[test]
fn a_zone_that_is_removed_takes_its_gas_with_it() {
    let edit = [Edit::Remove("south".into())];
    let (smaller, _) = TWIN.edit(&edit, None, &LearnOptions::default()).unwrap();
    assert!(smaller.is_sound());
    let day = Plan::Hold(
        vec![("north/heating_setpoint".into(), "21".into())],
        Span::DAY,
    );
    let [whole, part] = [&*TWIN, &smaller].map(|world| {
        total(
            &world.whatif(&before(LEARNED), &day).unwrap(),
            "meter/gas_kw",
        )
    });
    assert!((0.2..0.7).contains(&(part / whole)), "{part} of {whole}");
}

#[test]
fn a_short_update_moves_a_trained_meter_toward_a_worse_boiler() {
    let mut newer = USUAL.during(|time| time >= at_row(LEARNED));
    newer.series[5]
        .values
        .iter_mut()
        .for_each(|gas| *gas *= 1.4);
    let options = LearnOptions {
        accepts_faults: true,
        ..LearnOptions::default()
    };
    let (updated, _) = TWIN.update(&newer, &options).unwrap();
    let growth = total(&lowered(&updated), "meter/gas_kw") / total(&lowered(&TWIN), "meter/gas_kw");
    assert!((1.03..1.2).contains(&growth), "{growth}");
}

#[test]
fn a_fan_that_only_ever_kept_its_timer_gets_cannot_tell() {
    let mut history = before(LEARNED);
    let timer = |row: usize| (at_row(row), f64::from((12..40).contains(&(row % DAY))));
    history
        .series
        .push(Series::numbers("north/fan", (0..LEARNED).map(timer)));
    let plan = Plan::Hold(vec![("north/fan".into(), "0".into())], Span::DAY);
    let unknowns = learn(&history).whatif(&history, &plan).unwrap().unknowns;
    assert_eq!(unknowns[0].signal, "north/fan");
    assert!(unknowns[0].reason.contains("schedule") && unknowns[0].remedy.contains("move it"));
}

#[test]
fn a_thermostat_that_was_hardly_moved_costs_what_the_weather_shows() {
    let draws = noise(6, 1500);
    let days = |name: &str, value: &dyn Fn(usize) -> f64| {
        Series::numbers(
            name,
            (0..500).map(|day| (START + Span::DAY * day as i64, value(day))),
        )
    };
    let outdoor = |day: usize| 11.0 - 9.0 * (day as f64 / 58.0).cos() + 6.0 * (draws[day] - 0.5);
    let setpoint = |day: usize| {
        if (170..180).contains(&day) {
            17.0
        } else {
            20.0
        }
    };
    let history = History::from_iter([
        days("outdoor_temperature", &outdoor),
        days("room_setpoint", &setpoint),
        days("room_temperature", &|day| 20.5 + 2.0 * draws[500 + day]),
        days("heating_kwh", &|day| {
            2.0 * (setpoint(day) - 3.0 - outdoor(day)).max(0.0) * (0.8 + 0.4 * draws[1000 + day])
        }),
    ]);
    let world = learn(&history);
    let [cool, warm] = ["19", "20"].map(|value| {
        let settings = [("room_setpoint", value), ("outdoor_temperature", "5")];
        let settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let answer = world.whatif(&history, &Plan::Hold(settings.into(), Span::DAY * 10));
        total(&answer.unwrap(), "heating_kwh") / 10.0
    });
    assert!((1.5..2.5).contains(&(warm - cool)), "{cool} {warm}");
}

#[test]
fn solar_panels_make_nothing_in_the_dark() {
    let draws = noise(7, 3000);
    let sun = |hour: usize| {
        let height = -(hour as f64 * std::f64::consts::TAU / 24.0).cos();
        900.0 * height.max(0.0) * (0.2 + 0.8 * draws[hour / 24])
    };
    let power =
        (0..2400).map(|hour| (3.0 * sun(hour) * (0.9 + 0.2 * draws[200 + hour])).min(2000.0));
    let history = History::from_iter([hourly("ghi", (0..2400).map(sun)), hourly("power", power)]);
    let world = learn(&history);
    let power = |brightness: f64| {
        let mut plan =
            History::from_iter([hourly("ghi", (0..2400).map(|hour| brightness * sun(hour)))]);
        plan = plan.during(|time| time >= START + Span::DAY * 95);
        world
            .whatif(&history, &Plan::Follow(plan))
            .unwrap()
            .estimates
            .signals
            .remove(1)
    };
    let watts = power(1.0).values;
    let nights = watts
        .iter()
        .enumerate()
        .filter(|(hour, _)| !(5..20).contains(&(hour % 24)));
    assert!(
        nights
            .into_iter()
            .all(|(_, watts)| (0.0..10.0).contains(watts)),
        "{watts:?}"
    );
    assert!(watts.iter().any(|watts| *watts > 1000.0));
    assert!(power(2.0).high.iter().all(|watts| *watts <= 2000.0));
}

#[test]
fn a_tank_whose_pump_starts_between_readings_empties_when_the_pump_is_off() {
    let draws = noise(8, 3000);
    let (mut level, mut is_on) = (4.0, false);
    let mut reading = |hour: usize| {
        for _ in 0..20 {
            level += (0.8 * f64::from(is_on) - 0.2 - 0.2 * draws[hour]) / 20.0;
            is_on = level < 3.0 || (is_on && level < 5.3);
        }
        (level, f64::from(is_on))
    };
    let (levels, pumps): (Vec<f64>, Vec<f64>) = (0..3000).map(&mut reading).unzip();
    let history = History::from_iter([hourly("tank/level", levels), hourly("pump/status", pumps)]);
    let plan = Plan::Hold(vec![("pump/status".into(), "0".into())], Span::HOUR * 9);
    let answer = learn(&history).whatif(&history, &plan).unwrap();
    let level = &answer.estimates.signals[0].values;
    assert!((1.9..2.9).contains(&(level[0] - level[8])), "{level:?}");
}

#[test]
fn a_machine_that_is_run_to_one_reading_takes_the_others_along_its_curve() {
    let draws = noise(9, 6000);
    let wander = |load: &mut f64, draw: &f64| {
        *load = (*load + 0.3 * (draw - 0.5)).clamp(0.0, 1.0);
        Some(*load)
    };
    let loads: Vec<f64> = draws[..3000].iter().scan(0.5, wander).collect();
    let firing = |load: f64| 1040.0 + 100.0 * load.min(0.6);
    let noisy = |hour: usize| draws[3000 + hour] - 0.5;
    let history = History::from_iter([
        hourly(
            "TIT",
            (0..3000).map(|hour| firing(loads[hour]) + noisy(hour)),
        ),
        hourly(
            "TEY",
            (0..3000).map(|hour| 100.0 + 60.0 * loads[hour] + noisy(2999 - hour)),
        ),
    ]);
    let plan = Plan::Hold(vec![("TIT".into(), "1060".into())], Span::HOUR * 12);
    let answer = learn(&history).whatif(&history, &plan).unwrap();
    let output = &answer.estimates.signals[1].values;
    assert!(
        output[1..].iter().all(|mw| (mw - 112.0).abs() < 3.0),
        "{output:?}"
    );
}

#[test]
fn peaks_keep_to_the_clock_on_the_wall_when_that_changes() {
    let zone = TimeZone::get("Europe/London").unwrap();
    let peak = |time: Time| match zone.to_datetime(time.timestamp()).hour() {
        7 | 18 => 3.0,
        _ => 0.3,
    };
    for last in [
        "2026-03-28T22:00:00Z",
        "2026-10-24T22:00:00Z",
        "2026-10-27T22:00:00Z",
    ] {
        let last: Time = last.parse().unwrap();
        let times = (0..1000).rev().map(|back| last - Span::HOUR * back);
        let readings = times
            .zip(noise(3, 1000))
            .map(|(time, noise)| (time, peak(time) + 0.1 * noise));
        let history = History::from_iter([Series::numbers("load", readings)]);
        let options = LearnOptions {
            timezone: Some(zone.clone()),
            ..LearnOptions::default()
        };
        let world = World::learn(&history, &options).unwrap().0;
        let forecast = world
            .forecast(&history, Span::DAY * 2, Origins::End)
            .unwrap();
        for (time, value) in forecast.times.iter().zip(&forecast.signals[0].values) {
            assert!((value - peak(*time)).abs() < 0.5, "{value} at {time}");
        }
    }
}

#[test]
fn each_flat_pays_for_its_own_heating_even_as_a_copy_of_the_other() {
    let mut history = before(LEARNED);
    history.series.truncate(5);
    for (zone, gas) in ZONES.into_iter().zip(office_and_gas_by_zone(0.0, 0).1) {
        let own = |row: usize| (at_row(row), gas[row]);
        history.series.push(Series::numbers(
            &format!("{zone}/gas_kw"),
            (0..LEARNED).map(own),
        ));
    }
    let totals = |world: &World, north: &str| {
        let settings = [
            ("north/heating_setpoint", north),
            ("south/heating_setpoint", "21"),
        ];
        let settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let answer = world
            .whatif(&history, &Plan::Hold(settings.into(), Span::DAY))
            .unwrap();
        [
            total(&answer, "north/gas_kw"),
            total(&answer, "south/gas_kw"),
        ]
    };
    let world = learn(&history);
    let [warm, cool] = ["21", "19"].map(|north| totals(&world, north));
    assert!(
        cool[0] < 0.9 * warm[0] && (cool[1] / warm[1] - 1.0).abs() < 0.02,
        "{warm:?} {cool:?}"
    );
    let edit = [Edit::Replace("north".into(), "south".into())];
    let [copy, original] = totals(
        &world.edit(&edit, None, &LearnOptions::default()).unwrap().0,
        "21",
    );
    assert!((0.7..1.3).contains(&(copy / original)), "{copy} {original}");
}

#[test]
fn a_dimmer_is_followed_at_once_and_stays_where_it_was_put() {
    let levels: Vec<f64> = noise(3, 100)
        .iter()
        .flat_map(|draw| [25.0 * (5.0 * draw).floor(); 19])
        .collect();
    let light = levels
        .iter()
        .zip(noise(4, 1900))
        .map(|(level, draw)| 20.0 + 5.0 * level + draw);
    let history = History::from_iter([
        hourly("hall/illuminance", light),
        hourly("hall/dimmer_setpoint", levels.clone()),
    ]);
    let world = learn(&history);
    let hold = |value: &str| {
        Plan::Hold(
            vec![("hall/dimmer_setpoint".into(), value.into())],
            Span::HOUR * 6,
        )
    };
    let answer = world.whatif(&history, &hold("100")).unwrap().estimates;
    let [light, dimmer] = [&answer.signals[0], &answer.signals[1]];
    assert!(
        light.values.iter().all(|lux| (lux - 520.0).abs() < 15.0),
        "{light:?}"
    );
    assert!(
        dimmer
            .baseline
            .iter()
            .all(|level| (level - levels[1899]).abs() < 0.01),
        "{dimmer:?}"
    );
    let refusal = world.whatif(&history, &hold("-20")).unwrap_err();
    assert!(
        refusal.to_string().contains("between 0 and 100"),
        "{refusal}"
    );
}

#[test]
fn the_reported_error_of_free_runs_is_no_lower_than_the_noise() {
    let draws = noise(12, 6 * DAY);
    let reading = |row: usize| {
        (
            at_row(row),
            3.0 * f64::from(row % DAY > 20) + 4.0 * draws[row],
        )
    };
    let history = History::from_iter([Series::numbers("load", (0..6 * DAY).map(reading))]);
    // Uniform noise of this width is off its middle by 1 on average.
    let error = learn(&history).accuracy()[0].free_run.unwrap().error;
    assert!(error > 0.95, "{error}");
}
