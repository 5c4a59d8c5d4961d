//! `triage --tree` against one `git grep` for the same patterns.

use std::path::Path;

use crate::measure::{self, Job, compare, msd, run};
use crate::repository::{self, git};

const FILES: usize = 100_000;
const RULES: usize = 50;

pub fn measure(folder: &Path) {
    repository::with_sources(folder, FILES, 30);
    let primary = folder.join("r");

    let pattern = |number: usize| match number % 3 {
        0 => format!("legacy_call_{number}\\("),
        1 => format!("use (old|gone)_{number}::"),
        _ => format!("^unsafe_[a-z]+_{number} "),
    };
    let rule = |number| {
        format!(
            "[[forbid]]\nid = 'r{number}'\npaths = ['src/**/*.rs']\nadds = '{}'\n",
            pattern(number)
        )
    };

    std::fs::create_dir(primary.join("decisions")).unwrap();
    std::fs::write(primary.join("decisions/0001-rules.md"), "# Rules\n").unwrap();
    std::fs::write(
        primary.join("decisions/0001-rules.toml"),
        (0..RULES).map(rule).collect::<String>(),
    )
    .unwrap();
    std::fs::write(primary.join(repository::source(7)), "legacy_call_3(x);\n").unwrap();

    // With PCRE, git searches for them all at once, which is by far its quickest way.
    let any = (0..RULES).map(pattern).collect::<Vec<_>>().join("|");
    let mut grep = git(&primary, "grep -n -P -e");
    grep.args([&any, "--", "src"]);
    let mut triage = msd(&primary, "triage --tree");

    measure::header();
    compare("`triage --tree`", 7, &mut Job::new(|| run(&mut triage, 1)), &mut Job::of(grep));
}
