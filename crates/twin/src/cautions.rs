//! Which answers of a twin not to trust, from its held-out errors.

use gemelo_world::{Accuracy, Score};
use serde::Serialize;

/// An answer is worth trusting if it removes a quarter of the error of the signal's usual value.
const MOST_OF_THE_USUAL_ERROR: f64 = 0.75;
/// A plain method is ahead if it has a tenth less error. Less than that is within the luck of one stretch.
const CLEARLY_LESS: f64 = 0.9;

/// One reason for care, and the signals that it holds for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Caution<'a> {
    /// One of `stand_in`, `forecast`, `whatif`, `behind_regression`, `behind_repetition` and `untested`.
    pub kind: &'static str,
    /// The reason, in words that the signals' names can follow.
    pub text: &'static str,
    /// The signals.
    pub signals: Vec<&'a String>,
}

type Applies = fn(&Accuracy) -> bool;

const REASONS: [(&str, &str, Applies); 6] = [
    (
        "stand_in",
        "Do not trust a stand-in for these, which says little more than their usual value",
        |accuracy| is_near_the_usual_value(accuracy.outage, accuracy),
    ),
    (
        "forecast",
        "Do not trust a forecast of these, which says little more than their usual value",
        |accuracy| is_near_the_usual_value(accuracy.forecast, accuracy),
    ),
    (
        "whatif",
        "Do not trust a what-if about these, whose free runs were worse than their routine",
        |accuracy| is_behind(accuracy.free_run, accuracy.free_run.map(|run| run.naive)),
    ),
    (
        "behind_regression",
        "A plain regression stood in better for",
        |accuracy| {
            is_behind(accuracy.outage, accuracy.outage_by_regression)
                && !is_near_the_usual_value(accuracy.outage, accuracy)
        },
    ),
    (
        "behind_repetition",
        "Repeating the past was a better forecast of",
        |accuracy| {
            is_behind(accuracy.forecast, accuracy.forecast_baseline())
                && !is_near_the_usual_value(accuracy.forecast, accuracy)
        },
    ),
    (
        "untested",
        "Untested as a stand-in or as a forecast, for lack of late readings",
        |accuracy| accuracy.outage.is_none() || accuracy.forecast.is_none(),
    ),
];

/// The reasons that hold for any signal.
pub(crate) fn cautions(accuracies: &[Accuracy]) -> Vec<Caution<'_>> {
    let caution = |(kind, text, applies): (&'static str, &'static str, Applies)| {
        let concerned = accuracies.iter().filter(|accuracy| applies(accuracy));
        let signals: Vec<&String> = concerned.map(|accuracy| &accuracy.signal).collect();
        (!signals.is_empty()).then_some(Caution {
            kind,
            text,
            signals,
        })
    };
    REASONS.into_iter().filter_map(caution).collect()
}

/// The naive guess for a dead sensor is its usual value.
fn is_near_the_usual_value(score: Option<Score>, accuracy: &Accuracy) -> bool {
    score
        .zip(accuracy.outage)
        .is_some_and(|(score, outage)| score.error > MOST_OF_THE_USUAL_ERROR * outage.naive)
}

fn is_behind(score: Option<Score>, rival_error: Option<f64>) -> bool {
    score
        .zip(rival_error)
        .is_some_and(|(score, rival_error)| rival_error < CLEARLY_LESS * score.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accuracy(signal: &str, [outage, forecast]: [f64; 2], by_regression: f64) -> Accuracy {
        Accuracy {
            signal: signal.into(),
            points: None,
            gaps: None,
            outage: Some(Score {
                error: outage,
                naive: 1.0,
            }),
            forecast: Some(Score {
                error: forecast,
                naive: forecast,
            }),
            free_run: None,
            outage_by_regression: Some(by_regression),
            forecast_by_repetition: None,
        }
    }

    #[test]
    fn each_signal_gets_only_the_cautions_that_its_errors_call_for() {
        let accuracies = [
            accuracy("good", [0.2, 0.3], 0.4),
            accuracy("alone", [0.95, 0.0], 0.8),
            accuracy("random", [0.2, 0.9], 0.2),
            accuracy("straight", [0.2, 0.3], 0.1),
        ];
        let found: Vec<String> = cautions(&accuracies)
            .iter()
            .map(|caution| format!("{} {:?}", caution.kind, caution.signals))
            .collect();
        let expected = [
            r#"stand_in ["alone"]"#,
            r#"forecast ["random"]"#,
            r#"behind_regression ["straight"]"#,
        ];
        assert_eq!(found, expected);
    }
}
