//! Input that ends, instead of the process, when the user presses Ctrl-C.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::signals;

/// The program at the other end of a pipe gets the signal too, and has this long to write its last packets.
const GRACE: Duration = Duration::from_millis(500);
const CHUNK: usize = 64 << 10;

pub struct Interruptible {
    source: Source,
    signalled: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

enum Source {
    File(File),
    /// Reading a pipe can block for ever, so another thread does it.
    Pipe {
        chunks: Receiver<io::Result<Vec<u8>>>,
        current: Cursor<Vec<u8>>,
    },
}

impl Interruptible {
    pub fn new(file: File) -> io::Result<Self> {
        let signalled = signals::stop_on_request()?;
        let source = if file.metadata()?.is_file() {
            Source::File(file)
        } else {
            Source::Pipe { chunks: read_in_background(file), current: Cursor::default() }
        };
        Ok(Self { source, signalled, deadline: None })
    }

    pub fn was_interrupted(&self) -> bool {
        self.signalled.load(Ordering::Relaxed)
    }
}

fn read_in_background(mut pipe: File) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, chunks) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            let chunk = match pipe.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map(|length| buffer[..length].to_vec()),
            };
            if sender.send(chunk).is_err() {
                return;
            }
        }
    });
    chunks
}

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.was_interrupted()
                && *self.deadline.get_or_insert_with(|| Instant::now() + GRACE) < Instant::now()
            {
                return Ok(0);
            }
            let (chunks, current) = match &mut self.source {
                Source::File(file) => return file.read(buffer),
                Source::Pipe { chunks, current } => (chunks, current),
            };
            if current.position() < current.get_ref().len() as u64 {
                return current.read(buffer);
            }
            match chunks.recv_timeout(GRACE / 10) {
                Ok(chunk) => *current = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
    }
}
