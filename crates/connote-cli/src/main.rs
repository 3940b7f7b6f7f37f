//! The `connote` binary.

fn main() -> std::process::ExitCode {
    connote_cli::main(std::env::args_os()).into()
}
