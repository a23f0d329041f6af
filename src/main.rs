fn main() -> std::process::ExitCode {
    autopilot::cli::run()
}
