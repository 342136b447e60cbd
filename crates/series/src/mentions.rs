//! The things that one name mentions, as opposed to the quantity that it measures.

use std::ops::Range;

use crate::quantity::Quantity;
use crate::vocabulary::Sense;
use crate::wording::{Word, Wording};

/// The things that a name may be about.
#[derive(Default)]
pub(crate) struct Mentions {
    /// In the order of the name.
    pub(crate) things: Vec<Mention>,
    /// A number that says which one of a quantity this is: the `1` of `RH_1`, the `101` of `FIT101`.
    pub(crate) number: Option<Mention>,
    /// Whether a word of the name is a known quantity.
    pub(crate) has_quantity: bool,
    /// Whether the name says in any way what the signal is, so that its other words must say whose it is.
    pub(crate) is_described: bool,
}

/// Words of a name that may identify a thing.
#[derive(Clone)]
pub(crate) struct Mention {
    /// The same for every way of writing it: `AHU-1` and `ahu1`.
    pub(crate) key: String,
    /// Where it stands in the name.
    pub(crate) span: Range<usize>,
    pub(crate) form: Form,
}

/// How surely words identify a thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// With a number or a serial: `PU2`, `VAV-2-01`.
    Numbered,
    /// A known place: `kitchen`.
    Place,
    /// Not in the vocabulary, so it could also be a quantity or a make.
    Unknown,
    /// What many things have one of: `fan`, `door`, `zone`.
    Part,
}

impl Mentions {
    /// Reads a name up to its first bracket, where units and remarks begin.
    pub(crate) fn of(name: &str) -> Self {
        let wording = Wording::of(name.split(['(', '[']).next().unwrap_or(name));
        let words = &wording.words;
        let is_numbered = |at: usize| words.get(at + 1).is_some_and(Word::is_number);
        let has_quantity = words.iter().any(|word| word.quantity().is_some());
        // Where no word is a quantity, a letter by itself is the symbol of one: the `L` of `L_T1`.
        let has_symbol = (0..words.len())
            .any(|at| words[at].is_letter() && !is_numbered(at) && !is_suffix(words, at));
        let mut mentions = Self {
            has_quantity,
            is_described: has_symbol
                || words.iter().any(describes)
                || wording
                    .domain
                    .is_some_and(|domain| !matches!(domain, "automation" | "script" | "scene")),
            ..Self::default()
        };
        // These domains have one member, whose own name says nothing: `weather.home`.
        if let Some(domain @ ("weather" | "sun")) = wording.domain {
            mentions.things.push(Mention {
                key: domain.to_owned(),
                span: 0..domain.len(),
                form: Form::Place,
            });
            return mentions;
        }
        let mut at = 0;
        while at < words.len() {
            let end = mentions.end_of_term(words, at);
            mentions.add_term(&wording, at..end, has_quantity || has_symbol);
            at = end;
        }
        mentions
    }

    /// A term is a word with those that complete it: `living room`, `guest bedroom 2`, `pump B`.
    fn end_of_term(&self, words: &[Word], start: usize) -> usize {
        let mut end = start + 1;
        while let Some(next) = words.get(end) {
            let last = &words[end - 1];
            let is_unknown =
                |word: &Word| word.senses.is_empty() && !word.is_number() && !word.is_letter();
            let is_numbered = words.get(end + 1).is_some_and(Word::is_number);
            // `north fan` is a part of `north`, but `north room`, `north door` and `north fan 2` are things.
            let needs_telling_apart = match form(next) {
                Some(Form::Part) => {
                    is_numbered
                        || next.says(Sense::Space)
                        || next.quantity() == Some(Quantity::Contact)
                }
                form => form.is_some(),
            };
            let is_index = next.is_letter()
                && self.has_quantity
                && !last.is_number()
                && form(last).is_some()
                && !is_numbered;
            let completes = (next.is_number() && !next.is_serial())
                || is_suffix(words, end)
                || is_index
                || (last.says(Sense::Which) && needs_telling_apart)
                || (is_unknown(last) && matches!(next.text.as_str(), "room" | "machine"))
                || (is_unknown(last) && is_unknown(next) && last.span.end == next.span.start);
            if !completes {
                break;
            }
            end += 1;
        }
        end
    }

    /// A name states its quantity once: `T1` is a temperature by itself, but a tank in `L_T1`.
    fn add_term(&mut self, wording: &Wording<'_>, term: Range<usize>, states_quantity: bool) {
        let is_instrument = wording.instrument(term.start).is_some() && !states_quantity;
        let words = &wording.words[term];
        let head = &words[0];
        if head.is_serial() {
            self.things.push(Mention::of(words, Form::Numbered));
            return;
        }
        let form = form(head).filter(|_| !is_instrument);
        let Some(number_at) = words.iter().position(Word::is_number) else {
            let is_symbol = head.is_letter() && !self.has_quantity;
            let is_place = words.iter().any(|word| word.says(Sense::Room));
            let form = form
                .filter(|_| !is_symbol)
                .map(|form| if is_place { Form::Place } else { form });
            self.things
                .extend(form.map(|form| Mention::of(words, form)));
            return;
        };
        let may_be_quantity = (head.is_letter() || form == Some(Form::Part)) && !states_quantity;
        if (form.is_none() || may_be_quantity) && self.number.is_none() {
            self.number = Some(Mention::of(&words[number_at..], Form::Numbered));
        }
        if form.is_some() {
            self.things.push(Mention::of(words, Form::Numbered));
        }
        // Home Assistant tells equal ids apart by a number at the end: `light.kitchen_2`.
        let ends_name = words
            .last()
            .is_some_and(|last| last.span.end == wording.name.len());
        if form == Some(Form::Place) && wording.domain.is_some() && ends_name {
            self.things
                .push(Mention::of(&words[..number_at], Form::Place));
        }
    }
}

impl Mention {
    /// `words` must not be empty.
    fn of(words: &[Word], form: Form) -> Self {
        let mut key = String::new();
        for word in words {
            // Keeps `VAV-1-11` apart from `VAV-11-1`.
            if word.is_number() {
                key.push(' ');
            }
            key.push_str(&word.text);
        }
        Self {
            key,
            span: words[0].span.start..words[words.len() - 1].span.end,
            form,
        }
    }
}

/// How a word identifies a thing, if it can.
fn form(word: &Word) -> Option<Form> {
    let of_sense = |sense: &Sense| match sense {
        Sense::Room | Sense::Outdoors => Some(Form::Place),
        Sense::Machine | Sense::Which => Some(Form::Unknown),
        Sense::Space
        | Sense::Actuator
        | Sense::Valve
        | Sense::Appliance
        | Sense::Shade
        | Sense::Fitting
        | Sense::Solar => Some(Form::Part),
        // The weather's elements are things as well as quantities.
        Sense::Quantity(Quantity::Irradiance | Quantity::Wind | Quantity::Rain) => Some(Form::Part),
        _ => None,
    };
    match word.senses {
        [] if word.is_number() => None,
        [] => Some(Form::Unknown),
        senses => senses.iter().find_map(of_sense),
    }
}

/// Whether a word says what a signal is, and not whose.
fn describes(word: &Word) -> bool {
    let senses = [
        Sense::Setpoint,
        Sense::Command,
        Sense::Running,
        Sense::Mode,
        Sense::Use,
        Sense::Appliance,
        Sense::Shade,
    ];
    word.quantity().is_some() || senses.iter().any(|sense| word.says(*sense))
}

/// Whether a word is a letter written onto a number: `2b`, `80m`.
fn is_suffix(words: &[Word], at: usize) -> bool {
    at > 0
        && words[at].is_letter()
        && words[at - 1].is_number()
        && words[at - 1].span.end == words[at].span.start
}
