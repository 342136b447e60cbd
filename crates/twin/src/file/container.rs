//! The files that gemelo keeps its own things in: a mark, a format number, a checksum, and parts by name.
//!
//! | Bytes | Content |
//! |---|---|
//! | 12 | `gemelo twin\n`, or `gemelo seen\n` for a perception memory |
//! | 4 | The format number, little-endian |
//! | 4 | CRC-32 of the rest, little-endian |
//! | rest | A list of names and bytes, each part encoded on its own, all in postcard |

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, write_file};

/// One kind of file.
pub(crate) struct Container {
    mark: &'static [u8; 12],
    /// Raise this for any change that the version of a part does not cover, and keep reading the earlier formats.
    format: u32,
}

pub(crate) const TWIN: Container = Container {
    mark: b"gemelo twin\n",
    format: 2,
};
pub(crate) const MEMORY: Container = Container {
    mark: b"gemelo seen\n",
    format: 1,
};

/// Why a file could not be opened as a container, apart from errors of the system.
pub(crate) enum Fault {
    Foreign,
    Damaged,
    Newer {
        found: u32,
        known: u32,
    },
    NewerPart {
        part: &'static str,
        found: u32,
        known: u32,
    },
}

/// A file's list of parts in pieces, so that a large part is not copied.
pub(crate) struct Body(Vec<Vec<u8>>);

/// The parts of a file that was read.
pub(crate) struct Parts<'a> {
    pub(crate) format: u32,
    named: Vec<(&'a str, &'a [u8])>,
}

pub(crate) fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("every part is made of types that postcard can encode")
}

impl Body {
    pub(crate) fn new(parts: Vec<(&str, Vec<u8>)>) -> Self {
        let mut pieces = vec![encoded(&parts.len())];
        for (name, part) in parts {
            pieces.push(encoded(&(name, part.len())));
            pieces.push(part);
        }
        Self(pieces)
    }

    pub(crate) fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.0.iter().for_each(|piece| hasher.update(piece));
        hasher.finalize()
    }
}

impl Parts<'_> {
    pub(crate) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.named
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, bytes)| *bytes)
    }

    /// A part that states no version.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        postcard::from_bytes(self.bytes(name)?).ok()
    }

    /// A part that earlier files lack.
    pub(crate) fn get_or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Option<T> {
        if self.bytes(name).is_some() {
            self.get(name)
        } else {
            Some(T::default())
        }
    }
}

impl Container {
    pub(crate) fn write(&self, body: &Body, path: &Path) -> Result<(), Error> {
        let head = [
            &self.mark[..],
            &self.format.to_le_bytes(),
            &body.checksum().to_le_bytes(),
        ]
        .concat();
        write_file(path, |out| {
            [&head]
                .into_iter()
                .chain(&body.0)
                .try_for_each(|bytes| out.write_all(bytes))
        })
    }

    /// Opens a file and reads past its mark, unless it has another.
    pub(crate) fn open(&self, path: &Path) -> std::io::Result<Option<File>> {
        let mut file = File::open(path)?;
        let mut mark = Vec::new();
        (&mut file)
            .take(self.mark.len() as u64)
            .read_to_end(&mut mark)?;
        Ok(self.mark.starts_with(&mark).then_some(file))
    }

    pub(crate) fn checksum_at(&self, path: &Path) -> std::io::Result<u32> {
        let mut head = [[0; 4]; 2];
        self.open(path)?
            .ok_or(std::io::ErrorKind::InvalidData)?
            .read_exact(head.as_flattened_mut())?;
        Ok(u32::from_le_bytes(head[1]))
    }

    pub(crate) fn read<T>(
        &self,
        path: &Path,
        decode: impl FnOnce(&Parts<'_>) -> Result<T, Fault>,
    ) -> Result<Result<T, Fault>, Error> {
        let failed = |source| Error::Open {
            path: path.into(),
            source,
        };
        let Some(mut file) = self.open(path).map_err(failed)? else {
            return Ok(Err(Fault::Foreign));
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        Ok(self.parts(&bytes).and_then(|parts| decode(&parts)))
    }

    /// The parts in what follows a file's mark.
    fn parts<'a>(&self, bytes: &'a [u8]) -> Result<Parts<'a>, Fault> {
        let (format, rest) = bytes.split_first_chunk().ok_or(Fault::Damaged)?;
        let (checksum, body) = rest.split_first_chunk().ok_or(Fault::Damaged)?;
        let format = u32::from_le_bytes(*format);
        if format > self.format {
            return Err(Fault::Newer {
                found: format,
                known: self.format,
            });
        }
        if format == 0 || crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(Fault::Damaged);
        }
        Ok(Parts {
            format,
            named: postcard::from_bytes(body).map_err(|_| Fault::Damaged)?,
        })
    }
}
