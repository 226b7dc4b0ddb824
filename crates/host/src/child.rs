//! Programs that cannot outlive us.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, Command};

/// Has the kernel kill the program when the thread that starts it ends, however that comes about.
pub fn end_with_this_thread(command: &mut Command) {
    let parent = std::process::id();
    let tie = move || {
        // SAFETY: the call takes no pointers.
        if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) } < 0 {
            return Err(io::Error::last_os_error());
        }
        // We may have died before the call.
        if parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec, the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(tie) };
}

/// Signals the process group that `leader` was started in. Tells whether anyone is left in it.
pub fn signal_group(leader: &Child, signal: libc::c_int) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::killpg(leader.id() as libc::pid_t, signal) == 0 }
}
