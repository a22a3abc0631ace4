use std::process::ExitCode;

fn main() -> ExitCode {
    refit::host::intercept_main().unwrap_or_else(refit::cli::main)
}
