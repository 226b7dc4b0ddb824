//! Compressed files and archives. They are read as streams and never unpacked, so their paths are only labels.

use std::cell::Cell;
use std::io::{self, Read, Seek};

use super::{Loader, is_clutter};

/// A compressed archive counts as two.
const DEEPEST_NESTING: usize = 8;
const MOST_ENTRIES: usize = 1_000_000;
const LARGEST_HEADER: u64 = 16 << 20;
/// Data may expand this many times, beyond a first allowance. Logs reach about 50; one byte repeated, 1,000.
const LARGEST_RATIO: u64 = 400;
const FREE_EXPANSION: u64 = 64 << 20;

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Gzip,
    Zstd,
    Tar,
    Zip,
    /// With the command that unpacks it.
    Unsupported(&'static str),
}

impl Kind {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Unsupported("xz -dc")),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', ..] => Some(Self::Unsupported("bzip2 -dc")),
            _ => (start.get(257..262) == Some(b"ustar") && start[..257].contains(&0)).then_some(Self::Tar),
        }
    }
}

impl Loader {
    pub(super) fn read_archive(
        &mut self,
        kind: Kind,
        name: &str,
        input: &mut dyn Read,
        depth: usize,
    ) -> io::Result<()> {
        if depth >= DEEPEST_NESTING {
            return Err(io::Error::other(format!("archives are nested more than {DEEPEST_NESTING} deep")));
        }
        let expansion = self.expansion.clone();
        if depth == 0 {
            expansion.reset();
        }
        let mut input = Counted {
            input,
            count: |bytes| {
                if depth == 0 {
                    expansion.add_packed(bytes)
                };
                Ok(())
            },
        };
        let unpacked = |bytes| expansion.add_unpacked(bytes);
        match kind {
            Kind::Gzip => self.read_stream(
                name,
                &mut Counted { input: flate2::read::MultiGzDecoder::new(input), count: unpacked },
                depth + 1,
            ),
            Kind::Zstd => {
                let input = ruzstd::decoding::StreamingDecoder::new(input).map_err(io::Error::other)?;
                self.read_stream(name, &mut Counted { input, count: unpacked }, depth + 1)
            }
            Kind::Tar => self.read_tar(name, &mut input, depth + 1),
            Kind::Zip => {
                // A zip's index is at its end.
                let mut file = tempfile::tempfile()?;
                io::copy(&mut input, &mut file)?;
                file.rewind()?;
                self.read_zip(name, file, depth + 1)
            }
            Kind::Unsupported(command) => Err(io::Error::other(format!(
                "this compression is not read; pipe it through `{command}` to `-`"
            ))),
        }
    }

    fn read_tar(&mut self, name: &str, input: &mut dyn Read, depth: usize) -> io::Result<()> {
        // The tar library holds an entry's long name and attributes in memory, however large they are.
        let allowance = Cell::new(LARGEST_HEADER);
        let within_allowance = |bytes| {
            let left = allowance.get().checked_sub(bytes);
            left.map(|left| allowance.set(left))
                .ok_or_else(|| io::Error::other("an entry's header is larger than 16 MiB"))
        };
        let mut archive = tar::Archive::new(Counted { input, count: within_allowance });
        // Reading to the very end finds archives joined with `cat`, and reaches gzip's checksum.
        archive.set_ignore_zeros(true);
        for (index, entry) in archive.entries()?.enumerate() {
            check_entry_count(index + 1)?;
            let mut entry = entry?;
            allowance.set(entry.size().saturating_add(LARGEST_HEADER));
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.read_entry(name, &path, &mut entry, depth)?;
            }
        }
        Ok(())
    }

    fn read_zip(&mut self, name: &str, file: std::fs::File, depth: usize) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(io::BufReader::new(file))?;
        let is_office_file = |member| archive.index_for_name(member).is_some();
        if is_office_file("xl/workbook.xml") {
            return Err(io::Error::other("it is an Excel workbook; save the sheet as CSV"));
        } else if is_office_file("word/document.xml") {
            return Err(io::Error::other("it is a Word document; save it as plain text"));
        }
        let expansion = self.expansion.clone();
        check_entry_count(archive.len())?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            if entry.is_file() {
                let path = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
                self.read_entry(
                    name,
                    &path,
                    &mut Counted { input: entry, count: |bytes| expansion.add_unpacked(bytes) },
                    depth,
                )?;
            }
        }
        Ok(())
    }

    fn read_entry(
        &mut self,
        archive: &str,
        path: &str,
        entry: &mut dyn Read,
        depth: usize,
    ) -> io::Result<()> {
        if path.split('/').any(is_clutter) {
            return Ok(());
        }
        let name = format!("{archive}/{}", path.trim_start_matches("./"));
        match self.read_stream(&name, entry, depth) {
            Err(error) if self.expansion.is_exceeded() => return Err(error),
            // A damaged member loses no other; if the archive itself is cut short, the next entry says so.
            Err(error) => self.skip(&name, &error.to_string()),
            Ok(()) => {}
        }
        Ok(())
    }
}

fn check_entry_count(entries: usize) -> io::Result<()> {
    if entries > MOST_ENTRIES {
        return Err(io::Error::other(format!("it has more than {MOST_ENTRIES} entries")));
    }
    Ok(())
}

/// Bytes read from the outermost archive, and bytes unpacked from it at every depth.
#[derive(Default)]
pub(super) struct Expansion(Cell<(u64, u64)>);

impl Expansion {
    fn reset(&self) {
        self.0.take();
    }

    fn add_packed(&self, bytes: u64) {
        self.0.update(|(packed, unpacked)| (packed + bytes, unpacked));
    }

    fn add_unpacked(&self, bytes: u64) -> io::Result<()> {
        self.0.update(|(packed, unpacked)| (packed, unpacked + bytes));
        if self.is_exceeded() {
            return Err(io::Error::other(format!(
                "it expands more than {LARGEST_RATIO} times; unpack it yourself if that is expected"
            )));
        }
        Ok(())
    }

    fn is_exceeded(&self) -> bool {
        let (packed, unpacked) = self.0.get();
        unpacked > FREE_EXPANSION + packed * LARGEST_RATIO
    }
}

struct Counted<R, F> {
    input: R,
    count: F,
}

impl<R: Read, F: Fn(u64) -> io::Result<()>> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.read(buffer)?;
        (self.count)(bytes as u64).map(|()| bytes)
    }
}
