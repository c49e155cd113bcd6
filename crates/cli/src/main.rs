//! The `cgis` command.

fn main() -> std::process::ExitCode {
    cgis_cli::main(std::env::args_os().collect())
}
