//! What a job started from this process would find: its variables, limits, device nodes and libraries.

use std::env;

use rocectl_model::job::{Library, is_job_variable};

use super::log::Log;
use crate::sysroot::Sysroot;

/// Launchers set these for every task.
const LAUNCHER_MARKS: [&str; 4] = ["SLURM_JOB_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "TORCHELASTIC_RUN_ID"];
const LIBRARY: &str = "libibverbs.so.1";
const LIBRARY_FOLDERS: [&str; 7] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
];
const CAP_IPC_LOCK: u64 = 1 << 14;

pub fn read(log: &mut Log<'_>) {
    let own = Sysroot::default();
    let is_our_machine = log.root.is_our_network();
    // A container has its own files even when it reads the host's /sys under a sysroot.
    let files = if is_our_machine { own.clone() } else { log.root.clone() };
    let variables: Vec<(String, String)> = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect();
    let is_in_job = variables
        .iter()
        .any(|(name, _)| Library::of(name).is_some() || LAUNCHER_MARKS.contains(&name.as_str()));
    read_config(log, &files);
    if !is_in_job && !is_our_machine {
        return;
    }
    log.put("job/started".to_owned(), yes_no(is_in_job));
    read_memlock(log, &own);
    if !is_in_job {
        return;
    }
    for (name, value) in variables.iter().filter(|(name, _)| is_job_variable(name)) {
        log.put(format!("job/environment/{name}"), value);
    }
    if let Some(cpus) = status_field(&own, "Cpus_allowed_list") {
        log.put("job/cpus".to_owned(), cpus);
    }
    if files.exists("/dev") {
        let nodes = files.list("/dev/infiniband").unwrap_or_default();
        log.put("job/uverbs".to_owned(), yes_no(nodes.iter().any(|name| name.starts_with("uverbs"))));
    }
    if files.exists("/usr") {
        read_libraries(log, &files);
    }
}

fn yes_no(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}

/// In rising order of precedence.
fn read_config(log: &mut Log<'_>, files: &Sysroot) {
    let personal =
        env::var("NCCL_CONF_FILE").or_else(|_| env::var("HOME").map(|home| format!("{home}/.nccl.conf")));
    let texts: Vec<String> = ["/etc/nccl.conf".to_owned()]
        .into_iter()
        .chain(personal)
        .filter_map(|path| files.read(&path).ok())
        .collect();
    let settings = texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
    let settings: std::collections::BTreeMap<&str, &str> =
        settings.filter(|(name, _)| is_job_variable(name)).collect();
    settings.into_iter().for_each(|(name, value)| log.put(format!("job/nccl.conf/{name}"), value));
}

fn status_field(own: &Sysroot, name: &str) -> Option<String> {
    let status = own.read("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

fn read_memlock(log: &mut Log<'_>, own: &Sysroot) {
    let capabilities = status_field(own, "CapEff").and_then(|hex| u64::from_str_radix(&hex, 16).ok());
    // A Slurm prolog is root, but the job that follows it is not.
    let is_exempt = capabilities.is_some_and(|set| set & CAP_IPC_LOCK != 0)
        && env::var_os("SLURM_SCRIPT_CONTEXT").is_none();
    let limits = own.read("/proc/self/limits").unwrap_or_default();
    let soft =
        limits.lines().find_map(|line| line.strip_prefix("Max locked memory")?.split_whitespace().next());
    if let Some(limit) = if is_exempt { Some("unlimited") } else { soft } {
        log.put("job/memlock-bytes".to_owned(), limit);
    }
}

fn read_libraries(log: &mut Log<'_>, files: &Sysroot) {
    let is_in = |folder: &str| files.exists(&format!("{folder}/{LIBRARY}"));
    let is_private = env::var("LD_LIBRARY_PATH").is_ok_and(|path| path.split(':').any(is_in))
        || env::var("NCCL_IBVERBS_LIB").is_ok_and(|path| files.exists(&path));
    let is_installed = LIBRARY_FOLDERS.into_iter().any(is_in);
    let is_cached = || {
        let cache = std::fs::read(files.locate("/etc/ld.so.cache")).unwrap_or_default();
        cache.windows(LIBRARY.len()).any(|name| name == LIBRARY.as_bytes())
    };
    log.put("job/libibverbs".to_owned(), yes_no(is_private || is_installed || is_cached()));
    // Another build of the library has its own place for providers.
    if is_installed && !is_private && env::var_os("RDMAV_DRIVERS").is_none() {
        let has_files = |folder: &&str| files.list(folder).is_ok_and(|names| !names.is_empty());
        log.put(
            "job/providers".to_owned(),
            yes_no(["/etc/libibverbs.d", "/usr/local/etc/libibverbs.d"].iter().any(has_files)),
        );
    }
}
