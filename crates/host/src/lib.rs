//! Reads and writes the live kernel.
