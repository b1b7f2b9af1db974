//! The `unbend` command.

fn main() -> std::process::ExitCode {
    unbend_cli::run(std::env::args_os()).into()
}
