use std::process::ExitCode;

fn main() -> ExitCode {
    gibbous::cli::main(std::env::args_os()).into()
}
