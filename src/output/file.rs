//! Files that are never left half written.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::NamedTempFile;

pub fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_file(path, |file| Ok(file.write_all(text.as_bytes())?))
}

/// Replaces `path` only once the whole new content is on disk. `-` is standard output.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if is_stdout(path) {
        return match buffered(io::stdout().lock(), write).map_err(anyhow::Error::downcast) {
            Ok(()) => Ok(()),
            Err(Ok(error)) => super::is_still_read(Err(error)).map(drop),
            Err(Err(error)) => Err(error),
        };
    }
    super::refuse_input(path)?;
    let written = match path.metadata().ok() {
        // A device or a pipe cannot be replaced, only written to.
        Some(existing) if !existing.is_file() => {
            File::options().write(true).open(path).map_err(Into::into).and_then(|file| buffered(file, write))
        }
        existing => replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), existing, write),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// For before long work whose result would be lost: fails if `write_file` could not make its draft.
pub fn try_writing(path: &Path) -> Result<()> {
    let existing = path.metadata().ok();
    if is_stdout(path) || existing.as_ref().is_some_and(|it| !it.is_file() && !it.is_dir()) {
        return Ok(());
    }
    ensure!(!path.is_dir(), "cannot write {}: it is a directory", path.display());
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    draft(&target, existing.as_ref()).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

fn buffered(sink: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut sink = BufWriter::new(sink);
    write(&mut sink)?;
    Ok(sink.flush()?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn draft(path: &Path, existing: Option<&Metadata>) -> Result<NamedTempFile> {
    let permissions = existing.map_or(Permissions::from_mode(0o666), Metadata::permissions);
    let draft =
        tempfile::Builder::new().prefix(".rocectl-").permissions(permissions).tempfile_in(folder_of(path));
    // The error would name the draft, which means nothing to the user.
    draft.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => anyhow!("its directory does not exist"),
        kind => io::Error::from(kind).into(),
    })
}

fn replace(
    path: &Path,
    existing: Option<Metadata>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let draft = draft(path, existing.as_ref())?;
    if let Some(existing) = existing {
        // Only root may give a file away, and not every file system has owners and modes.
        let _ = fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        let _ = draft.as_file().set_permissions(existing.permissions());
    }
    buffered(draft.as_file(), write)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|error| error.error)?;
    Ok(File::open(folder_of(path))?.sync_all()?)
}
