//! Version 1's steps in the journal.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::terms::{self, Receipt};
use super::values::{get, take};
use super::{notes, trash};
use crate::finding::{Context, Next, Result, Who};
use crate::git::Repo;

pub fn convert(repo: &Repo, entry: &mut Value) -> Result<()> {
    let command = match take::<Option<Next>>(entry, "again")? {
        Some(command) => command,
        None => {
            let words = shlex::split(&get::<String>(entry, "command")?).unwrap_or_default();
            words.iter().fold(Next::new(Who::Owner, ""), |command, word| command.arg(word))
        }
    };
    entry["command"] = json!(command);

    let mut writes = Vec::new();
    if let Some(tagged) = entry["step"].as_object() {
        let (name, step) = tagged.iter().next().context("it names no step")?;
        entry["step"] = convert_step(repo, name, step.clone(), &mut writes)?;
    }

    let effects = &entry["effects"];
    for write in effects["writes"].as_array().into_iter().flatten() {
        convert_write(repo, write.clone(), &mut writes)?;
    }
    let events = effects["events"].as_array().cloned().unwrap_or_default();
    entry["effects"] = json!({ "writes": writes, "events": events });
    Ok(())
}

fn convert_step(
    repo: &Repo,
    name: &str,
    mut step: Value,
    writes: &mut Vec<Value>,
) -> Result<Value> {
    Ok(match name {
        "create" => {
            let history =
                terms::convert(repo, step.get_mut("assignment").context("it has no terms")?)?;
            step["history"] = json!(history);
            json!({ "create": step })
        }
        "shift" if step["is_merge"] == true => json!({ "in-place": { "merge": step } }),
        "shift" => {
            if step["assignment"].is_object() {
                convert_assignment(repo, &mut step["assignment"], writes)?;
            }
            json!({ "move-head": step })
        }
        "replay" => {
            trash::convert(repo, step.get_mut("saved").context("it has no entry")?)?;
            json!({ "in-place": { "rebase": step } })
        }
        "retire" => {
            trash::convert(repo, step.get_mut("entry").context("it has no entry")?)?;
            // The git directory has its notes still, unless it has reached the trash.
            if let Ok(git_dir) = git_dir_in(repo, &step["checkout"])
                && step["entry"]["notes"] == json!([])
            {
                step["entry"]["notes"] = json!(notes::read(&git_dir).notes);
            }
            step["filter"] = take(&mut step, "sieve")?;
            json!({ "remove": step })
        }
        "restore" => {
            trash::convert(repo, step.get_mut("entry").context("it has no entry")?)?;
            if step["is_built_aside"] == true {
                json!({ "restore": step })
            } else {
                json!({ "in-place": { "restore": step } })
            }
        }
        "expire" => {
            trash::convert(repo, &mut step)?;
            json!({ "expire": step })
        }
        _ => json!({ name: step }),
    })
}

/// Its history becomes a write of its own.
fn convert_assignment(repo: &Repo, assignment: &mut Value, writes: &mut Vec<Value>) -> Result<()> {
    let history = terms::convert(repo, assignment)?;
    let record = json!({ "assigned": assignment["name"] });
    writes.push(json!({ "history": { "record": record, "history": history } }));
    Ok(())
}

fn convert_write(repo: &Repo, mut write: Value, writes: &mut Vec<Value>) -> Result<()> {
    let record_in =
        |fields: &Value| git_dir_in(repo, fields).map(|git_dir| terms::record_of(repo, &git_dir));
    let mut histories = Vec::new();

    if let Some(assignment) = write.get_mut("assignment") {
        convert_assignment(repo, assignment, &mut histories)?;
    } else if let Some(assignment) = write.pointer_mut("/attachment/assignment") {
        convert_assignment(repo, assignment, &mut histories)?;
    } else if let Some(fields) = write.get("receipt") {
        let history = get::<Receipt>(fields, "receipt")?.into_history(repo);
        write = json!({ "history": { "record": record_in(fields)?, "history": history } });
    } else if let Some(fields) = write.get("note") {
        write = json!({ "note": { "record": record_in(fields)?, "note": fields["note"] } });
    }
    writes.push(write);
    writes.extend(histories);
    Ok(())
}

/// Where the field `git_dir` leads now. The project may have moved.
fn git_dir_in(repo: &Repo, fields: &Value) -> Result<PathBuf> {
    let stored: PathBuf = get(fields, "git_dir")?;
    Ok(repo.common_dir().join("worktrees").join(stored.file_name().unwrap_or_default()))
}
