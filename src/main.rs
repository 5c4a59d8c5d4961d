//! The `git-msd` binary, which git runs for `git msd`.

fn main() -> std::process::ExitCode {
    git_msd::run()
}
