//! Who is held to account for a failure in the gate, what the gate remembers, and who goes first.

use crate::lab::{Lab, assert_says};

/// Notes whom each run is for. It fails where there is a file `bad`.
const NOTING: &str = "verify = 'echo $MSD_NAME >> $MSD_PRIMARY/../runs; test ! -e bad'\n";

const FAILS_ONCE: &str = "verify = 'test -e $MSD_PRIMARY/../ran || { touch $MSD_PRIMARY/../ran; echo by chance; exit 1; }'\n";

fn runs(lab: &Lab) -> String {
    lab.sh(".", "paste -sd' ' runs; rm runs")
}

#[test]
fn a_chance_failure_of_a_batch_is_held_against_nobody() {
    let lab = Lab::trusting(FAILS_ONCE);
    lab.work("a", "ci a").work("b", "ci b").work("c", "ci c");
    assert_says(&lab.msd("r", "land a b c --batch").ok().finding("flaky")["message"], "by chance");
    assert!(lab.has("r/c") && !lab.events("").contains(&"failed c".into()));
}

#[test]
fn a_pass_on_a_retry_lands_and_is_called_flaky() {
    let lab = Lab::trusting(&format!("{FAILS_ONCE}retries = 1"));
    lab.work("a", "ci a").msd("r", "land a").ok().finding("flaky");
    assert_eq!(lab.events("a"), ["dispatched a", "flaky a", "passed a", "landed a"]);

    let lab = Lab::trusting(NOTING).then("r", "git config msd.retries 2");
    lab.work("a", "ci bad").msd("r", "land a").refused(1, "verify-failed");
    assert_eq!(runs(&lab), "a a a msd-gate");
}

#[test]
fn a_failure_names_the_tasks_that_have_landed_since_the_base() {
    let lab = Lab::trusting("verify = 'test ! -e a -o ! -e b'");
    lab.work("early", "ci early").sh("r", "git msd land early");
    lab.work("a", "ci a")
        .work("b", "ci b")
        .sh("r", "git msd land a --reap --strategy squash -m squashed");
    let message = &lab.msd("r", "land b").refused(1, "verify-failed")["message"];
    assert_says(message, "where a (Do a) landed after this work began");
}

#[test]
fn failed_work_is_passed_over_until_it_the_target_or_the_commands_change() {
    let lab = Lab::trusting(NOTING);
    lab.work("a", "ci bad; git msd report done").msd("r", "land --ready").exits(1);
    assert_eq!(runs(&lab), "a msd-gate");

    for selection in ["--ready", "--all --batch"] {
        let note = lab.msd("r", &format!("land {selection}")).ok().finding("verify-failed");
        assert_says(&note["hint"], "`git msd land a`");
        assert!(!lab.has("runs"));
    }

    for (change, expected) in [
        ("git msd land a", "a msd-gate"),
        ("(cd ../a; ci more); git msd land --all", "a msd-gate"),
        ("ci later; git msd land --all", "a msd-gate"),
        ("git config msd.timeout 5m; git msd land --all", "a msd-gate"),
    ] {
        lab.try_sh("r", change).exits(1);
        assert_eq!(runs(&lab), expected, "{change}");
    }
}

#[test]
fn a_failure_of_the_target_is_remembered_for_one_command() {
    let lab = Lab::trusting(&NOTING.replace("-e bad", "-e ~/outage")).then("r", "put ~/outage");
    lab.work("a", "ci a; git msd report done").work("b", "ci b; git msd report done");
    assert_says(
        &lab.msd("r", "land a b").exits(1).finding("verify-failed")["message"],
        "by itself",
    );
    assert_eq!(runs(&lab), "a msd-gate b");
    assert_eq!(lab.row("a")["failed"], false);

    lab.sh("r", "rm ~/outage; git msd land --ready; test -e a -a -e b");
}

#[test]
fn a_damaged_verdict_is_forgotten() {
    for damage in [
        "",
        "{\"version\": 1}",
        "{\"version\": 1, \"question\": \"$(printf %040d 1)\", \"verdict\": \"passed\"}",
    ] {
        let lab = Lab::trusting(NOTING);
        lab.work("a", "ci bad").msd("r", "land --all").exits(1);
        lab.sh(
            "r",
            &format!(
                "for f in .git/msd/verdicts/*; do cat > $f <<E\n{damage}\nE\ndone; rm ../runs"
            ),
        );

        lab.msd("r", "land --all").refused(1, "verify-failed");
        assert_eq!(runs(&lab), "a msd-gate");
    }
}

#[test]
fn work_lands_in_the_order_of_its_reports() {
    let lab = Lab::trusting(NOTING);
    lab.work("a", "ci a").work("c", "ci c").work("z", "ci z");
    lab.sh("r", "git msd dispatch top --on z --path ../top; cd ../top; ci top");
    lab.sh(
        ".",
        "for n in top c z a; do git -C $n msd report done; done; git -C r msd land --ready",
    );
    assert_eq!(runs(&lab), "c z top a");
}

#[test]
fn owners_who_wait_for_the_gate_are_served_in_turn() {
    let wait = "while test ! -e $MSD_PRIMARY/../go; do sleep 0.05; done";
    let lab = Lab::trusting(&format!("verify = 'echo $MSD_NAME >> $MSD_PRIMARY/../runs; {wait}'"));
    for name in ["first", "again", "3", "1", "2"] {
        lab.work(name, &format!("ci {name}"));
    }
    lab.sh(
        "r",
        "git msd land first again & until test -e ../runs; do sleep 0.05; done
        i=0; for n in 3 1 2; do i=$((i + 1)); git msd land $n &
          until test $(ls .git/msd/gate-line 2>/dev/null | wc -l) = $i; do sleep 0.05; done
        done; touch ../go; wait",
    );
    assert_eq!(runs(&lab), "first 3 1 2 again");
}

#[test]
fn the_log_that_a_failure_names_outlasts_later_runs() {
    let lab = Lab::trusting("verify = '! cat cause'");
    let logs = ["first", "second"].map(|cause| {
        lab.sh("r", "test -e ../a || git msd dispatch a --path ../a");
        lab.sh("a", &format!("ci cause {cause}"));
        let message = lab.msd("r", "land a").finding("verify-failed");
        message["message"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned()
    });
    assert_eq!(lab.sh("r", &format!("cat {}", logs.join(" "))), "first\nsecond");
}
