//! Packs a snapshot as a plain tar.gz. It is read back like any other archive.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use rocectl_model::raw::Snapshot;

pub fn write(snapshot: &Snapshot, output: &mut dyn Write) -> io::Result<()> {
    let text = rocectl_formats::live::write(snapshot);
    let taken = snapshot.readings.first().map_or(0, |reading| reading.time / 1_000_000_000);
    let mut header = tar::Header::new_ustar();
    header.set_size(text.len() as u64);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(taken.try_into().unwrap_or(0));
    let mut archive = tar::Builder::new(GzEncoder::new(output, Compression::default()));
    archive.append_data(&mut header, member_name(&snapshot.host), text.as_bytes())?;
    archive.into_inner()?.finish()?.flush()
}

/// Named for the host, so that many can be unpacked in one folder.
fn member_name(host: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let host: String = host.chars().take(64).map(|c| if is_plain(c) { c } else { '_' }).collect();
    format!("rocectl-snapshot-{host}.txt")
}
