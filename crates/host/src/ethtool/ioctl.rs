//! The `SIOCETHTOOL` call.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// Room for 131,072 counter names. Only the pages that the kernel fills take memory.
const CAPACITY: usize = 4 << 20;
/// A multiple of every page size in use.
const GUARD: usize = 64 << 10;

/// A socket, and a buffer that ends in inaccessible pages.
///
/// The call takes no length: if the counter list has grown since we asked for its size, older kernels write
/// all of it anyway. With the guard, the worst outcome is `EFAULT`.
pub(super) struct Ioctl {
    socket: OwnedFd,
    buffer: *mut u8,
}

// SAFETY: the mapping belongs to this value alone and is reached only through `&mut self`.
unsafe impl Send for Ioctl {}

impl Ioctl {
    pub fn open() -> io::Result<Self> {
        // Any socket will do; this kind exists even where IP is disabled, and is never connected.
        let kind = libc::SOCK_RAW | libc::SOCK_CLOEXEC;
        // SAFETY: the call takes no pointers.
        let descriptor = checked(unsafe { libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_ROUTE) })?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let socket = unsafe { OwnedFd::from_raw_fd(descriptor) };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
        let buffer =
            unsafe { libc::mmap(std::ptr::null_mut(), CAPACITY + GUARD, libc::PROT_NONE, flags, -1, 0) };
        if buffer == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let ioctl = Self { socket, buffer: buffer.cast() };
        // SAFETY: the range lies within the mapping just made.
        checked(unsafe { libc::mprotect(buffer, CAPACITY, libc::PROT_READ | libc::PROT_WRITE) })?;
        Ok(ioctl)
    }

    /// Passes a command's structure to the driver and returns the whole buffer, which starts with the reply.
    pub fn call(&mut self, netdev: &str, request: &[u8]) -> io::Result<&[u8]> {
        let mut ifr_name = [0; libc::IFNAMSIZ];
        if netdev.len() >= ifr_name.len() {
            return Err(io::Error::from_raw_os_error(libc::ENODEV));
        }
        ifr_name.iter_mut().zip(netdev.bytes()).for_each(|(slot, byte)| *slot = byte as libc::c_char);
        self.bytes()[..request.len()].copy_from_slice(request);
        // SAFETY: `ifreq` is plain data, for which all zeros is a valid value.
        let mut ifreq = libc::ifreq { ifr_name, ..unsafe { std::mem::zeroed() } };
        ifreq.ifr_ifru.ifru_data = self.buffer.cast();
        // SAFETY: the kernel reads `ifreq` and writes upwards from the buffer's start, faulting at the guard.
        checked(unsafe { libc::ioctl(self.socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut ifreq) })?;
        Ok(self.bytes())
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are mapped, writable and initialised, and `&mut self` makes the borrow unique.
        unsafe { std::slice::from_raw_parts_mut(self.buffer, CAPACITY) }
    }
}

impl Drop for Ioctl {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `open` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.buffer.cast(), CAPACITY + GUARD) };
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
