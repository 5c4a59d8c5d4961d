//! Plain git, and the made-up repositories that it builds.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::measure::{self, run};

/// By its full path, as a baseline must not pay for a search that `git-msd` is spared.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&path).map(|folder| folder.join(&file)).find(|program| program.is_file())
}

pub fn git(folder: &Path, args: &str) -> Command {
    measure::command(&program("git").unwrap(), folder, args)
}

pub fn do_git(folder: &Path, commands: &[&str]) -> u64 {
    commands.iter().map(|args| run(&mut git(folder, args), 0)).max().unwrap()
}

pub fn configure(primary: &Path) {
    do_git(
        primary,
        &["config user.name B", "config user.email b@example.invalid", "config gc.auto 0"],
    );
}

pub fn source(number: usize) -> String {
    format!("src/part-{}/file-{number}.rs", number / 50)
}

/// Makes `r` in `folder`, with a commit on main for each list of files, and checks it out.
pub fn import(folder: &Path, commits: impl Iterator<Item = Vec<(String, String)>>) {
    let primary = folder.join("r");
    do_git(folder, &["init -b main r"]);
    configure(&primary);

    let mut import = git(&primary, "fast-import --quiet").stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = BufWriter::new(import.stdin.take().unwrap());
    for (time, files) in (1_700_000_000..).zip(commits) {
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter B <b@example.invalid> {time} +0000\ndata 1\nx"
        )
        .unwrap();
        for (path, text) in files {
            writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
        }
    }

    drop(stream);
    assert!(import.wait().unwrap().success());
    do_git(&primary, &["reset --hard"]);
}

/// With one commit, of this many files of this many lines.
pub fn with_sources(folder: &Path, files: usize, lines: usize) {
    let line = |file: usize, line: usize| {
        format!("    let value_{line} = compute_{}(größe, {});\n", file % 97, file * 31 + line)
    };
    let file = |number| (source(number), (0..lines).map(|own| line(number, own)).collect());
    import(folder, [(0..files).map(file).collect()].into_iter());
}
