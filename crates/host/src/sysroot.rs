//! The kernel's files, by their usual absolute paths, under any root.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rocectl_model::host::PciAddress;
use rocectl_model::text::natural_order;

/// Where RDMA-CM's defaults are, in a directory for each device that someone has made.
pub(crate) const RDMA_CM: &str = "/sys/kernel/config/rdma_cm";
/// A sysfs file holds one page at most.
const LONGEST_FILE: u64 = 64 << 10;

#[derive(Debug, Clone)]
pub struct Sysroot(PathBuf);

impl Default for Sysroot {
    fn default() -> Self {
        Self("/".into())
    }
}

impl Sysroot {
    pub fn new(root: &Path) -> Self {
        Self(root.to_owned())
    }

    /// Where `path` really is.
    pub fn locate(&self, path: &str) -> PathBuf {
        self.0.join(path.trim_start_matches('/'))
    }

    /// Whether its devices are the ones that our sockets reach. Each network namespace has its own sysfs.
    pub fn is_our_network(&self) -> bool {
        let filesystem =
            |root: &Self| root.locate("/sys/class/net").metadata().ok().map(|folder| folder.dev());
        filesystem(self).is_some_and(|theirs| Some(theirs) == filesystem(&Self::default()))
    }

    /// A file's text without the final newline.
    pub fn read(&self, path: &str) -> io::Result<String> {
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.locate(path))?;
        let mut bytes = Vec::with_capacity(128);
        file.by_ref().take(LONGEST_FILE).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
    }

    /// The names in a folder, in natural order.
    pub fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.locate(folder))?.flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_by(|a, b| natural_order(a, b));
        Ok(names)
    }

    pub(crate) fn exists(&self, path: &str) -> bool {
        self.locate(path).exists()
    }

    /// The last part of a symbolic link's target.
    pub(crate) fn link_name(&self, link: &str) -> Option<String> {
        fs::read_link(self.locate(link)).ok()?.file_name()?.to_str().map(str::to_owned)
    }

    /// The PCI functions on the way to a device, nearest first: its own, then the bridges above.
    pub(crate) fn pci_path(&self, device: &str) -> Vec<PciAddress> {
        let path = self.locate(device).canonicalize().unwrap_or_default();
        path.iter().rev().filter_map(|part| PciAddress::parse(part.to_str()?)).collect()
    }
}
