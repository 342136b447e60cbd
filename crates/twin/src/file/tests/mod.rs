//! Pins the format. If a pin fails, the part needs a new version and not a new pin: see docs/twin-file.md.

mod layout;

use std::path::Path;

use gemelo_habits::stored::HabitsPart;
use gemelo_series::stored::{Part, Stored};
use gemelo_world::stored::{
    DesignPart, FillPart, ForecastPart, FusionPart, GraphPart, SchemaPart, SimulatorPart, WatchPart,
};

use super::container::{Body, TWIN};
use super::parts::{ProvenancePart, TwinParts};
use crate::{Error, Twin};

type EncodedParts = Vec<(&'static str, Vec<u8>)>;

fn parts_of(fixture: &str) -> EncodedParts {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/release-0.1/{fixture}.twin"));
    TwinParts::store(&Twin::open(path).unwrap()).encode()
}

fn open(parts: EncodedParts) -> Result<Twin, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.twin");
    TWIN.write(&Body::new(parts), &path).unwrap();
    Twin::open(path)
}

#[test]
fn each_part_has_the_bytes_of_its_version() {
    let twins = ["plain", "edited", "fused"].map(parts_of);
    let pin = |at: usize| {
        let (name, bytes) = &twins[0][at];
        let version = bytes[0];
        let checksums = twins
            .each_ref()
            .map(|parts| format!("{:08x}", crc32fast::hash(&parts[at].1)));
        format!("{name} {version}: {}", checksums.join(" "))
    };
    let pins: Vec<String> = (0..twins[0].len()).map(pin).collect();
    let expected = [
        "provenance 1: 7574b5aa 633eb39c 7574b5aa",
        "schema 2: 54bc6cee d6b7434f 54bc6cee",
        "design 2: c4a54d90 7b74edf6 c4a54d90",
        "graph 1: a8078173 8f55bfd3 a8078173",
        "fill 2: 1a149f30 c70b3d15 1a149f30",
        "forecast 2: 73f70d5a 6fcb8854 73f70d5a",
        "simulator 2: ce99bff4 61c88484 ce99bff4",
        "watch 2: e8df53f1 3ddcae6c e8df53f1",
        "habits 1: 8ba69bd6 891fa2d5 8ba69bd6",
        "fusion 1: 58c223be 58c223be 2ebd05bc",
    ];
    assert_eq!(pins, expected);
}

/// The bytes above miss the variants that no fixture has, and two fields of one type that change places.
#[test]
fn each_part_has_the_fields_and_variants_of_its_version() {
    fn pin<P: Part>() -> String {
        format!(
            "{} {}: {:08x}",
            P::NAME,
            P::VERSION,
            crc32fast::hash(layout::of::<P>().as_bytes())
        )
    }
    let pins = vec![
        pin::<ProvenancePart>(),
        pin::<SchemaPart>(),
        pin::<DesignPart>(),
        pin::<GraphPart>(),
        pin::<FillPart>(),
        pin::<ForecastPart>(),
        pin::<SimulatorPart>(),
        pin::<WatchPart>(),
        pin::<HabitsPart>(),
        pin::<FusionPart>(),
    ];
    let expected = [
        "provenance 1: 0574c01e",
        "schema 2: 4810fbe5",
        "design 2: 1eb27e85",
        "graph 1: 12829c82",
        "fill 2: 437f148f",
        "forecast 2: da2a57cb",
        "simulator 2: a44930f3",
        "watch 2: 5ff4206a",
        "habits 1: ab21e1e1",
        "fusion 1: db15944a",
    ];
    assert_eq!(pins, expected);
}

#[test]
fn a_part_of_a_newer_version_asks_for_an_upgrade_whatever_it_holds() {
    let whole = parts_of("fused");
    for at in 0..whole.len() {
        let mut parts = whole.clone();
        let (name, bytes) = &mut parts[at];
        let name = *name;
        *bytes = vec![bytes[0] + 1, 0xff];
        let message = open(parts).unwrap_err().to_string();
        assert!(
            message.contains(name) && message.ends_with("upgrade gemelo"),
            "{message}"
        );
    }
}

#[test]
fn a_part_that_is_missing_short_long_or_of_no_version_is_damage() {
    let whole = parts_of("fused");
    let damages: [fn(&mut EncodedParts, usize); 4] = [
        |parts, at| _ = parts.remove(at),
        |parts, at| _ = parts[at].1.pop(),
        |parts, at| parts[at].1.push(0),
        |parts, at| parts[at].1[0] = 0,
    ];
    for at in 0..whole.len() {
        for damage in damages {
            let mut parts = whole.clone();
            damage(&mut parts, at);
            assert!(
                matches!(open(parts), Err(Error::DamagedTwin(_))),
                "{}",
                whole[at].0
            );
        }
    }
}

#[test]
fn a_part_with_no_model_for_a_channel_is_damage() {
    for name in [FillPart::NAME, ForecastPart::NAME, WatchPart::NAME] {
        let mut parts = parts_of("plain");
        let (_, bytes) = parts.iter_mut().find(|(known, _)| *known == name).unwrap();
        // The version, and an empty list.
        *bytes = vec![bytes[0], 0];
        assert!(matches!(open(parts), Err(Error::DamagedTwin(_))), "{name}");
    }
}

#[test]
fn parts_that_decode_but_do_not_fit_together_are_damage() {
    let mut parts = parts_of("plain");
    let (_, graph) = parts
        .iter_mut()
        .find(|(name, _)| *name == GraphPart::NAME)
        .unwrap();
    // The signal outside/temperature is left without its entity.
    let at = graph
        .windows(7)
        .position(|bytes| bytes == b"outside")
        .unwrap();
    graph[at] = b'x';
    assert!(matches!(open(parts), Err(Error::DamagedTwin(_))));
}
