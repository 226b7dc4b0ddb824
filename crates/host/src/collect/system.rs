//! What belongs to no device.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use rocectl_model::raw::Failure;

use super::log::Log;
use crate::sysroot::Sysroot;

pub fn host_name(root: &Sysroot) -> String {
    let (kernel, file) = ("/proc/sys/kernel/hostname", "/etc/hostname");
    // The kernel answers with the reader's own name, which in a container is not the host's.
    let paths = if root.locate("/") == std::path::Path::new("/") { [kernel, file] } else { [file, kernel] };
    let is_name = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let name = |path: &&str| root.read(path).ok()?.lines().map(str::trim).find(is_name).map(str::to_owned);
    paths.iter().find_map(name).unwrap_or_else(|| "localhost".to_owned())
}

pub fn read(log: &mut Log<'_>, is_our_network: bool) {
    log.files("/proc/sys/kernel", &["osrelease"]);
    if let Ok(process) = std::fs::metadata("/proc/self") {
        log.put("process/rocectl/uid".to_owned(), process.uid());
    }
    let key = "process/lldpad".to_owned();
    match lldpad_runs(log.root, is_our_network) {
        Ok(runs) => log.put(key, if runs { "running" } else { "not running" }),
        Err(failure) => log.fail(key, failure),
    }
}

fn lldpad_runs(root: &Sysroot, is_our_network: bool) -> Result<bool, Failure> {
    // Its socket shows even where its process is hidden, but systemd may hold the socket while it is stopped.
    if is_our_network && has_lldpad_socket() == Some(false) {
        return Ok(false);
    }
    let name = |pid: &str| root.read(&format!("/proc/{pid}/comm")).ok();
    let pids = root.list("/proc").unwrap_or_default();
    if pids.iter().filter(|pid| pid.parse::<u32>().is_ok()).any(|pid| name(pid).as_deref() == Some("lldpad"))
    {
        return Ok(true);
    }
    // Kernel threads are visible exactly when all of the host's processes are.
    match name("2").as_deref() {
        Some("kthreadd") => Ok(false),
        _ => Err(Failure::Other("the host's processes are not all visible".to_owned())),
    }
}

fn has_lldpad_socket() -> Option<bool> {
    let mut sockets = BufReader::new(std::fs::File::open("/proc/net/unix").ok()?).split(b'\n');
    Some(
        sockets
            .any(|line| line.is_ok_and(|line| String::from_utf8_lossy(&line).contains("@/com/intel/lldpad"))),
    )
}
