//! Inputs past the limits, arbitrary bytes, and output that nobody reads.

use proptest::prelude::*;
use serde_json::json;

use crate::lab::{BINARY, Lab, Run, seeded};

const PANIC: &str = "git msd has a bug";

/// The binary, with 512 MiB of address space where the system can cap that.
fn capped(lab: &Lab, folder: &str, args: &str, input: &[u8]) -> Run {
    Run::of(
        lab.command(folder, "sh")
            .args(["-c", &format!("ulimit -v 524288 2>/dev/null; exec '{BINARY}' {args}")]),
        input,
    )
}

#[test]
fn a_shell_line_past_a_limit_is_denied_and_a_long_honest_one_is_not() {
    let lab = Lab::dispatched("");
    let guard =
        |line: String| capped(&lab, "w", "guard", json!({"command": line}).to_string().as_bytes());
    let nested = |open: &str, close: &str, depth: usize| {
        format!("{}echo $(git reset --hard){}", open.repeat(depth), close.repeat(depth))
    };
    let lines = [
        "x".repeat(300_000),
        nested("echo $(", ")", 20_000),
        nested("echo \"$(", ")\"", 40),
        nested("( ", " )", 20_000),
        nested("{ ", "; }", 20_000),
        nested("if ", "; then :; fi", 10_000),
        nested("env ", "", 20_000),
        nested("echo ${a:-", "}", 20_000),
        nested("! ", "", 100_000),
        nested("[[ ( ", " ) ]]", 20_000),
        format!("bash <<'E'\n{}\nE", nested("echo ${a:-", "}", 20_000)),
    ];
    for line in lines {
        let run = guard(line.clone());
        assert!(run.code == 2 && !run.stderr.contains("failure"), "{}: {run:?}", &line[..20]);
    }
    assert!(
        guard(format!("{}true{}", "( ".repeat(40), " )".repeat(40))).stderr.contains("too-complex")
    );
    guard("true; ".repeat(30_000)).ok();
    guard(format!("cat > notes <<'E'\n{}E", "f(x) { (a; [b\n".repeat(10_000))).ok();
}

#[test]
fn endless_or_huge_input_is_refused_with_its_limit() {
    let lab = Lab::governed();
    let refuses = |args: &str, code: i32| {
        let run = capped(&lab, "r", args, b"").exits(code);
        assert!((run.stdout + &run.stderr).contains("larger than the limit of"), "{args}");
    };
    refuses("guard < /dev/zero", 2);
    refuses("triage /dev/zero", 2);
    let huge =
        |path: &str| std::fs::File::create(lab.root.join(path)).unwrap().set_len(8 << 30).unwrap();
    huge("r/decisions/0009-huge.md");
    refuses("records", 2);
    huge("r/policy/roles.toml");
    refuses("explain", 2);
}

#[test]
fn deep_nesting_in_a_document_is_no_crash() {
    let lab = Lab::governed();
    for text in [
        "[".repeat(100_000),
        "> ".repeat(100_000),
        format!("[{}", "{\"issue\":".repeat(100_000)),
        format!("```msd\npaths = {}", "[".repeat(100_000)),
    ] {
        let run = capped(&lab, "r", "triage", text.as_bytes());
        assert!([0, 2].contains(&run.code) && !run.stderr.contains(PANIC), "{}", &text[..20]);
    }
    lab.write("r/policy/roles.toml", format!("a = {}", "{a = ".repeat(100_000)));
    capped(&lab, "r", "lint --format json", b"").refused(1, "bad-policy");
}

/// Arbitrary bytes, mixed with pieces that the parsers give a meaning to.
fn noise(pieces: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let piece = proptest::sample::select(pieces.split('¦').collect::<Vec<_>>())
        .prop_map(|piece| piece.as_bytes().to_vec());
    let text = any::<char>().prop_map(|c| c.to_string().into_bytes());
    proptest::collection::vec(
        prop_oneof![30 => piece, 3 => text, 1 => any::<u8>().prop_map(|byte| vec![byte])],
        0..40,
    )
    .prop_map(|pieces| pieces.concat())
}

fn assert_calm(run: &Run) -> Result<(), TestCaseError> {
    // A panic exits 2 like any failure, and shows only in its words.
    let has_panicked = [&run.stdout, &run.stderr].iter().any(|text| text.contains(PANIC));
    prop_assert!((0..=2).contains(&run.code) && !has_panicked, "{run:?}");
    Ok(())
}

#[test]
fn no_bytes_make_the_readers_of_records_state_proposals_and_diffs_panic() {
    const PIECES: &str = "\n¦\n\n¦ ¦# ¦## ¦---\n¦- ¦- [x] ¦• ¦| ¦|---|\n¦```¦```msd\n¦`¦**¦> ¦<!--¦-->¦<a>¦[a](b.md)¦:¦,¦. ¦\"¦é¦İ¦同¦Status¦status: ¦Date: ¦Source: ¦ date:¦\
        Superseded by ¦Re-open criteria¦Revisit if¦What this does NOT cover¦Prior requests¦#12¦https://a/b/issues/¦Slug: ¦let ¦not ¦the executor ¦git ¦reset ¦--hard ¦self-heal¦delegate planning";
    let lab = Lab::governed();
    let outcome = seeded(12).run(&proptest::collection::vec(noise(PIECES), 60), |texts| {
        for (index, text) in texts.iter().enumerate() {
            for path in
                ["out-of-scope/{}.md", ".project/tasks/tasks-{}.md", "agents/executor-{}.md"]
            {
                lab.write(&format!("r/{}", path.replace("{}", &index.to_string())), text);
            }
        }
        lab.write("r/.project/artifacts/features.md", texts.concat());
        for script in [
            "git msd lint",
            "git msd triage agents/*",
            "git msd triage agents/executor-0.md",
            "git add -A; git msd triage --staged",
        ] {
            assert_calm(&lab.try_sh("r", script))?;
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn no_bytes_make_the_guard_panic() {
    const PIECES: &str = "git ¦ ¦ ¦-¦--¦-C ¦-c ¦alias.x=¦x ¦=¦é¦reset ¦checkout ¦commit ¦--git-dir¦sh -c ¦eval ¦env ¦xargs ¦-I¦cd ¦cp ¦printf ¦%s¦'¦\"¦\\¦$¦$(¦$((¦${¦)¦}¦{a,¦`¦|¦;¦>¦<<E\n¦\nE\n¦~¦[[ ¦ ]]";
    let lab = Lab::dispatched("");
    let outcome = seeded(400).run(&noise(PIECES), |bytes| {
        assert_calm(&lab.feed(
            "w",
            &["guard"],
            json!({"command": String::from_utf8_lossy(&bytes)}).to_string(),
        ))
    });
    outcome.unwrap();
}

#[test]
fn no_bytes_make_the_readers_of_batches_and_policy_panic() {
    const PIECES: &str = "{¦}¦[¦]¦,¦\n¦\"title\":¦\"issue\":¦\"id\":¦\"x\"¦1¦null¦{\"title\":\"é\"}¦[[forbid]]\n¦id = ¦paths = ¦version = ¦until = ¦[roles.¦ = ";
    let lab = Lab::governed();
    let outcome = seeded(100).run(&noise(PIECES), |bytes| {
        lab.write("r/policy/worktrees.toml", "");
        assert_calm(&lab.feed("r", &["triage"], &bytes))?;
        lab.write("r/policy/worktrees.toml", &bytes);
        assert_calm(&lab.feed("r", &["explain"], ""))
    });
    outcome.unwrap();
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let lab =
        Lab::governed().then("r", "git msd dispatch a --path ../w; put decisions/lonely.toml ''");
    for (folder, args, code) in [
        ("r", "check", 42),
        ("w", "align", 1),
        ("r", "lint", 1),
        ("r", "status", 0),
        ("w", "guard", 2),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = lab.command(folder, BINARY);
        let status = command
            .arg(args)
            .stdin(std::process::Stdio::null())
            .stdout(closed.try_clone().unwrap())
            .stderr(closed)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(code), "{args}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_no_success() {
    Lab::governed().try_sh("r", "git msd records > /dev/full").exits(2);
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_is_a_denial_and_a_failed_check() {
    let lab = Lab::dispatched("");
    for (command, code) in [("guard", 2), ("check", 42)] {
        let run = Run::of(
            lab.command("w", BINARY).arg(command).env("MSD_PANIC", "1"),
            br#"{"command": "ls"}"#,
        );
        assert!(assert_calm(&run).is_err());
        assert!(run.exits(code).stderr.contains(PANIC));
    }
}

#[test]
fn verbose_names_each_git_with_its_time_and_leaves_the_result_alone() {
    let lab = Lab::worked();
    let run = lab.msd("r", "land a -v").ok();
    assert_eq!(run.json()["done"][0]["action"], "landed");

    let traced = regex::Regex::new(r"^\[ *\d+\.\d ms\] git ").unwrap();
    assert!(run.stderr.lines().all(|line| traced.is_match(line)), "{}", run.stderr);
    assert!(run.stderr.contains(" merge "), "{}", run.stderr);
}
