//! The programs that can be sent to hosts: this one, and builds for other architectures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::operand;

const MOST_MEBIBYTES: u64 = 1024;
/// ELF's `e_machine` of 64-bit little-endian programs, and what `uname -m` prints where they run.
const MACHINES: [(u16, &str); 4] = [(62, "x86_64"), (183, "aarch64"), (21, "ppc64le"), (243, "riscv64")];

#[derive(Clone)]
pub(super) struct Binary {
    /// What `uname -sm` prints on a host that can run it.
    pub platform: String,
    /// Empty if an installed one is used.
    pub bytes: Arc<[u8]>,
}

/// The first is for this architecture, and is tried first.
pub(super) fn load(others: &[PathBuf], is_installed: bool) -> Result<Vec<Binary>> {
    let machine = match std::env::consts::ARCH {
        "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
        other => other,
    };
    let platform = format!("Linux {machine}");
    let mut binaries: Vec<Binary> = Vec::new();
    for path in others {
        let binary = read(path).with_context(|| format!("cannot send {}", path.display()))?;
        let is_new = binaries.iter().all(|other| other.platform != binary.platform);
        ensure!(is_new, "--send-binary names two programs for {}", binary.platform);
        binaries.push(binary);
    }
    binaries.sort_by_key(|binary| binary.platform != platform);
    if binaries.first().is_none_or(|first| first.platform != platform) {
        let own =
            || std::env::current_exe().and_then(std::fs::read).context("cannot read this program to send it");
        binaries
            .insert(0, Binary { platform, bytes: if is_installed { Arc::default() } else { own()?.into() } });
    }
    Ok(binaries)
}

fn read(path: &Path) -> Result<Binary> {
    let bytes = operand::read_bytes_from(operand::open(path)?, MOST_MEBIBYTES)?;
    let is_for = |number: u16| {
        bytes.starts_with(b"\x7fELF\x02\x01") && bytes.get(18..20) == Some(&number.to_le_bytes()[..])
    };
    let (_, machine) = MACHINES.iter().find(|&&(number, _)| is_for(number)).context(
        "it is not a Linux program for x86_64, aarch64, ppc64le or riscv64; unpack it, if it is an archive",
    )?;
    Ok(Binary { platform: format!("Linux {machine}"), bytes: bytes.into() })
}
