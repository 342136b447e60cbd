//! What a signal measures, by its unit and the words of its name.

use crate::vocabulary::Sense;
use crate::wording::{Word, Wording};
use crate::{Kind, Signal, unit, words};

/// Words that make a meter without a unit an amount for each row, and not a power.
const AMOUNT_WORDS: [&str; 6] = [
    "energy",
    "energie",
    "energia",
    "consumption",
    "verbrauch",
    "usage",
];

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    Temperature,
    Humidity,
    Pressure,
    Concentration,
    /// A power, or the energy that it adds up to.
    Power,
    PowerFactor,
    Voltage,
    Current,
    /// A battery's state of charge.
    Battery,
    Flow,
    Level,
    Speed,
    Position,
    Light,
    Irradiance,
    /// The wind's speed.
    Wind,
    Direction,
    Rain,
    Presence,
    /// Whether a door or window is open.
    Contact,
    Count,
    /// A reading of state that nothing here treats specially.
    Other,
}

impl Quantity {
    /// What the unit says, or else the name.
    pub(crate) fn of(signal: &Signal, wording: &Wording<'_>) -> Option<Self> {
        let named = Self::named(wording.feature()).or_else(|| Self::named(&wording.words));
        match unit_quantity(signal) {
            Some("temperature") => Some(Self::Temperature),
            Some("pressure") => Some(Self::Pressure),
            Some("power" | "energy" | "apparent power" | "reactive power") => Some(Self::Power),
            Some("voltage") => Some(Self::Voltage),
            Some("current") => Some(Self::Current),
            Some("flow") => Some(Self::Flow),
            Some("share" | "density") => Some(Self::Concentration),
            Some("illuminance") => Some(Self::Light),
            Some("irradiance") => Some(Self::Irradiance),
            // The other units, such as % and mm, serve several quantities.
            _ => named,
        }
    }

    /// The last word decides, as in `power supply temperature`, unless it only qualifies another: `CO2 level`.
    fn named(words: &[Word]) -> Option<Self> {
        words
            .iter()
            .filter_map(Word::quantity)
            .max_by_key(|quantity| !quantity.may_qualify())
    }

    fn may_qualify(self) -> bool {
        matches!(
            self,
            Self::Level | Self::Speed | Self::Flow | Self::Current | Self::Position | Self::Contact
        )
    }
}

/// Whether two signals could measure the same quantity, as a reading and its set-point do.
///
/// They could not if their units or the quantity words of their names differ. A name with no such word, like
/// `room/setpoint`, goes with any, but heating and cooling imply a temperature.
pub fn may_share_quantity(a: &Signal, b: &Signal) -> bool {
    let is_temperature_and_percent = |a: &Signal, b: &Signal| {
        unit_quantity(b) == Some("percent") && implied_quantity(a) == Some(Quantity::Temperature)
    };
    agree(unit_quantity(a), unit_quantity(b))
        && agree(implied_quantity(a), implied_quantity(b))
        && !is_temperature_and_percent(a, b)
        && !is_temperature_and_percent(b, a)
}

/// The lowest and highest value that a signal can take, by its unit or name alone. Its readings may say otherwise.
pub fn natural_bounds(signal: &Signal) -> (f64, f64) {
    const PERCENTAGE: (f64, f64) = (0.0, 100.0);
    const NEVER_NEGATIVE: (f64, f64) = (0.0, f64::INFINITY);
    const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
    let wording = Wording::of(&signal.name);
    let is_percent = unit_quantity(signal) == Some("percent");
    let may_be_percent = is_percent || (signal.unit.is_none() && !wording.says(Sense::Absolute));
    let has_position = wording.says_any(&[Sense::Valve, Sense::Actuator, Sense::Shade]);
    match Quantity::of(signal, &wording) {
        Some(Quantity::Humidity | Quantity::Battery) if may_be_percent => PERCENTAGE,
        Some(Quantity::Position) if is_percent => PERCENTAGE,
        None | Some(Quantity::Speed | Quantity::Level) if is_percent && has_position => PERCENTAGE,
        Some(
            Quantity::Humidity
            | Quantity::Irradiance
            | Quantity::Light
            | Quantity::Wind
            | Quantity::Rain
            | Quantity::Concentration
            | Quantity::Presence
            | Quantity::Count,
        ) => NEVER_NEGATIVE,
        _ => UNBOUNDED,
    }
}

/// Whether a signal is a price. It holds from one reading to the next, and can be negative.
pub fn is_price(signal: &Signal) -> bool {
    Wording::of(&signal.name).says(Sense::Price)
}

/// Whether zero is no limit to a signal, even if it has never been lower: a temperature, or a price.
pub fn crosses_zero(signal: &Signal) -> bool {
    Quantity::of(signal, &Wording::of(&signal.name)) == Some(Quantity::Temperature)
        || is_price(signal)
}

/// The unit of a meter's total over time, if that is known, and whether the meter is a power, whose total is its mean
/// times the hours. Any other meter gives an amount for each row.
pub fn total_unit(signal: &Signal) -> (Option<String>, bool) {
    let in_the_name = words(&signal.name)
        .filter(|word| word.len() > 1)
        .filter_map(unit::symbol);
    let is_power_or_energy =
        |symbol: &&str| matches!(unit::quantity(symbol), Some("power" | "energy"));
    let in_the_name = in_the_name.filter(is_power_or_energy).last();
    let Some(symbol) = signal.unit.as_deref().or(in_the_name) else {
        let is_amount = |word: &str| AMOUNT_WORDS.contains(&word.to_lowercase().as_str());
        return (
            None,
            signal.kind != Kind::Meter && !words(&signal.name).any(is_amount),
        );
    };
    match unit::quantity(symbol) {
        Some("power" | "apparent power" | "reactive power") => (Some(format!("{symbol}h")), true),
        Some("energy" | "volume") => (Some(symbol.to_owned()), false),
        _ if signal.kind == Kind::Meter => (Some(symbol.to_owned()), false),
        _ => (Some(format!("{symbol} × h")), true),
    }
}

/// What a signal's unit measures, if it is a known one.
pub(crate) fn unit_quantity(signal: &Signal) -> Option<&'static str> {
    signal.unit.as_deref().and_then(unit::quantity)
}

/// The quantity that a signal states, or that goes without saying.
fn implied_quantity(signal: &Signal) -> Option<Quantity> {
    let wording = Wording::of(&signal.name);
    let stated = Quantity::of(signal, &wording).or_else(|| wording.instrument(0));
    match stated {
        None if wording.says(Sense::Valve) => Some(Quantity::Position),
        None if wording.says_any(&[Sense::Heating, Sense::Cooling]) => Some(Quantity::Temperature),
        stated => stated,
    }
}

/// What is unknown agrees with anything.
fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_none() || b.is_none() || a == b
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::Series;

    /// A signal from `name`, or `name|unit`, where the unit may also be `on/off`, `category` or `meter`.
    pub(crate) fn signal(description: &str) -> Signal {
        let (name, detail) = description.split_once('|').unwrap_or((description, ""));
        let kind = [Kind::OnOff, Kind::Category, Kind::Meter]
            .into_iter()
            .find(|kind| kind.to_string() == detail);
        Signal {
            kind: kind.unwrap_or(Kind::Measurement),
            unit: (kind.is_none() && !detail.is_empty()).then(|| detail.to_owned()),
            ..Signal::of(&Series::numbers(name, []))
        }
    }

    #[test]
    fn a_set_point_goes_only_with_readings_of_its_quantity() {
        for (setpoint, reading, expected) in [
            ("room/setpoint", "room/humidity", true),
            ("room/setpoint|°C", "room/humidity", false),
            ("room/setpoint|°C", "room/probe|°F", true),
            ("room/heating_setpoint", "room/temperature", true),
            ("room/heating_setpoint", "room/co2", false),
            ("room/heating_setpoint", "room/x|%", false),
            ("room/heating_setpoint", "room/heating_valve", false),
            ("Duct Static Pressure Set Point", "Duct Temperature", false),
            ("Duct Static Pressure Set Point", "Duct Pressure", true),
            (
                "climate.den/temperature",
                "climate.den/current_temperature",
                true,
            ),
            ("Vorlauf Solltemperatur", "flow_temp", true),
            ("FIC101.SP", "TI101.PV", false),
        ] {
            assert_eq!(
                may_share_quantity(&signal(setpoint), &signal(reading)),
                expected,
                "{setpoint}, {reading}"
            );
        }
    }

    #[test]
    fn a_power_adds_up_to_an_energy_and_an_amount_to_its_own_unit() {
        for (description, unit, is_power) in [
            ("pump/power|W", Some("Wh"), true),
            ("meter/gas_kw", Some("kWh"), true),
            ("heating_kwh", Some("kWh"), false),
            ("gas|m³", Some("m³"), false),
            ("house/energy|meter", None, false),
            ("lighting_energy", None, false),
            ("load", None, true),
        ] {
            let expected = (unit.map(String::from), is_power);
            assert_eq!(total_unit(&signal(description)), expected, "{description}");
        }
    }

    #[test]
    fn quantities_have_their_natural_bounds() {
        let percentages = [
            "RH_1",
            "hall/humidity|%",
            "sensor.lock_battery_level",
            "Damper Signal|%",
        ];
        let never_negative = [
            "ghi",
            "x|lx",
            "Windspeed",
            "rain|mm",
            "CO2 level",
            "HumidityRatio",
            "occupant_count",
        ];
        let unbounded = [
            "temperature",
            "battery_power",
            "battery|V",
            "valve",
            "change|%",
            "wind_power",
            "drain",
        ];
        for (names, bounds) in [
            (&percentages[..], (0.0, 100.0)),
            (&never_negative, (0.0, f64::INFINITY)),
            (&unbounded, (f64::NEG_INFINITY, f64::INFINITY)),
        ] {
            for name in names {
                assert_eq!(natural_bounds(&signal(name)), bounds, "{name}");
            }
        }
    }
}
