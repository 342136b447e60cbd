//! `pump/power = k * {pump/speed}^3`: reading and evaluating it.

use std::ops::Range;

use gemelo_series::{Schema, Signal, words};

use super::Input;
use crate::WorldError;

/// Limits far beyond any formula written by hand, which bound the stack and the time that one can take.
const LONGEST: usize = 4000;
const DEEPEST: usize = 50;
pub(crate) const MOST_LAG: usize = 100;
const MOST_CONSTANTS: usize = 12;

type Function = fn(f64, f64) -> f64;

/// Operators and functions with their number of arguments. Twins store places in this list, so it only grows.
pub(crate) const OPERATIONS: [(&str, usize, Function); 24] = [
    ("+", 2, |a, b| a + b),
    ("-", 2, |a, b| a - b),
    ("*", 2, |a, b| a * b),
    ("/", 2, |a, b| a / b),
    ("^", 2, f64::powf),
    ("neg", 1, |a, _| -a),
    ("abs", 1, |a, _| a.abs()),
    ("sqrt", 1, |a, _| a.sqrt()),
    ("exp", 1, |a, _| a.exp()),
    ("ln", 1, |a, _| a.ln()),
    ("log10", 1, |a, _| a.log10()),
    ("sin", 1, |a, _| a.sin()),
    ("cos", 1, |a, _| a.cos()),
    ("tanh", 1, |a, _| a.tanh()),
    ("min", 2, f64::min),
    ("max", 2, f64::max),
    ("<=", 2, |a, b| truth(a <= b, a + b)),
    (">=", 2, |a, b| truth(a >= b, a + b)),
    ("<", 2, |a, b| truth(a < b, a + b)),
    (">", 2, |a, b| truth(a > b, a + b)),
    ("==", 2, |a, b| truth(a == b, a + b)),
    ("!=", 2, |a, b| truth(a != b, a + b)),
    ("and", 2, |a, b| {
        if a == 0.0 || b == 0.0 {
            0.0
        } else {
            truth(true, a + b)
        }
    }),
    ("or", 2, |a, b| {
        if a.abs() > 0.0 || b.abs() > 0.0 {
            1.0
        } else {
            truth(false, a + b)
        }
    }),
];
/// The places in that list of the functions that are called by name, and of what only a condition has.
const FUNCTIONS: Range<usize> = 6..16;
pub(crate) const FIRST_LOGICAL: usize = 16;

/// The operators that join two operands, from those that bind least to those that bind most.
const LEVELS: [&[&str]; 5] = [
    &["or"],
    &["and"],
    &["<=", ">=", "<", ">", "==", "!="],
    &["+", "-"],
    &["*", "/"],
];
/// The level of comparisons, and that of sums, from which an ordinary formula starts.
const COMPARISONS: usize = 2;
const SUMS: usize = 3;

/// 1 or 0, unless the `operands` are unknown.
fn truth(holds: bool, operands: f64) -> f64 {
    if operands.is_nan() {
        f64::NAN
    } else {
        f64::from(holds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Number(f64),
    Input(usize),
    Constant(usize),
    Operation(usize),
}

/// One signal in terms of others.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub(crate) text: String,
    pub(crate) target: String,
    pub(crate) inputs: Vec<Input>,
    /// The unknown constants with their fitted values.
    pub(crate) constants: Vec<(String, f64)>,
    /// In postfix order.
    pub(crate) steps: Vec<Step>,
}

impl std::str::FromStr for Formula {
    type Err = WorldError;

    fn from_str(text: &str) -> Result<Self, WorldError> {
        let text = text.trim();
        let (target, rest) = text.split_once('=').unwrap_or(("", text));
        let target = target
            .trim()
            .trim_start_matches('{')
            .trim_end_matches('}')
            .trim();
        Self::read(text, target, rest, SUMS).map_err(WorldError::Fusion)
    }
}

impl Formula {
    /// One with no target, which compares values and is 1 where it holds. A state in quotes becomes a constant whose name
    /// starts with the quote.
    pub(crate) fn condition(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let condition = Self::read(text, "", text, 0)?;
        match condition.steps.last() {
            Some(Step::Operation(FIRST_LOGICAL..)) => Ok(condition),
            _ => Err(
                "the condition compares nothing; write it as in `{freezer/temperature} > -15`"
                    .into(),
            ),
        }
    }

    /// Reads the `rest` of a text, in which the operators from the level `loosest` on may stand.
    fn read(text: &str, target: &str, rest: &str, loosest: usize) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("a formula has at most {LONGEST} characters"));
        }
        let formula = Self {
            text: text.into(),
            target: target.into(),
            inputs: Vec::new(),
            constants: Vec::new(),
            steps: Vec::new(),
        };
        let mut parser = Parser {
            formula,
            rest,
            depth: 0,
            loosest,
        };
        let Err(problem) = parser.whole() else {
            return Ok(parser.formula);
        };
        let column = text[..text.len() - parser.rest.trim_start().len()]
            .chars()
            .count();
        Err(format!(
            "{problem}, at character {} of the formula\n  {text}\n  {:column$}^",
            column + 1,
            ""
        ))
    }

    /// A signal whose name is spelled out by its constants, and so was probably meant to be in braces.
    pub(super) fn unbraced<'a>(&self, schema: &'a Schema) -> Option<&'a str> {
        let is_constant = |word: &str| {
            self.constants
                .iter()
                .any(|(name, _)| name.eq_ignore_ascii_case(word))
        };
        let is_spelled = |name: &str| words(name).next().is_some() && words(name).all(is_constant);
        // Beside a signal in braces, a short word is more likely a constant.
        let is_meant = |signal: &&Signal| match self.inputs[..] {
            [] => is_spelled(&signal.name) || is_spelled(signal.feature()),
            _ => {
                signal.name.len() > 2
                    && is_spelled(&signal.name)
                    && !self.inputs.iter().any(|input| input.signal == signal.name)
            }
        };
        schema
            .signals
            .iter()
            .find(is_meant)
            .map(|signal| signal.name.as_str())
    }

    /// Its value, given that of each of its inputs by place.
    pub(crate) fn value(&self, input: impl Fn(usize) -> f64) -> f64 {
        let mut stack: Vec<f64> = Vec::with_capacity(8);
        for step in &self.steps {
            let value = match *step {
                Step::Number(number) => number,
                Step::Input(at) => input(at),
                Step::Constant(at) => self.constants[at].1,
                Step::Operation(at) => {
                    let (_, count, function) = OPERATIONS[at];
                    let first = stack.len() - count;
                    let value = function(stack[first], stack[stack.len() - 1]);
                    stack.truncate(first);
                    value
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    /// Whether it has `min` or `max`, which pass over a value that is unknown.
    pub(crate) fn has_extremes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Operation(at) if ["min", "max"].contains(&OPERATIONS[*at].0)))
    }

    /// Whether its steps leave just one value, given this many inputs.
    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        let depth = self
            .steps
            .iter()
            .try_fold(0usize, |depth, step| match *step {
                Step::Number(_) => Some(depth + 1),
                Step::Input(at) => (at < inputs).then_some(depth + 1),
                Step::Constant(at) => (at < self.constants.len()).then_some(depth + 1),
                Step::Operation(at) => Some(depth.checked_sub(OPERATIONS.get(at)?.1)? + 1),
            });
        depth == Some(1)
    }
}

struct Parser<'a> {
    formula: Formula,
    rest: &'a str,
    depth: usize,
    /// The first of the [`LEVELS`] that it may use.
    loosest: usize,
}

type Parsed = Result<(), String>;

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Parsed {
        if self.formula.target.is_empty() && self.loosest == SUMS {
            return Err(
                "a formula starts with a signal and =, as in `pump/power = k * {pump/speed}^3`"
                    .into(),
            );
        }
        self.chain(self.loosest)?;
        if self.rest.trim().is_empty() {
            Ok(())
        } else {
            let hint = if self.loosest < SUMS {
                "; compare with <, <=, >, >=, == or !=, join comparisons with `and` or `or`, and write numbers as 22.5, with no unit"
            } else {
                ""
            };
            Err(format!(
                "an operator is missing, or a bracket is left over{hint}"
            ))
        }
    }

    fn eats(&mut self, token: &str) -> bool {
        let split = self.rest.trim_start().split_at_checked(token.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(token));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed {
        if self.eats(token) {
            Ok(())
        } else {
            Err(format!("`{token}` is missing"))
        }
    }

    fn ahead(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.rest = self.rest.trim_start();
        &self.rest[..self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len())]
    }

    fn emit(&mut self, name: &str) {
        self.formula.steps.extend(
            OPERATIONS
                .iter()
                .position(|operation| operation.0 == name)
                .map(Step::Operation),
        );
    }

    /// Operands that are joined by the operators of one of the [`LEVELS`].
    fn chain(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else {
            return self.power();
        };
        self.chain(level + 1)?;
        while let Some(operator) = operators.iter().find(|symbol| self.eats(symbol)) {
            if !(matches!(*operator, "==" | "!=") && self.state()?) {
                self.chain(level + 1)?;
            }
            self.emit(operator);
            if level == COMPARISONS {
                break;
            }
        }
        Ok(())
    }

    /// Reads a state in quotes if one follows, and says whether it did.
    fn state(&mut self) -> Result<bool, String> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eats(quote)) else {
            return Ok(false);
        };
        if !matches!(self.formula.steps.last(), Some(Step::Input(_))) {
            return Err("only a {signal} can be compared with a state".into());
        }
        let word = self.ahead(|c| !quote.contains(c));
        self.eats(word);
        self.expect(quote)?;
        self.formula
            .steps
            .push(Step::Constant(self.formula.constants.len()));
        self.formula.constants.push((format!("\"{word}"), f64::NAN));
        Ok(true)
    }

    fn power(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        if self.eats("-") {
            self.power()?;
            self.emit("neg");
        } else {
            self.atom()?;
            if self.eats("^") || self.eats("**") {
                self.power()?;
                self.emit("^");
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        if self.eats("(") {
            return self.chain(self.loosest).and_then(|()| self.expect(")"));
        }
        if self.eats("{") {
            return self.signal();
        }
        let word = self.ahead(|c| c.is_alphanumeric() || c == '_');
        if word.starts_with(|c: char| !c.is_ascii_digit()) {
            return self.named(word);
        }
        let digits = self.ahead(|c| c.is_ascii_digit() || ".eE+-".contains(c));
        let longest = (1..=digits.len().min(40))
            .rev()
            .find_map(|end| Some((end, digits[..end].parse().ok()?)));
        let (end, number) = longest.ok_or("a number, a constant or a {signal} is missing")?;
        self.rest = &self.rest[end..];
        self.formula.steps.push(Step::Number(number));
        Ok(())
    }

    fn signal(&mut self) -> Parsed {
        let name = self.ahead(|c| !"{}".contains(c));
        let mut lag = 0;
        self.eats(name);
        self.expect("}")?;
        if self.eats("[") {
            let back = self.ahead(|c| c == '-' || c.is_ascii_digit());
            let rows = back
                .strip_prefix('-')
                .and_then(|lag| lag.parse().ok())
                .filter(|lag| *lag <= MOST_LAG);
            lag = rows.ok_or(format!(
                "earlier values are written [-1] to [-{MOST_LAG}], in steps"
            ))?;
            self.eats(back);
            self.expect("]")?;
        }
        let at = place(
            &mut self.formula.inputs,
            Input {
                signal: name.trim().into(),
                lag,
            },
        );
        self.formula.steps.push(Step::Input(at));
        Ok(())
    }

    fn named(&mut self, word: &str) -> Parsed {
        let start = self.rest;
        let lower = word.to_lowercase();
        self.eats(word);
        if self.eats("(") {
            let Some((name, count, _)) = OPERATIONS[..FUNCTIONS.end]
                .iter()
                .find(|operation| operation.0 == lower)
            else {
                self.rest = start;
                return Err(format!(
                    "`{word}` is none of {}",
                    OPERATIONS[FUNCTIONS]
                        .iter()
                        .map(|operation| operation.0)
                        .collect::<Vec<_>>()
                        .join(", ")
                ));
            };
            self.chain(self.loosest)?;
            (1..*count)
                .try_for_each(|_| self.expect(",").and_then(|()| self.chain(self.loosest)))?;
            self.emit(name);
            return self.expect(")");
        }
        let step = if lower == "pi" {
            Step::Number(std::f64::consts::PI)
        } else {
            Step::Constant(place(&mut self.formula.constants, (word.into(), 1.0)))
        };
        self.formula.steps.push(step);
        if self.formula.constants.len() > MOST_CONSTANTS {
            Err(format!(
                "it has more than {MOST_CONSTANTS} unknown constants"
            ))
        } else {
            Ok(())
        }
    }
}

/// An item's place in a list, to which it is added if it is new.
pub(super) fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            list.push(item);
            list.len() - 1
        })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn operators_bind_as_in_mathematics() {
        let cases = [
            ("-{x}^2", -9.0),
            ("2^3^2", 512.0),
            ("1-2-3", -4.0),
            ("8/4/2*{x}[-2]", 3.0),
            ("MAX(1e1-1, .5)+2**-1", 9.5),
        ];
        for (text, value) in cases {
            assert_eq!(
                format!("y = {text}")
                    .parse::<Formula>()
                    .unwrap()
                    .value(|_| 3.0),
                value,
                "{text}"
            );
        }
    }

    #[test]
    fn an_error_points_at_its_place() {
        for (text, column) in [
            ("y = 2 * * 3", 9),
            ("y = sine({x})", 5),
            ("y = (1 + 2", 11),
            ("é = {x}[1]", 9),
            ("y = 0,5", 6),
        ] {
            let error = text.parse::<Formula>().unwrap_err().to_string();
            assert!(error.contains(&format!("character {column} ")), "{error}");
        }
        assert!(
            format!("y = {}", "(".repeat(3000))
                .parse::<Formula>()
                .unwrap_err()
                .to_string()
                .contains("nested")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_condition_is_refused_or_is_true_false_or_unknown(text in r#"(\{x\}|[<>()"é 2-]|==|!=|and|OR|'on'|max\(|,){0,10}"#, x in prop::sample::select(vec![0.0, 2.0, f64::NAN])) {
            if let Ok(condition) = Formula::condition(&text) {
                let truth = condition.value(|_| x);
                prop_assert!(condition.is_sound(1) && (truth.is_nan() || truth == 0.0 || truth == 1.0));
            }
        }

        #[test]
        fn any_text_is_refused_with_a_place_or_means_the_same_in_brackets(text in r"([-+*/^(),{}\[\]é .1e]|\{x\}|\[-1\]|min\(|ln\(|k|2){0,10}") {
            match format!("y = {text}").parse::<Formula>() {
                Ok(plain) => prop_assert_eq!(format!("y = ({text})").parse::<Formula>().unwrap().value(|_| 2.0).to_bits(), plain.value(|_| 2.0).to_bits()),
                Err(error) => prop_assert!(error.to_string().ends_with('^')),
            }
        }
    }
}
