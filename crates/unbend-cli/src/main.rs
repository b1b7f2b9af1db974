//! The `unbend` command.

fn main() -> std::process::ExitCode {
    // Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each page of a Parquet file
    // is read into fresh memory, which takes a quarter of the time. The block is never touched, so it costs
    // nothing.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
    unbend_cli::run(std::env::args_os()).into()
}
