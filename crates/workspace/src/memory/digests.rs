//! Describes a memory file by digests, so that the journal holds no text.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};

use patchbay_core::routing::digest;

use crate::walk::FileEntry;

const MAX_READ_BYTES: u64 = 16 << 20;

pub type Digests = BTreeSet<i64>;

/// Changes whenever the file does.
pub type FileVersion = [i128; 4];

pub fn get_file_version(file: &FileEntry) -> FileVersion {
    let stat = &file.stat;
    [stat.st_ino.into(), stat.st_ctime.into(), stat.st_ctime_nsec.into(), stat.st_size.into()]
}

/// Returns a digest for each line of a text file that has at least `min_line_bytes`, or one digest
/// for the whole of any other file.
pub fn compute_digests(file: &FileEntry, min_line_bytes: usize) -> Digests {
    let Ok(bytes) = read_content(file) else {
        return [digest::number(&[&format!("{:?}", get_file_version(file))])].into();
    };
    // Unrelated JSON files have many lines in common.
    let has_lines = file.path.extension() != Some("json".as_ref()) && !bytes.contains(&0);
    let Some(text) = str::from_utf8(&bytes).ok().filter(|_| has_lines) else {
        return [digest::number(&[&String::from_utf8_lossy(&bytes)])].into();
    };
    // A repeated line gets a different digest, so that appending it counts as a change.
    let mut occurrences = HashMap::new();
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= min_line_bytes);
    lines
        .map(|line| {
            let count = occurrences.entry(line).and_modify(|count| *count += 1).or_insert(0);
            digest::number(&[line]).wrapping_add(*count)
        })
        .collect()
}

fn read_content(file: &FileEntry) -> io::Result<Vec<u8>> {
    if file.stat.st_size.cast_unsigned() > MAX_READ_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::new();
    file.open()?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
