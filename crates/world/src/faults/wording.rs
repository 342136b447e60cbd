//! An alarm in a technician's words. The command, the pages and the notifications all show these.

use gemelo_series::listed;

use super::{Alarm, FaultKind, Tally};

impl Alarm {
    /// What is wrong, in a few words: `room/temperature reads too high`.
    pub fn headline(&self) -> String {
        let side = if self.is_high() { "high" } else { "low" };
        let signal = &self.signal;
        match self.kind {
            FaultKind::Stuck => format!("{signal} is stuck"),
            FaultKind::Jump => format!("{signal} has jumped and reads too {side}"),
            FaultKind::Drift => format!("{signal} has drifted and reads too {side}"),
            FaultKind::Noise => format!("{signal} is noisy"),
            FaultKind::Silent if self.neighbours.is_empty() => format!("{signal} has gone silent"),
            FaultKind::Silent => format!(
                "{signal} and {} more have gone silent",
                self.neighbours.len()
            ),
            FaultKind::Process => format!("{} behaves differently", self.entity),
            FaultKind::Excess => format!("{signal} counts more than it should"),
            FaultKind::Shortfall => format!("{signal} counts less than it should"),
            FaultKind::Stopped => format!("{signal} has stopped"),
            FaultKind::Unprecedented => format!("{signal} has a value that it never had"),
            FaultKind::Rule => self
                .rule
                .clone()
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| signal.clone()),
        }
    }

    /// The evidence, with direction and size, in whole sentences. It names no times.
    pub fn text(&self) -> String {
        let mut sentences = vec![self.evidence()];
        let lead = match self.kind {
            FaultKind::Silent => "Also silent:",
            kind if kind.is_broken_sensor() => "It disagrees with",
            _ => "Also off:",
        };
        if !self.neighbours.is_empty() {
            sentences.push(format!("{lead} {}", listed(&self.neighbours)));
        }
        let is_unnamed =
            |name: &&String| self.kind.is_broken_sensor() || !self.neighbours.contains(name);
        let involved: Vec<&String> = self.involved.iter().filter(is_unnamed).collect();
        if !involved.is_empty() {
            sentences.push(format!("The same event touched {}", listed(involved)));
        }
        match self.returns {
            0 => {}
            1 => sentences.push("The fault has come back once".into()),
            times => sentences.push(format!("The fault has come back {times} times")),
        }
        sentences.join(". ") + "."
    }

    fn evidence(&self) -> String {
        if self.kind == FaultKind::Rule {
            return format!("The rule held{}", self.with());
        }
        let unit = self.unit.as_deref();
        let signal = &self.signal;
        let expected = quantity(self.expected, unit);
        let Some(read) = self.measured.filter(|_| self.kind != FaultKind::Silent) else {
            return format!("{signal} should have read about {expected}");
        };
        let measured = quantity(read, unit);
        match (self.kind, &self.tally) {
            (FaultKind::Unprecedented, _) => format!(
                "{signal} became {}, which it never was in the learned history",
                self.circumstances
                    .first()
                    .map_or(&measured, |(_, value)| value)
            ),
            (FaultKind::Stuck, _) if measured == expected => {
                format!("{signal} has stayed at {measured} for longer than it ever does")
            }
            (FaultKind::Stuck, _) => {
                format!("{signal} has stayed at {measured}, while {expected} was expected")
            }
            (FaultKind::Noise, _) => {
                format!("{signal} scatters, and read {measured} where {expected} was expected")
            }
            (FaultKind::Stopped, Some(tally)) => format!(
                "{signal} read {measured} where {expected} was expected: {} missing{}",
                tally.gap(),
                self.so_far()
            ),
            (_, Some(tally)) => format!(
                "{signal} has counted {} than expected: {} {}{}",
                tally.share(),
                tally.gap(),
                if tally.measured > tally.expected {
                    "extra"
                } else {
                    "missing"
                },
                self.so_far()
            ),
            (_, None) => format!(
                "{signal} read {measured}, {} {} than expected{}",
                self.gap(read),
                self.direction(),
                self.with()
            ),
        }
    }

    fn so_far(&self) -> &'static str {
        if self.end.is_none() {
            " so far"
        } else {
            " in all"
        }
    }

    /// How far a reading lay from the expectation. A difference of degrees Celsius is in kelvin.
    fn gap(&self, measured: f64) -> String {
        let unit = self
            .unit
            .as_deref()
            .map(|unit| if unit == "°C" { "K" } else { unit });
        quantity(rounded((measured - self.expected).abs(), 2), unit)
    }

    fn direction(&self) -> &'static str {
        let is_temperature = matches!(self.unit.as_deref(), Some("°C" | "°F" | "K"));
        match (is_temperature, self.is_high()) {
            (true, true) => "warmer",
            (true, false) => "colder",
            (false, true) => "higher",
            (false, false) => "lower",
        }
    }

    /// The circumstances, as the end of a sentence.
    fn with(&self) -> String {
        let each: Vec<String> = self
            .circumstances
            .iter()
            .map(|(name, value)| format!("{name} at {value}"))
            .collect();
        if each.is_empty() || self.kind.is_broken_sensor() {
            String::new()
        } else {
            format!(", with {}", each.join(" and "))
        }
    }
}

impl Tally {
    fn gap(&self) -> String {
        quantity(
            rounded((self.measured - self.expected).abs(), 3),
            self.unit.as_deref(),
        )
    }

    /// `21% less`, or just `more` where next to nothing was expected.
    fn share(&self) -> String {
        /// Beyond this multiple of the expected total, a percentage tells nothing.
        const LARGEST: f64 = 10.0;
        let share = (self.measured - self.expected) / self.expected.abs();
        let direction = if self.measured > self.expected {
            "more"
        } else {
            "less"
        };
        if share.abs() < LARGEST {
            format!("{:.0}% {direction}", 100.0 * share.abs())
        } else {
            direction.into()
        }
    }
}

/// A value to four significant digits, with its unit.
pub(super) fn quantity(value: f64, unit: Option<&str>) -> String {
    let value = rounded(value, 4);
    match unit {
        Some(unit) => format!("{value} {unit}"),
        None => value.to_string(),
    }
}

/// A value with so many significant digits, or more if that is what its whole part has.
fn rounded(value: f64, digits: i32) -> f64 {
    let decimals = f64::from(digits - 1) - value.abs().log10().floor();
    let shift = 10f64.powi(decimals.clamp(0.0, 12.0) as i32);
    (value * shift).round() / shift + 0.0
}
