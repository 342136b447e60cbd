//! Which thing each signal belongs to, by its name.
//!
//! A name says what is measured, and of what. The vocabulary knows many quantities, and the other names reveal more:
//! a word that recurs beside different identifiers, and never without one, is no thing either. What remains identifies
//! the thing.

use std::collections::{HashMap, HashSet};

use crate::Signal;
use crate::mentions::{Form, Mention, Mentions};
use crate::names::prefix;

/// Site, building, floor and unit: deeper paths are not worth the time that they would take.
const DEEPEST_PATH: usize = 4;

/// Gives an entity to each signal whose name reveals one.
pub(crate) fn name_entities(signals: &mut [Signal]) {
    for signal in signals.iter_mut().filter(|signal| signal.entity.is_empty()) {
        signal.entity = prefix(&signal.name).unwrap_or_default().to_owned();
    }
    let unplaced: Vec<&mut Signal> = signals
        .iter_mut()
        .filter(|signal| signal.entity.is_empty())
        .collect();
    let names: Vec<&str> = unplaced.iter().map(|signal| signal.name.as_str()).collect();
    let entities = entities(&names);
    for (signal, entity) in unplaced.into_iter().zip(entities) {
        signal.entity = entity.unwrap_or_default();
    }
}

/// The thing that each name is about, spelled as in the first name that has it.
fn entities(names: &[&str]) -> Vec<Option<String>> {
    let mut all: Vec<Mentions> = names.iter().map(|name| Mentions::of(name)).collect();
    let whole = take_common(&mut all).map(|mention| spelled(names[0], &mention));
    let recurring = recurring_words(&all);
    for mentions in &mut all {
        drop_recurring(mentions, &recurring);
        add_paths(mentions, &recurring);
    }
    let counts = count(&all);
    let chosen: Vec<Option<&Mention>> = all
        .iter()
        .map(|mentions| choose(mentions, &counts, whole.is_some()))
        .collect();
    let mut sizes: HashMap<&str, usize> = HashMap::new();
    for mention in chosen.iter().flatten() {
        *sizes.entry(&mention.key).or_default() += 1;
    }
    if !follow_a_pattern(&chosen, &sizes) {
        return vec![whole; names.len()];
    }
    let mut spellings: HashMap<&str, String> = HashMap::new();
    let mut entities = Vec::with_capacity(names.len());
    for (name, mention) in names.iter().zip(chosen) {
        let spelling = mention.map(|mention| {
            spellings
                .entry(&mention.key)
                .or_insert_with(|| spelled(name, mention))
                .clone()
        });
        entities.push(spelling.or_else(|| whole.clone()));
    }
    entities
}

/// Removes what every name mentions, which tells none apart, and returns the first of it from the first name.
fn take_common(all: &mut [Mentions]) -> Option<Mention> {
    let names = all.len();
    let counts = count(all);
    let is_common = |mention: &Mention| names > 1 && counts[&mention.key] == names;
    let common = all
        .first()?
        .things
        .iter()
        .find(|thing| is_common(thing))
        .cloned();
    for mentions in all {
        mentions.things.retain(|thing| !is_common(thing));
        mentions.number.take_if(|number| is_common(number));
    }
    common
}

/// The number of names that mention each key.
fn count(all: &[Mentions]) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for mentions in all {
        let keys: HashSet<&String> = mentions
            .things
            .iter()
            .chain(&mentions.number)
            .map(|mention| &mention.key)
            .collect();
        for key in keys {
            *counts.entry(key.clone()).or_default() += 1;
        }
    }
    counts
}

/// The words that stand beside different identifiers, and are never all that identifies a signal.
fn recurring_words(all: &[Mentions]) -> HashSet<String> {
    fn distinctive(mentions: &Mentions) -> Vec<&Mention> {
        mentions
            .things
            .iter()
            .filter(|thing| thing.form != Form::Part)
            .collect()
    }
    let mut alone: HashSet<&str> = HashSet::new();
    for mentions in all {
        if let [only] = distinctive(mentions)[..] {
            alone.insert(&only.key);
        }
    }
    let is_identifier =
        |thing: &Mention| thing.form != Form::Unknown || alone.contains(thing.key.as_str());
    let mut first_neighbours: HashMap<&str, &str> = HashMap::new();
    let mut recurring = HashSet::new();
    for things in all.iter().map(distinctive) {
        let Some(identifier) = things.iter().rfind(|thing| is_identifier(thing)) else {
            continue;
        };
        for thing in &things {
            if thing.key != identifier.key
                && !alone.contains(thing.key.as_str())
                && *first_neighbours
                    .entry(&thing.key)
                    .or_insert(&identifier.key)
                    != identifier.key
            {
                recurring.insert(thing.key.clone());
            }
        }
    }
    recurring
}

/// A recurring word is the quantity of a name that has no other, and beside a place it is a make: `shelly_hall_power`.
fn drop_recurring(mentions: &mut Mentions, recurring: &HashSet<String>) {
    let has_place = mentions
        .things
        .iter()
        .any(|thing| thing.form == Form::Place);
    if has_place || !mentions.has_quantity {
        let before = mentions.things.len();
        mentions
            .things
            .retain(|thing| thing.form != Form::Unknown || !recurring.contains(&thing.key));
        mentions.is_described |= mentions.things.len() < before;
    }
}

/// Puts the paths to things within things first, the longest before the others: `AHU1.VAV3` is not `AHU2.VAV3`.
fn add_paths(mentions: &mut Mentions, recurring: &HashSet<String>) {
    let Some((first, rest)) = mentions.things.split_first() else {
        return;
    };
    if first.form != Form::Numbered && !recurring.contains(&first.key) {
        return;
    }
    let mut paths = vec![first.clone()];
    let mut path = first.clone();
    for inner in rest
        .iter()
        .filter(|thing| thing.form == Form::Numbered)
        .take(DEEPEST_PATH - 1)
    {
        path = Mention {
            key: format!("{}/{}", path.key, inner.key),
            span: path.span.start..inner.span.end,
            form: Form::Numbered,
        };
        paths.push(path.clone());
    }
    mentions.things.splice(..1, paths.into_iter().rev());
}

/// The mention that best identifies a name's thing. Parts do not split up a whole that all names mention.
fn choose<'a>(
    mentions: &'a Mentions,
    counts: &HashMap<String, usize>,
    has_whole: bool,
) -> Option<&'a Mention> {
    let is_shared = |mention: &Mention| counts[&mention.key] > 1;
    let find = |test: &dyn Fn(&Mention) -> bool| mentions.things.iter().find(|thing| test(thing));
    let is_sure = |thing: &Mention| match thing.form {
        Form::Place => true,
        Form::Numbered => mentions.is_described,
        Form::Unknown | Form::Part => false,
    };
    find(&|thing| thing.form != Form::Part && is_shared(thing))
        .or_else(|| find(&|thing| thing.form == Form::Place))
        .or_else(|| mentions.number.as_ref().filter(|number| is_shared(number)))
        .or_else(|| find(&is_sure))
        .or_else(|| {
            let first = mentions.things.first().filter(|_| !has_whole)?;
            (is_shared(first) || mentions.is_described).then_some(first)
        })
}

/// Whether some names share a thing, and at least half share or number theirs. If not, the matches are chance.
fn follow_a_pattern(chosen: &[Option<&Mention>], sizes: &HashMap<&str, usize>) -> bool {
    let is_shared = |mention: &Mention| sizes[mention.key.as_str()] > 1;
    let following = chosen
        .iter()
        .flatten()
        .filter(|mention| is_shared(mention) || mention.form == Form::Numbered);
    sizes.values().any(|size| *size > 1) && 2 * following.count() >= chosen.len()
}

fn spelled(name: &str, mention: &Mention) -> String {
    name[mention.span.clone()].replace('_', " ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each group is an entity, or `""` for none, and its signals' names separated by commas.
    fn assert_groups(groups: &[(&str, &str)]) {
        let expected: Vec<(&str, &str)> = groups
            .iter()
            .flat_map(|(entity, names)| names.split(',').map(move |name| (name.trim(), *entity)))
            .collect();
        let names: Vec<&str> = expected.iter().map(|(name, _)| *name).collect();
        let entities = entities(&names);
        let found: Vec<(&str, &str)> = names
            .iter()
            .zip(&entities)
            .map(|(name, entity)| (*name, entity.as_deref().unwrap_or_default()))
            .collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn rooms_are_found_wherever_they_stand_in_a_name() {
        assert_groups(&[
            ("hall", "switch.hall_light, binary_sensor.hall_motion"),
            ("Loft", "3:Temperature_Loft, CO2_Loft"),
            ("shed", "shed_light"),
        ]);
    }

    #[test]
    fn numbered_things_stay_apart() {
        assert_groups(&[
            ("pump 1", "pump_1_speed, pump_1_power, Pump1"),
            ("pump 2", "pump_2_speed, pump_2_power"),
            ("pump B", "pump_B_speed, pump_B_power"),
        ]);
    }

    #[test]
    fn a_letter_beside_an_identifier_is_its_quantity() {
        assert_groups(&[
            ("T1", "L_T1"),
            ("T2", "L_T2"),
            ("PU1", "F_PU1, S_PU1"),
            ("V2", "F_V2, S_V2"),
            ("J14", "P_J14"),
            ("J280", "P_J280"),
        ]);
    }

    #[test]
    fn quantities_with_the_same_number_are_one_thing() {
        assert_groups(&[
            ("1", "T1, RH_1"),
            ("2", "T2, RH_2"),
            ("out", "T_out, RH_out"),
            ("", "Press_mm_hg, lights, rv1"),
        ]);
        assert_groups(&[
            ("101", "FIT101, LIT101, MV101, P101"),
            ("201", "FIC201.PV, FIC201.SP, AIT-201, DPIT201"),
            ("", "P102"),
        ]);
    }

    #[test]
    fn building_points_belong_to_their_unit() {
        assert_groups(&[
            ("AHU1", "AHU1.SAT, AHU1.OAT, AHU-1 Fan Status"),
            ("VAV-2-01", "VAV-2-01 Zone Temp, VAV-2-01 Damper Pos"),
            ("VAV-2-02", "VAV-2-02 Zone Temp"),
            ("AHU1.VAV3", "AHU1.VAV3.ZNT, AHU1.VAV3.Flow"),
            ("AHU2.VAV3", "AHU2.VAV3.ZNT, AHU2.VAV3.Flow"),
        ]);
    }

    #[test]
    fn the_parts_of_one_unit_do_not_split_it() {
        assert_groups(&[(
            "AHU",
            "AHU: Supply Fan Status, AHU: Return Fan Status, AHU: Cooling Valve, AHU: Heating Valve, AHU: Outdoor Temp",
        )]);
    }

    #[test]
    fn words_that_name_no_thing_make_no_entity_in_a_home() {
        assert_groups(&[
            (
                "living room",
                "sensor.living_room_temperature, light.living_room, sensor.livingroom_co2",
            ),
            (
                "kitchen",
                "light.kitchen, light.kitchen_2, sensor.shelly_kitchen_power",
            ),
            (
                "guest bedroom",
                "sensor.shelly_guest_bedroom_power, cover.guest_bedroom",
            ),
            (
                "0x00124b0022ab",
                "binary_sensor.0x00124b0022ab_contact, sensor.0x00124b0022ab_battery",
            ),
            ("sun", "sun.sun, sensor.sun_elevation"),
            ("weather", "weather.home"),
            ("front door", "lock.front_door, binary_sensor.front_door"),
            ("back door", "binary_sensor.back_door"),
            (
                "",
                "light.all_lights, switch.all_on, sensor.lights_on, sensor.other_power, automation.wake_up",
            ),
        ]);
    }

    #[test]
    fn an_unknown_word_beside_several_things_is_a_quantity() {
        assert_groups(&[
            ("K1", "Virtaus_K1, Paine_K1"),
            ("K2", "Virtaus_K2, Paine_K2"),
        ]);
        assert_groups(&[
            ("sauna", "kosteus_sauna, temp_sauna"),
            ("aula", "kosteus_aula, temp_aula"),
        ]);
    }

    #[test]
    fn other_languages_and_compounds_are_understood() {
        assert_groups(&[
            ("Küche", "Luftfeuchtigkeit Küche, Temperatur Kuche"),
            ("Werkstatt", "Werkstatttemperatur, WerkstattHelligkeit"),
            ("taller", "consumo_taller, humedad_del_taller"),
        ]);
    }

    #[test]
    fn names_that_reveal_no_things_stay_ungrouped() {
        for names in [
            "AT, AP, AH, AFDP, GTEP, TIT, TAT, TEY, CDP, CO, NOX",
            "ghi, temp_air, power",
            "field1, field2, field3",
            "xmeas_1, xmeas_2, xmv_1, xmv_2",
            "PM2.5, PM10, SO2, NO2, O3, CO2",
            "outdoor_temperature, room_setpoint, room_temperature, tank_temperature, heating_kwh, dhw_kwh",
        ] {
            assert_groups(&[("", names)]);
        }
    }

    #[test]
    fn ten_thousand_points_are_grouped_by_their_box() {
        let points = ["ZNT", "Flow", "Damper", "Xyz"];
        let names: Vec<String> = (0..10_000)
            .map(|n| format!("Site VAV{} {}", n / 4, points[n % 4]))
            .collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        for (n, entity) in entities(&names).into_iter().enumerate() {
            assert_eq!(entity, Some(format!("VAV{}", n / 4)));
        }
    }

    proptest! {
        #[test]
        fn any_entity_is_written_in_some_name(
            names in prop::collection::vec("(light\\.)?(T|FIT|hall|guest|Temp|PV|room|1|[ _./(]|ß|\\PC){0,6}", 0..6),
        ) {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            for entity in entities(&names).into_iter().flatten() {
                prop_assert!(!entity.is_empty());
                prop_assert!(names.iter().any(|name| name.replace('_', " ").contains(&entity)));
            }
        }
    }
}
