//! Lists and files of hosts. Their parsers are private, so they are included by path.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/ssh"]
mod ssh {
    pub mod host;
    pub mod host_file;
}

/// No input is near the limit on a file's size.
mod operand {
    pub fn read_bytes_from(mut input: impl std::io::Read, _most_mebibytes: u64) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).map(|_| bytes)
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut hosts = ssh::host::List::default();
    let _ = ssh::host_file::read(data, &mut hosts);
    for name in hosts.into_vec().iter().map(ToString::to_string) {
        let is_harmless = |c: char| c.is_ascii_alphanumeric() || "._-:%@+".contains(c);
        assert!(name.chars().all(is_harmless) && !name.starts_with(['-', '.']), "{name:?}");
    }
});
