//! The twin file: a mark, a format number, a checksum, and the twin's parts by name.
//!
//! | Bytes | Content |
//! |---|---|
//! | 12 | `gemelo twin\n` |
//! | 4 | The format number, little-endian |
//! | 4 | CRC-32 of the rest, little-endian |
//! | rest | A list of names and bytes, each part encoded on its own, all in postcard |

use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Twin, write_file};

const MARK: &[u8; 12] = b"gemelo twin\n";
/// Raise this whenever the encoding of a part changes, and keep reading the earlier ones.
const FORMAT: u32 = 1;

pub(crate) fn write(twin: &Twin, path: &Path) -> Result<(), Error> {
    let body = encode(twin);
    let head = [&MARK[..], &FORMAT.to_le_bytes(), &checksum_of(&body).to_le_bytes()].concat();
    write_file(path, |out| [&head].into_iter().chain(&body).try_for_each(|bytes| out.write_all(bytes)))
}

pub(crate) fn checksum(twin: &Twin) -> u32 {
    checksum_of(&encode(twin))
}

fn checksum_of(pieces: &[Vec<u8>]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    pieces.iter().for_each(|piece| hasher.update(piece));
    hasher.finalize()
}

/// The list of parts in pieces, so that a large part is not copied.
fn encode(twin: &Twin) -> Vec<Vec<u8>> {
    fn bytes(value: &impl Serialize) -> Vec<u8> {
        postcard::to_stdvec(value).expect("every part is made of types that postcard can encode")
    }
    let parts =
        [("provenance", bytes(&twin.provenance)), ("world", bytes(&twin.world)), ("behaviour", bytes(&twin.behaviour))];
    [bytes(&parts.len())]
        .into_iter()
        .chain(parts.into_iter().flat_map(|(name, part)| [bytes(&(name, part.len())), part]))
        .collect()
}

pub(crate) fn read(path: &Path) -> Result<Twin, Error> {
    let failed = |source| Error::Open { path: path.into(), source };
    let damaged = || Error::DamagedTwin(path.into());
    let (mut file, mut bytes) = (std::fs::File::open(path).map_err(failed)?, Vec::new());
    (&mut file).take(MARK.len() as u64).read_to_end(&mut bytes).map_err(failed)?;
    if !MARK.starts_with(&bytes) {
        return Err(Error::NotATwin(path.into()));
    }
    bytes.clear();
    file.read_to_end(&mut bytes).map_err(failed)?;
    let (format, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(damaged)?;
    let found = u32::from_le_bytes(*format);
    if found > FORMAT {
        return Err(Error::NewerTwin { path: path.into(), found, known: FORMAT });
    }
    if found == 0 || crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
        return Err(damaged());
    }
    let parts: Vec<(&str, &[u8])> = postcard::from_bytes(body).map_err(|_| damaged())?;
    Ok(Twin {
        provenance: part(&parts, "provenance").ok_or_else(damaged)?,
        world: part(&parts, "world").ok_or_else(damaged)?,
        behaviour: optional(&parts, "behaviour").ok_or_else(damaged)?,
        reuse: None,
    })
}

fn part<T: DeserializeOwned>(parts: &[(&str, &[u8])], name: &str) -> Option<T> {
    postcard::from_bytes(parts.iter().find(|(known, _)| *known == name)?.1).ok()
}

/// A part that earlier twins lack.
fn optional<T: DeserializeOwned + Default>(parts: &[(&str, &[u8])], name: &str) -> Option<T> {
    if parts.iter().any(|(known, _)| *known == name) { part(parts, name) } else { Some(T::default()) }
}
