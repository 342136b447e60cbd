//! The part that a signal plays in its system, as far as its name tells.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::quantity::{Quantity, unit_quantity};
use crate::vocabulary::Sense;
use crate::wording::{Word, Wording};
use crate::{Kind, Signal};

/// What a controller runs.
const EQUIPMENT: [Sense; 3] = [Sense::Machine, Sense::Actuator, Sense::Valve];

/// The part that a signal plays in its system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Weather, prices, the calendar or a plan: nothing in the system leads it.
    Outside,
    /// Chosen by a person or a schedule.
    Setpoint,
    /// A controller's output.
    Command,
    /// A reading of the system's state.
    Sensor,
    /// Use or output, as a power or a total.
    Meter,
}

impl Role {
    /// What the source, the words and the unit of a signal's name say; `None` if they say nothing.
    pub fn named(signal: &Signal) -> Option<Role> {
        let clues = Clues::of(signal);
        clues
            .by_domain()
            .or_else(|| clues.by_purpose())
            .or_else(|| clues.by_use())
            .or_else(|| clues.by_equipment())
            .or_else(|| clues.by_quantity())
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outside => "outside",
            Self::Setpoint => "setpoint",
            Self::Command => "command",
            Self::Sensor => "sensor",
            Self::Meter => "meter",
        })
    }
}

/// The side from which a set-point holds a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// A heating or minimum set-point: the reading is kept above it.
    Floor,
    /// A cooling or maximum set-point: the reading is kept below it.
    Ceiling,
}

impl Side {
    /// The side that a set-point's name gives; `None` if it gives neither or both.
    pub fn named(name: &str) -> Option<Side> {
        let wording = Wording::of(name);
        let side = |words: &[Word], floor: Sense, ceiling: Sense| {
            let says = |sense| words.iter().any(|word| word.says(sense));
            match (says(floor), says(ceiling)) {
                (true, false) => Some(Self::Floor),
                (false, true) => Some(Self::Ceiling),
                _ => None,
            }
        };
        // `low` and `high` are not looked for in the entity, where they tell places apart: `upper floor/setpoint`.
        side(wording.feature(), Sense::Heating, Sense::Cooling)
            .or_else(|| side(wording.feature(), Sense::Low, Sense::High))
            .or_else(|| side(&wording.words, Sense::Heating, Sense::Cooling))
    }
}

/// The number of words that two names share, other than those for set-point, heating and cooling.
pub fn shared_word_count(a: &str, b: &str) -> usize {
    let telling_words = |name| -> HashSet<String> {
        let ignored = [Sense::Setpoint, Sense::Heating, Sense::Cooling];
        let words = Wording::of(name).words.into_iter();
        words
            .filter(|word| !ignored.iter().any(|sense| word.says(*sense)))
            .map(|word| word.text)
            .collect()
    };
    telling_words(a).intersection(&telling_words(b)).count()
}

/// Whether a signal's name or unit says that it follows the sun and not the clocks.
pub fn follows_the_sun(signal: &Signal) -> bool {
    let clues = Clues::of(signal);
    clues.wording.domain == Some("sun")
        || clues.quantity == Some(Quantity::Irradiance)
        || clues.wording.says(Sense::Solar)
}

/// Whether a signal is a switch whose name says that it marks holidays or working days.
pub fn is_holiday_calendar(signal: &Signal) -> bool {
    signal.kind == Kind::OnOff && Wording::of(&signal.name).says(Sense::Calendar)
}

/// What is known of a signal without looking at its behaviour.
struct Clues<'a> {
    signal: &'a Signal,
    wording: Wording<'a>,
    quantity: Option<Quantity>,
    /// Whether its values are states and not amounts.
    is_switched: bool,
}

impl<'a> Clues<'a> {
    fn of(signal: &'a Signal) -> Self {
        let wording = Wording::of(&signal.name);
        Self {
            signal,
            quantity: Quantity::of(signal, &wording),
            is_switched: matches!(signal.kind, Kind::OnOff | Kind::Category)
                || wording.domain == Some("switch")
                || (signal.kind == Kind::Constant && !signal.states.is_empty()),
            wording,
        }
    }

    /// Home Assistant's domains, other than those like `sensor` and `switch` that hold anything.
    fn by_domain(&self) -> Option<Role> {
        let attribute = self
            .signal
            .name
            .split_once('/')
            .map(|(_, attribute)| attribute);
        match self.wording.domain? {
            "weather" | "sun" | "calendar" | "schedule" => Some(Role::Outside),
            "climate" | "water_heater" | "humidifier" => match attribute {
                Some("hvac_action" | "action") => Some(Role::Command),
                Some("current_temperature" | "current_humidity") => Some(Role::Sensor),
                // The state is the chosen mode, and plain `temperature` and `humidity` are targets.
                _ => Some(Role::Setpoint),
            },
            "input_number" | "input_boolean" | "input_select" | "input_datetime" | "number"
            | "select" | "light" | "cover" | "media_player" | "lock" => Some(Role::Setpoint),
            "fan" | "valve" => Some(Role::Command),
            "person" | "device_tracker" => Some(Role::Sensor),
            _ => None,
        }
    }

    /// Words that settle the role whatever the quantity.
    fn by_purpose(&self) -> Option<Role> {
        let says = |sense| self.wording.says(sense);
        // Meters are named after the tariff or the days that they count in.
        let counts_use = self.signal.kind == Kind::Meter
            || matches!(unit_quantity(self.signal), Some("energy" | "power"));
        if says(Sense::Setpoint) {
            Some(Role::Setpoint)
        } else if says(Sense::Command) {
            Some(Role::Command)
        } else if says(Sense::Forecast)
            || ((says(Sense::Price) || says(Sense::Calendar)) && !counts_use)
            || (says(Sense::Mode) && self.quantity == Some(Quantity::Presence))
        {
            Some(Role::Outside)
        } else if says(Sense::Mode)
            && self.is_switched
            && self.wording.domain != Some("binary_sensor")
        {
            Some(Role::Setpoint)
        } else {
            None
        }
    }

    /// Powers and totals.
    fn by_use(&self) -> Option<Role> {
        let is_total = self.signal.kind == Kind::Meter;
        let is_use = match self.quantity {
            // The weather has totals too.
            Some(Quantity::Rain | Quantity::Irradiance) => false,
            Some(Quantity::Power) => true,
            None => {
                is_total
                    || (self.wording.says(Sense::Use)
                        && unit_quantity(self.signal) != Some("percent"))
            }
            Some(_) => is_total,
        };
        (is_use && !self.is_switched).then_some(Role::Meter)
    }

    /// The state of something that a person or a controller operates.
    fn by_equipment(&self) -> Option<Role> {
        let says = |sense| self.wording.says(sense);
        let is_setting = match self.quantity {
            None | Some(Quantity::Speed | Quantity::Position) => true,
            Some(Quantity::Level) => {
                !says(Sense::Liquid) && unit_quantity(self.signal) != Some("length")
            }
            Some(Quantity::Light | Quantity::Power) => self.is_switched,
            Some(_) => false,
        };
        if !is_setting || says(Sense::Fault) {
            return None;
        }
        let says_how_it_runs = self.is_switched
            || self.quantity.is_some()
            || says(Sense::Running)
            || unit_quantity(self.signal) == Some("percent");
        let is_equipment =
            self.wording.says_any(&EQUIPMENT) || says(Sense::Heating) || says(Sense::Cooling);
        let is_appliance = says(Sense::Appliance) || self.quantity == Some(Quantity::Light);
        // A binary sensor named `light` detects light.
        let is_by_hand = self.wording.domain != Some("binary_sensor")
            && (says(Sense::Shade) || (is_appliance && self.is_switched));
        if is_by_hand {
            Some(Role::Setpoint)
        } else if says(Sense::Valve) || (is_equipment && says_how_it_runs) {
            Some(Role::Command)
        } else {
            None
        }
    }

    /// A reading, of the weather or of the system.
    fn by_quantity(&self) -> Option<Role> {
        if self.is_weather() {
            return Some(Role::Outside);
        }

        let is_reading = match self.quantity {
            _ if self.wording.domain == Some("binary_sensor") => true,
            // `T_out` may be taken outdoors or at an outlet.
            _ if self.is_only_out() => false,
            // Numeric `lights` may be their use, their number or their level.
            Some(Quantity::Light) => !self.wording.has_word("lights"),
            Some(Quantity::Power) => false,
            Some(_) => true,
            None => self.is_instrument_reading(),
        };
        is_reading.then_some(Role::Sensor)
    }

    fn is_weather(&self) -> bool {
        let wording = &self.wording;

        let is_indoors = wording.says_any(&[Sense::Room, Sense::Space, Sense::Stream]);
        // `bedroom ambient temperature` is indoors, but `Kitchen_OutdoorTemperature` is not.
        let is_room_air = is_indoors && wording.has_word("ambient");
        let is_open_air = (wording.says(Sense::Outdoors) && !is_room_air)
            || (wording.says(Sense::Weather) && !is_indoors);
        let is_on_equipment = || {
            let mut after_place = wording
                .words
                .iter()
                .skip_while(|word| !word.says(Sense::Outdoors));
            after_place.any(|word| EQUIPMENT.iter().any(|sense| word.says(*sense)))
        };
        match self.quantity {
            Some(Quantity::Irradiance | Quantity::Wind | Quantity::Rain) => true,
            Some(Quantity::Humidity) if self.is_only_out() => true,
            Some(Quantity::Direction) => {
                is_open_air
                    || wording.says_any(&[
                        Sense::Quantity(Quantity::Wind),
                        Sense::Quantity(Quantity::Irradiance),
                        Sense::Solar,
                    ])
            }
            Some(Quantity::Light) if wording.has_word("lights") => false,
            None
            | Some(
                Quantity::Temperature
                | Quantity::Humidity
                | Quantity::Pressure
                | Quantity::Concentration
                | Quantity::Light,
            ) => is_open_air && !is_on_equipment() && self.signal.kind != Kind::OnOff,
            Some(_) => false,
        }
    }

    /// Whether the name is one word and `out`.
    fn is_only_out(&self) -> bool {
        self.wording.has_word("out") && self.wording.words.len() == 2
    }

    /// Whether it is the tag of a transmitter, an indicator or an element, such as `FIT101`.
    fn is_instrument_reading(&self) -> bool {
        let mut words = self.wording.words.iter().enumerate();
        words.any(|(at, word)| {
            self.wording.instrument(at).is_some() && word.text.ends_with(['t', 'i', 'e'])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::quantity::tests::signal;

    /// `signals` are separated by semicolons.
    fn assert_role(role: Option<Role>, signals: &str) {
        let wrong: Vec<_> = signals
            .split(';')
            .map(|description| (description.trim(), Role::named(&signal(description.trim()))))
            .filter(|(_, found)| *found != role)
            .collect();
        assert!(wrong.is_empty(), "not {role:?}: {wrong:?}");
    }

    #[test]
    fn weather_prices_and_the_calendar_are_outside() {
        assert_role(
            Some(Role::Outside),
            "AHU: Outdoor Air Temperature; AHU1.OAT; outside/humidity; outside/direct_sun; outside/sky|category;
            ghi; temp_air; x|W/m²; dry_bulb_temp; wind_direction; Windspeed; rain_total|meter; Dew Point;
            weather.home/temperature; sun.sun|on/off; sensor.heat_pump_outdoor_temperature; Außentemperatur;
            Kitchen_OutdoorTemperature; Humedad_Exterior; température extérieure; buitentemperatuur;
            energy_price|EUR/kWh; school_holidays|on/off; Occupancy Mode Indicator|on/off; pv_forecast|W;
            production_plan; RH_out; binary_sensor.workday|on/off",
        );
    }

    #[test]
    fn what_people_choose_is_a_set_point() {
        assert_role(
            Some(Role::Setpoint),
            "AHU: Supply Air Temperature Set Point; core/heating_setpoint; Room1_SetpointHistory; FIC101.SP;
            AHU1.SATSP; Raumsolltemperatur; consigne_salon; Cool Set Temp; power_target|kW; number.charge_limit;
            climate.den|category; climate.den/temperature; climate.den/target_temp_low; light.outside|on/off;
            cover.den/current_position; hall/light|on/off; outside/lights|on/off; switch.bedroom_tv|on/off;
            kitchen/coffee_machine|on/off; house/mode|category",
        );
    }

    #[test]
    fn what_controllers_put_out_is_a_command() {
        assert_role(
            Some(Role::Command),
            "AHU: Outdoor Air Damper Control Signal; AHU: Supply Air Fan Speed Control Signal; VAV-2-01 Damper Pos;
            AHU: Supply Air Fan Status|on/off; hall/heater|on/off; Heater 1|%; fcu_fan_speed; P101_cmd;
            climate.den/hvac_action|category; binary_sensor.boiler_running|on/off; Ventilstellung; cooling_valve",
        );
    }

    #[test]
    fn powers_and_totals_are_meters() {
        assert_role(
            Some(Role::Meter),
            "meter/hvac_kw; meter/plugs_kw; meter/gas_kw; house/energy|meter; x|kW; water|meter; pv; eload;
            outdoor unit power; lighting_energy; heating_kwh; wind_power; sensor.energy_tariff_1|kWh;
            Stromverbrauch; consumo_cocina; sensor.tv_current_power",
        );
    }

    #[test]
    fn readings_of_state_are_sensors() {
        assert_role(
            Some(Role::Sensor),
            "AHU: Mixed Air Temperature; climate.den/current_temperature; hall/motion|on/off; Occupancy|on/off;
            Light; Lighting_Comedor_Sensor; binary_sensor.hall_light|on/off; binary_sensor.abc|on/off;
            binary_sensor.pump_fault|on/off; outside/motion|on/off; Outdoor Air Flow; outdoor coil temperature;
            bedroom ambient temperature; supply dew point; boiler water level; pump/pressure; gas pressure;
            power_factor; power supply temperature; power_plant/level; front door|on/off; FIT101; TI101.PV; RH_1",
        );
    }

    #[test]
    fn a_name_that_says_nothing_has_no_role() {
        assert_role(
            None,
            "S_PU4|on/off; TIT; switch.plug_3|on/off; T_out; outside/lights; boiler; field1; ; ₂/é",
        );
    }

    #[test]
    fn heating_is_a_floor_and_cooling_a_ceiling() {
        for (name, side) in [
            ("core/heating_setpoint", Some(Side::Floor)),
            ("core/cooling_setpoint", Some(Side::Ceiling)),
            ("climate.heat_pump/target_temp_high", Some(Side::Ceiling)),
            ("MinFlowSP", Some(Side::Floor)),
            ("Sollwert Kühlen", Some(Side::Ceiling)),
            ("upper floor/setpoint", None),
            ("heat_cool_setpoint", None),
        ] {
            assert_eq!(Side::named(name), side, "{name}");
        }
    }

    #[test]
    fn a_set_point_shares_most_words_with_its_own_reading() {
        let setpoint = "AHU: Supply Air Temperature Heating Set Point";
        assert_eq!(
            shared_word_count(setpoint, "AHU: Supply Air Temperature"),
            4
        );
        assert_eq!(
            shared_word_count(setpoint, "AHU: Return Air Temperature"),
            3
        );
        assert_eq!(shared_word_count(setpoint, "heating_setpoint"), 0);
    }

    #[test]
    fn solar_signals_follow_the_sun_but_a_process_value_does_not() {
        for name in [
            "ghi",
            "roof/pv",
            "sensor.solar_power",
            "outside/direct_sun",
            "sun.sun",
            "x|W/m²",
        ] {
            assert!(follows_the_sun(&signal(name)), "{name}");
        }
        for name in [
            "TI101.PV",
            "oven.PV",
            "sunday",
            "load",
            "sun room temperature",
        ] {
            assert!(!follows_the_sun(&signal(name)), "{name}");
        }
    }
}
