//! How well `triage` ranks, and how fast it is: `cargo bench --bench triage -- [CORPUS]`.
//!
//! CORPUS holds `triage/NAME/{out-of-scope/,proposals.jsonl}` and `adr/{NAME/,status.tsv}`.

#[path = "speed/measure.rs"]
mod measure;

use std::path::Path;

use serde_json::{Value, json};

use measure::{Job, msd};

fn main() {
    // Cargo adds `--bench`.
    if let Some(corpus) = std::env::args().skip(1).find(|arg| !arg.starts_with("--")) {
        ranking(&Path::new(&corpus).join("triage"));
        statuses(&Path::new(&corpus).join("adr"));
    }
    scaling();
}

fn answer(folder: &Path, args: &str) -> Value {
    serde_json::from_slice(&msd(folder, &format!("--format json {args}")).output().unwrap().stdout)
        .unwrap()
}

fn ranking(corpus: &Path) {
    let mut cases = Vec::new();
    for folder in corpus.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let judged = answer(&folder, "triage --records out-of-scope proposals.jsonl");
        let labels = std::fs::read_to_string(folder.join("proposals.jsonl")).unwrap();
        let labels = labels.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        cases.extend(labels.zip(judged["proposals"].as_array().unwrap().clone()));
    }
    let report =
        |what: &str, among: &dyn Fn(&Value) -> bool, counts: &dyn Fn(&Value, &Value) -> bool| {
            let all: Vec<_> = cases.iter().filter(|(label, _)| among(&label["label"])).collect();
            let hits = all.iter().filter(|(label, judged)| counts(label, judged)).count();
            println!(
                "{what}: {hits} of {} ({:.0}%)",
                all.len(),
                100.0 * hits as f64 / all.len() as f64
            );
        };
    let place = |label: &Value, judged: &Value| {
        judged["matches"]
            .as_array()
            .unwrap()
            .iter()
            .position(|found| found["record"] == label["record"])
    };
    let is_open = |label: &Value, judged: &Value| {
        place(label, judged).is_some_and(|at| judged["matches"][at]["relation"] == "carve-out")
    };
    report("conflicts, right record first", &|label| label == "conflict", &|label, judged| {
        place(label, judged) == Some(0)
    });
    report(
        "conflicts, right record in the top three",
        &|label| label == "conflict",
        &|label, judged| place(label, judged).is_some(),
    );
    report("conflicts called likely-conflict", &|label| label == "conflict", &|_, judged| {
        judged["verdict"] == "likely-conflict"
    });
    report("other proposals called likely-conflict", &|label| label != "conflict", &|_, judged| {
        judged["verdict"] == "likely-conflict"
    });
    report("carve-outs shown as left open", &|label| label == "carve-out", &is_open);
    report("conflicts wrongly shown as left open", &|label| label == "conflict", &is_open);
    println!("average precision of the priority: {:.2}", average_precision(cases));
}

fn average_precision(mut cases: Vec<(Value, Value)>) -> f64 {
    let priority = |case: &(Value, Value)| case.1["priority"].as_f64().unwrap();
    cases.sort_by(|a, b| priority(b).total_cmp(&priority(a)));

    let places = (1..).zip(&cases).filter(|(_, (label, _))| label["label"] == "conflict");
    let precisions: Vec<_> =
        (1..).zip(places).map(|(found, (place, _))| f64::from(found) / f64::from(place)).collect();
    precisions.iter().sum::<f64>() / precisions.len() as f64
}

fn statuses(corpus: &Path) {
    let records = answer(corpus, "records --dir .");
    let labels = std::fs::read_to_string(corpus.join("status.tsv")).unwrap();
    let labels: Vec<_> = labels.lines().skip(1).filter_map(|line| line.split_once('\t')).collect();
    let is_right = |(path, status): &&(&str, &str)| {
        let record =
            records["records"].as_array().unwrap().iter().find(|record| record["path"] == *path);
        record.is_some_and(|record| record["status"].as_str().unwrap_or("none") == *status)
    };
    println!("statuses read right: {} of {}", labels.iter().filter(is_right).count(), labels.len());
}

/// Made-up words, a few of them common and most of them rare.
struct Words(u64);

impl Words {
    fn take(&mut self, count: usize) -> String {
        let word = |_| {
            self.0 = self
                .0
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let rank = 8000_f64.powf((self.0 >> 40) as f64 / f64::from(1 << 24)) as usize;
            let syllables = ["ba", "ko", "mir", "len", "tu", "sa", "vo", "nex", "di", "rul"];
            rank.to_string()
                .bytes()
                .map(|digit| syllables[usize::from(digit - b'0')])
                .collect::<String>()
        };
        (0..count).map(word).collect::<Vec<_>>().join(" ")
    }
}

fn scaling() {
    let folder = measure::scratch_folder();
    let mut words = Words(48);
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("out-of-scope")).unwrap();
    for number in 0..100 {
        let [title, summary, why, more, open, reopen] =
            [6, 80, 100, 100, 30, 30].map(|count| words.take(count));
        let text = format!(
            "# {title}\n\n{summary}.\n\n## Why\n\n{why}.\n\n{more}.\n\n## What this does NOT cover\n\n- {open}\n\n## Re-open criteria\n\n- {reopen}\n"
        );
        write(&format!("out-of-scope/record-{number}.md"), text);
    }
    write("out-of-scope/record-0.toml", "aliases = ['self-heal']\nforbid = [{ id = 'r', role = 'executor', capabilities = ['reset'] }]".into());
    let mut batch = |count: usize| {
        let line = |id| {
            format!(
                "{}\n",
                json!({"id": id, "title": words.take(8), "body": format!("{}. {}.", words.take(40), words.take(40))})
            )
        };
        write(&format!("{count}.jsonl"), (0..count).map(line).collect());
        Job::of(msd(folder.path(), &format!("triage --format json {count}.jsonl")))
    };
    measure::header();
    measure::compare(
        "1,000 proposals, against 1 (100 records)",
        15,
        &mut batch(1000),
        &mut batch(1),
    );
    measure::compare("10,000 proposals, against 1,000", 5, &mut batch(10_000), &mut batch(1000));
}
