//! Reads a whole text file, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is over the limit of {0} MiB")]
    TooLarge(u64),
    #[error("it is not UTF-8; save it as UTF-8")]
    NotUtf8,
}

pub(crate) fn read(path: &Path, max_mebibytes: u64) -> Result<String, Unreadable> {
    let bytes = read_bytes(path, max_mebibytes)?;
    // UTF-16 without a mark is valid UTF-8, with a zero in every other byte.
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(Unreadable::NotUtf8)
}

pub(crate) fn read_bytes(path: &Path, max_mebibytes: u64) -> Result<Vec<u8>, Unreadable> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mebibytes << 20);
    if File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(Unreadable::TooLarge(max_mebibytes));
    }
    Ok(bytes)
}
