fn main() -> std::process::ExitCode {
    rocectl::run(std::env::args_os().collect())
}
