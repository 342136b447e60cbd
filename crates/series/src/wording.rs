//! A signal's name, cut into words that are looked up in the vocabulary.

use std::ops::Range;

use crate::names::{prefix, words};
use crate::quantity::Quantity;
use crate::vocabulary::{DOMAINS, Sense, senses};

/// The vocabulary's longest phrases have this many words: `day of week`.
const LONGEST_PHRASE: usize = 3;
/// No compound is longer than this many bytes, and trying every cut of a longer word would be slow.
const LONGEST_COMPOUND: usize = 48;
/// A word this short that begins with a filler is a compound only by chance: `offset`, `format`.
const LONGEST_CHANCE_COMPOUND: usize = 6;
/// A quantity of this many letters does not end a word by chance, as `rain` does `drain`.
const SHORTEST_TELLING_END: usize = 7;
/// Devices are named after at least the last three bytes of their address.
const SHORTEST_SERIAL: usize = 6;

/// What a name says, word by word.
pub(crate) struct Wording<'a> {
    /// The name as it is written.
    pub(crate) name: &'a str,
    /// The domain, if the name is a Home Assistant id.
    pub(crate) domain: Option<&'a str>,
    /// The words after the domain.
    pub(crate) words: Vec<Word>,
}

/// A word, a known phrase or a number.
pub(crate) struct Word {
    /// In the vocabulary's spelling.
    pub(crate) text: String,
    /// Where it stands in the name.
    pub(crate) span: Range<usize>,
    /// Empty if it is not in the vocabulary.
    pub(crate) senses: &'static [Sense],
}

impl<'a> Wording<'a> {
    /// Cuts at punctuation, at capitals, between letters and digits, and within compounds.
    pub(crate) fn of(name: &'a str) -> Self {
        let domain = name
            .split_once('.')
            .map(|(domain, _)| domain)
            .filter(|domain| DOMAINS.split_whitespace().any(|known| known == *domain));
        let start = domain.map_or(0, str::len);
        let pieces = pieces(name, start);
        let mut words = Vec::new();
        let mut rest = pieces.as_slice();
        while !rest.is_empty() {
            let (word, length) = first_word(name, rest);
            push_parts(name, word, &mut words);
            rest = &rest[length..];
        }
        let mut wording = Self {
            name,
            domain,
            words,
        };
        wording.recognise_process_value();
        wording
    }

    /// Whether any word has this sense.
    pub(crate) fn says(&self, sense: Sense) -> bool {
        self.words.iter().any(|word| word.says(sense))
    }

    /// Whether any word has one of these senses.
    pub(crate) fn says_any(&self, senses: &[Sense]) -> bool {
        senses.iter().any(|sense| self.says(*sense))
    }

    /// Whether it has this very word, in the vocabulary's spelling.
    pub(crate) fn has_word(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.text == text)
    }

    /// The words after the slash of `entity/feature`, or all if there is none.
    pub(crate) fn feature(&self) -> &[Word] {
        let start = prefix(self.name).map_or(0, str::len);
        &self.words[self.words.partition_point(|word| word.span.start < start)..]
    }

    /// What a word measures if it is the letters of an instrument's tag (ISA-5.1), as in `FIT101`.
    pub(crate) fn instrument(&self, at: usize) -> Option<Quantity> {
        /// Differential, indicator, transmitter, controller, element, switch, valve, recorder, totaliser.
        const FUNCTIONS: &str = "DITCESVRQ";
        /// A variable, a modifier and two functions: `PDIT`.
        const LONGEST: usize = 4;
        let letters = &self.name[self.words.get(at)?.span.clone()];
        // A differential pressure is tagged `PD` by the standard, and often `DP`.
        let letters = if letters.starts_with("DP") {
            &letters[1..]
        } else {
            letters
        };
        let (variable, functions) = letters.split_at_checked(1)?;
        let is_tag = (2..=LONGEST).contains(&letters.len())
            && functions.chars().all(|letter| FUNCTIONS.contains(letter))
            && self.words.get(at + 1)?.is_number();
        match variable {
            _ if !is_tag => None,
            "F" => Some(Quantity::Flow),
            "L" => Some(Quantity::Level),
            "P" => Some(Quantity::Pressure),
            "T" => Some(Quantity::Temperature),
            "A" | "M" | "X" => Some(Quantity::Other),
            _ => None,
        }
    }

    /// `PV` at the end of a tag, as in `TI101.PV`, is the process value and has nothing to do with the sun.
    fn recognise_process_value(&mut self) {
        let has_instrument = (0..self.words.len()).any(|at| self.instrument(at).is_some());
        if let [.., before, last] = self.words.as_mut_slice()
            && last.text == "pv"
            && (has_instrument || self.name[before.span.end..].starts_with('.'))
        {
            last.senses = &[Sense::Filler];
        }
    }
}

impl Word {
    fn at(name: &str, span: Range<usize>) -> Self {
        let text = plain(&name[span.clone()]);
        Self {
            senses: senses(&text),
            text,
            span,
        }
    }

    /// Whether it has this sense.
    pub(crate) fn says(&self, sense: Sense) -> bool {
        self.senses.contains(&sense)
    }

    /// The quantity that it names.
    pub(crate) fn quantity(&self) -> Option<Quantity> {
        self.senses.iter().find_map(|sense| match sense {
            Sense::Quantity(quantity) => Some(*quantity),
            _ => None,
        })
    }

    /// Whether it has only digits.
    pub(crate) fn is_number(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Whether it is a single Latin letter.
    pub(crate) fn is_letter(&self) -> bool {
        self.text.len() == 1 && !self.is_number()
    }

    /// Whether it is a device's address in hexadecimal.
    pub(crate) fn is_serial(&self) -> bool {
        is_serial(&self.text)
    }
}

/// The runs of letters or of digits from `start` on, cut where a capital begins a word.
fn pieces(name: &str, start: usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut end = start;
    for written in words(&name[start..]) {
        let offset = end + name[end..].find(written).unwrap_or_default();
        end = offset + written.len();
        let mut from = offset;
        if !is_serial(written) {
            for cut in cuts(written) {
                pieces.push(from..offset + cut);
                from = offset + cut;
            }
        }
        pieces.push(from..end);
    }
    pieces
}

/// Where new words begin within `AHUSupplyTemp2`.
fn cuts(written: &str) -> Vec<usize> {
    let letters: Vec<(usize, char)> = written.char_indices().collect();
    let begins_word = |at: &usize| {
        let before = letters[at - 1].1;
        let here = letters[*at].1;
        let lower_follows = letters
            .get(at + 1)
            .is_some_and(|(_, next)| next.is_lowercase());
        before.is_ascii_digit() != here.is_ascii_digit()
            || (here.is_uppercase() && (before.is_lowercase() || lower_follows))
    };
    (1..letters.len())
        .filter(begins_word)
        .map(|at| letters[at].0)
        .collect()
}

/// The longest known phrase that the pieces begin with, or else the first piece; and how many pieces it takes.
fn first_word(name: &str, pieces: &[Range<usize>]) -> (Word, usize) {
    for length in (2..=LONGEST_PHRASE.min(pieces.len())).rev() {
        let span = pieces[0].start..pieces[length - 1].end;
        let phrase = Word::at(name, span.clone());
        // Short pieces spell a word by chance, as in `S_P` or `CO_2`, unless they are written together: `CO2`, `kWh`.
        let is_deliberate = !name[span].contains(['_', ' ', '-', '/'])
            || pieces[..length].iter().all(|piece| piece.len() > 1)
            || phrase.text == "pm25";
        if is_deliberate && !phrase.senses.is_empty() {
            return (phrase, length);
        }
    }
    (Word::at(name, pieces[0].clone()), 1)
}

/// Adds a word, or the parts of a compound such as `Aussentemperatur` or `windspeed`.
fn push_parts(name: &str, word: Word, words: &mut Vec<Word>) {
    if word.senses.is_empty() && word.span.len() <= LONGEST_COMPOUND {
        let cuts = name[word.span.clone()].char_indices().skip(1);
        for (cut, _) in cuts {
            let end = Word::at(name, word.span.start + cut..word.span.end);
            let is_quantity = end.quantity().is_some();
            if !is_quantity && !end.says(Sense::Setpoint) {
                continue;
            }
            let start = Word::at(name, word.span.start..end.span.start);
            let is_chance = start.says(Sense::Filler) && word.text.len() <= LONGEST_CHANCE_COMPOUND;
            if (!start.senses.is_empty() && !is_chance)
                || (is_quantity && end.text.len() >= SHORTEST_TELLING_END)
            {
                // A single letter only repeats the quantity: `Tdewpoint`.
                if !start.is_letter() {
                    push_parts(name, start, words);
                }
                words.push(end);
                return;
            }
        }
    }
    words.push(word);
}

fn is_serial(written: &str) -> bool {
    let digits = written.strip_prefix("0x").unwrap_or(written);
    digits.len() >= SHORTEST_SERIAL
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        && digits.bytes().any(|byte| byte.is_ascii_digit())
}

/// In lower case, without accents or punctuation.
fn plain(written: &str) -> String {
    let mut plain = String::with_capacity(written.len());
    for letter in written.chars().flat_map(char::to_lowercase) {
        match letter {
            'á' | 'à' | 'â' | 'ä' => plain.push('a'),
            'é' | 'è' | 'ê' | 'ë' => plain.push('e'),
            'í' | 'î' | 'ï' => plain.push('i'),
            'ó' | 'ô' | 'ö' => plain.push('o'),
            'ú' | 'ù' | 'û' | 'ü' => plain.push('u'),
            'ç' => plain.push('c'),
            'ñ' => plain.push('n'),
            'ß' => plain.push_str("ss"),
            '₂' => plain.push('2'),
            _ if letter.is_alphanumeric() => plain.push(letter),
            _ => {}
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_cut_into_words_however_they_are_written() {
        for (name, expected) in [
            ("AHU1.SupplyAirTemp", "ahu 1 supply air temp"),
            ("RoomCO2 Set Point", "room co2 setpoint"),
            ("S_PU4", "s pu 4"),
            ("PM2.5", "pm25"),
            ("heat_kWh", "heat kwh"),
            ("Außentemperatur", "aussen temperatur"),
            ("Raumsolltemperatur", "raum soll temperatur"),
            ("drain", "drain"),
            ("offset", "offset"),
            ("Tdewpoint", "dewpoint"),
            ("sensor.0x00124b0022ab_contact", "0x00124b0022ab contact"),
            ("boiler.temp", "boiler temp"),
        ] {
            let words: Vec<String> = Wording::of(name)
                .words
                .into_iter()
                .map(|word| word.text)
                .collect();
            assert_eq!(words.join(" "), expected);
        }
    }
}
