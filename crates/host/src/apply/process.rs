//! This process's standing with the kernel.
#![allow(unsafe_code)]

use std::io;

pub fn is_root() -> bool {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Leaves the terminal and the process group, so that what ends them does not end this process.
pub fn leave_session() -> io::Result<()> {
    // SAFETY: the call takes no arguments.
    if unsafe { libc::setsid() } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
