//! Opens one file of a known kind that the command line names. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::read::MultiGzDecoder;
use rocectl_intake::text::{Document, is_binary};

use crate::output;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// No result of this process will replace the file.
pub fn open(path: &Path) -> io::Result<File> {
    let file = if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    output::remember_input(&file.metadata()?);
    Ok(file)
}

/// Reads a file in any encoding that people save text in.
pub fn read_text(path: &Path, most_mebibytes: u64) -> Result<String> {
    read_text_from(open(path)?, most_mebibytes)
}

pub fn read_bytes_from(input: impl Read, most_mebibytes: u64) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), most_mebibytes << 20);
    input.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {most_mebibytes} MiB");
    Ok(bytes)
}

pub fn read_text_from(input: impl Read, most_mebibytes: u64) -> Result<String> {
    let bytes = read_bytes_from(input, most_mebibytes)?;
    ensure!(!is_binary(&bytes), "it is not text");
    Ok(Document::new("", &bytes).text)
}

/// The stream unpacked if it is gzipped, and otherwise as it is.
pub fn gunzipped<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    let is_gzip = magic == GZIP_MAGIC;
    let input = io::Cursor::new(magic).chain(input);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) })
}
