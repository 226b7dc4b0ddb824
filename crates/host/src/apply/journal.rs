//! The journal on disk: a file for each change, and a lock for whoever is changing the host.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rocectl_model::plan::{Journal, Record};

/// Older finished changes are forgotten.
const KEPT_RECORDS: usize = 100;

#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder: std::path::absolute(&folder).unwrap_or(folder) }
    }

    /// A file that belongs to one change.
    pub fn path(&self, id: u64, extension: &str) -> PathBuf {
        self.folder.join(format!("{id:06}.{extension}"))
    }

    /// The lock lasts as long as the file is open, so a killed holder frees it. The inner error says who has it.
    pub fn try_lock(&self, holder: &str) -> io::Result<Result<File, String>> {
        let path = self.folder.join("lock");
        // Only root may open it, or any user could hold up an undo.
        let open = || File::options().create(true).append(true).mode(0o600).open(&path);
        let mut file = make_folder(&self.folder).and_then(|()| open()).map_err(naming(&path))?;
        match file.try_lock() {
            Ok(()) => {
                // A full disk must not stand in the way of an undo.
                let _ = file.set_len(0).and_then(|()| file.write_all(holder.as_bytes()));
                Ok(Ok(file))
            }
            Err(TryLockError::WouldBlock) => Ok(Err(fs::read_to_string(&path).unwrap_or_default())),
            Err(TryLockError::Error(error)) => Err(naming(&path)(error)),
        }
    }

    /// Oldest first.
    pub fn records(&self) -> io::Result<Vec<Record>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(naming(&self.folder))?,
        };
        let id = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
        let mut ids: Vec<u64> = entries.flatten().filter_map(id).collect();
        ids.sort_unstable();
        ids.into_iter().map(|id| self.record(id).map_err(with_way_out)).collect()
    }

    pub fn record(&self, id: u64) -> io::Result<Record> {
        let path = self.path(id, "json");
        let read = || -> io::Result<Record> {
            let value: serde_json::Value = serde_json::from_slice(&fs::read(&path)?)?;
            if value["version"] != Record::VERSION {
                let reason = format!("this release reads version {} of the journal", Record::VERSION);
                return Err(io::Error::other(reason));
            }
            Ok(serde_json::from_value(value)?)
        };
        read().map_err(naming(&path))
    }

    pub fn forget(&self, id: u64) -> io::Result<()> {
        let path = self.path(id, "json");
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(naming(&path)(error)),
            _ => Ok(()),
        }
    }

    /// The number for a new change. Makes room for it in the history.
    pub fn next_id(&self) -> io::Result<u64> {
        let records = self.records()?;
        let old = records.iter().rev().skip(KEPT_RECORDS - 1).filter(|record| !record.status.is_open());
        old.map(|record| record.id).try_for_each(|id| self.forget(id))?;
        Ok(records.last().map_or(1, |record| record.id.saturating_add(1)))
    }
}

impl Journal for Store {
    fn save(&mut self, record: &Record) -> Result<(), String> {
        let json = serde_json::to_vec(record).map_err(io::Error::from);
        json.and_then(|json| replace_file(&self.path(record.id, "json"), &json, 0o644))
            .map_err(|error| format!("cannot write the journal: {error}"))
    }
}

/// After a power cut the file has either its old content or its new. The caller holds the lock.
pub fn replace_file(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let (folder, draft) = (path.parent().unwrap_or(Path::new("/")), path.with_added_extension("draft"));
    let replace = || {
        make_folder(folder)?;
        let mut file = File::options().write(true).create(true).truncate(true).mode(mode).open(&draft)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(folder)?.sync_all()
    };
    replace().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(naming(path))
}

fn make_folder(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    fs::DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    File::open(parent)?.sync_all()
}

/// A record that cannot be read may be of an unfinished change, so only the operator may set it aside.
fn with_way_out(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::PermissionDenied {
        return error;
    }
    let advice = "To go on, move that file out of the folder; its change can then not be undone.";
    io::Error::new(error.kind(), format!("{error}\n{advice}"))
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
