fn main() -> std::process::ExitCode {
    ralph_loop::main()
}
