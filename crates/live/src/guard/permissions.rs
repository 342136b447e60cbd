//! What the configuration lets habits do, and whether its names mean anything.

use std::collections::BTreeMap;

use gemelo_connect::Device;
use gemelo_series::UnknownName;
use gemelo_twin::LiveSettings;

use super::harmless::{is_harmless, is_thermostat};
use super::objection::Objection;
use crate::LiveError;

#[derive(Clone)]
pub(crate) struct Permissions {
    habits: Vec<String>,
    sensitive: Vec<String>,
    bounds: BTreeMap<String, [f64; 2]>,
    /// Each further setting that names a signal, with that name.
    other_names: Vec<(&'static str, String)>,
}

impl Permissions {
    pub(crate) fn new(settings: &LiveSettings) -> Result<Self, LiveError> {
        for (name, [low, high]) in &settings.bounds {
            if low.partial_cmp(high).is_none_or(std::cmp::Ordering::is_gt) {
                return Err(LiveError::BackwardBounds {
                    signal: name.clone(),
                    low: *low,
                    high: *high,
                });
            }
        }
        let commands = settings
            .commands
            .keys()
            .map(|name| ("commands", name.clone()));
        let announced = settings
            .announce
            .iter()
            .flatten()
            .map(|name| ("announce", name.clone()));
        let forecast = settings.forecasts.keys();
        let forecast = forecast.map(|name| ("forecasts", name.clone()));
        Ok(Self {
            habits: settings.allow.clone(),
            sensitive: settings.sensitive.clone(),
            bounds: settings.bounds.clone(),
            other_names: commands.chain(announced).chain(forecast).collect(),
        })
    }

    /// Whether the configuration allows a habit, whatever the dashboard says.
    pub(crate) fn allows(&self, habit: &str) -> bool {
        self.habits.iter().any(|allowed| allowed == habit)
    }

    /// Whether a device may ever be set to a value. `class` is its class in Home Assistant.
    pub(crate) fn check(
        &self,
        device: &Device,
        class: Option<&str>,
        value: &str,
    ) -> Result<(), Objection> {
        let names = [device.signal.as_str(), device.name()];
        let mut is_bounded = false;
        for (_, &[low, high]) in self
            .bounds
            .iter()
            .filter(|(key, _)| names.iter().any(|name| bounds_apply(key, name)))
        {
            if !value
                .parse()
                .is_ok_and(|number: f64| (low..=high).contains(&number))
            {
                return Err(Objection::OutOfBounds {
                    value: value.to_owned(),
                    low,
                    high,
                });
            }
            is_bounded = true;
        }
        let is_named = self
            .sensitive
            .iter()
            .any(|name| names.contains(&name.as_str()));
        if is_named
            || is_harmless(device.name(), class, value)
            || (is_bounded && is_thermostat(device.name()))
        {
            return Ok(());
        }
        Err(Objection::NotHarmless {
            signal: device.signal.clone(),
            value: value.to_owned(),
        })
    }

    /// Finds a key of `bounds` that is none of these signals.
    pub(crate) fn check_bounds(&self, signals: &[String]) -> Result<(), LiveError> {
        let is_unmatched = |key: &&String| !signals.iter().any(|signal| bounds_apply(key, signal));
        self.bounds
            .keys()
            .filter(is_unmatched)
            .try_for_each(|key| find("bounds", "signal", key, signals))
    }

    /// Finds a name in any setting that is none of these signals or habits.
    pub(crate) fn check_names(
        &self,
        signals: &[String],
        habits: &[String],
    ) -> Result<(), LiveError> {
        self.check_bounds(signals)?;
        self.sensitive
            .iter()
            .try_for_each(|name| find("sensitive", "signal", name, signals))?;
        self.other_names
            .iter()
            .try_for_each(|(setting, name)| find(setting, "signal", name, signals))?;
        self.habits
            .iter()
            .try_for_each(|id| find("allow", "habit", id, habits))
    }
}

/// The bounds of a thermostat are those of its set-point too.
fn bounds_apply(key: &str, signal: &str) -> bool {
    key == signal
        || signal
            .strip_suffix("/temperature")
            .is_some_and(|entity| entity == key && is_thermostat(signal))
}

fn find(
    setting: &'static str,
    what: &'static str,
    name: &str,
    known: &[String],
) -> Result<(), LiveError> {
    let found = UnknownName::find(what, name, known.iter().map(String::as_str));
    found
        .map(drop)
        .map_err(|unknown| LiveError::UnknownName { setting, unknown })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(settings: &LiveSettings, signal: &str, value: &str) -> Result<(), Objection> {
        Permissions::new(settings).unwrap().check(
            &Device {
                signal: signal.into(),
                alias: None,
            },
            None,
            value,
        )
    }

    #[test]
    fn a_valve_must_be_named_and_bounds_do_not_name_it() {
        let mut settings = LiveSettings::default();
        settings.bounds.insert("garden/valve".into(), [0.0, 50.0]);
        assert!(matches!(
            check(&settings, "garden/valve", "20"),
            Err(Objection::NotHarmless { .. })
        ));
        settings.sensitive.push("garden/valve".into());
        assert_eq!(check(&settings, "garden/valve", "20"), Ok(()));
        assert!(matches!(
            check(&settings, "garden/valve", "80"),
            Err(Objection::OutOfBounds { .. })
        ));
    }

    #[test]
    fn a_thermostat_is_harmless_only_within_bounds() {
        let mut settings = LiveSettings::default();
        assert!(check(&settings, "climate.living/temperature", "21").is_err());
        settings
            .bounds
            .insert("climate.living".into(), [16.0, 23.0]);
        assert_eq!(check(&settings, "climate.living/temperature", "21"), Ok(()));
        assert!(check(&settings, "climate.living/temperature", "28").is_err());
    }

    #[test]
    fn a_device_is_judged_by_the_name_that_is_commanded() {
        let renamed = Device {
            signal: "switch.lamp".into(),
            alias: Some("switch.gate".into()),
        };
        assert!(
            Permissions::new(&LiveSettings::default())
                .unwrap()
                .check(&renamed, None, "on")
                .is_err()
        );
    }
}
