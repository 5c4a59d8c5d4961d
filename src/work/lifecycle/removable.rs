//! Whether a worktree may be taken away, and why not.

use std::path::{Path, PathBuf};

use crate::base::escape::shell;
use crate::base::processes::{self, Process};
use crate::base::wording;
use crate::finding::{
    Code, Context, Error, Finding, Hint, Next, Result, Severity, Who, hint, refuse_on_error,
};
use crate::git::{self, Branch, Checkout, Dirt, Repo, Scope, git_dir};
use crate::task::session::Session;
use crate::task::store::{Assignment, running};
use crate::work::worktree::{Judgement, State, Worktree, problems, returns, state};

/// How a worktree came to be considered. The more directly it was asked for, the less keeps it.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    /// Whatever has landed.
    Sweep,
    Named,
    /// Named by the host that is done with it, and that may still stand in it.
    ByHost,
    Abandon,
}

/// Refuses unless the worktree may go. Returns its uncommitted and ignored files, if git can tell them.
pub fn check(
    session: &Session,
    worktree: &Worktree,
    asked: Asked,
    into: Option<&Branch>,
) -> Result<Option<Dirt>> {
    check_sparing(session, worktree, asked, into, &[])
}

/// As [`check`], where what `setup` has left running keeps nothing, since `teardown` is to stop it.
pub fn check_before_teardown(
    session: &Session,
    worktree: &Worktree,
    asked: Asked,
    into: Option<&Branch>,
) -> Result<()> {
    let git_dirs = worktree.checkout.iter().map(|checkout| &checkout.git_dir);
    let servers: Vec<_> =
        git_dirs.flat_map(|git_dir| running::servers(&session.repo, git_dir)).collect();
    check_sparing(session, worktree, asked, into, &servers).map(drop)
}

fn check_sparing(
    session: &Session,
    worktree: &Worktree,
    asked: Asked,
    into: Option<&Branch>,
    spared: &[Process],
) -> Result<Option<Dirt>> {
    let check_folder = || check_folder(session, worktree, asked, spared);
    let policy = session.policy_on(worktree.assigned_target())?;
    if let Some(branch) = &worktree.head.branch
        && session.is_protected(&policy, branch)?
    {
        let message = format!("it is on the protected branch {branch}");
        return Err(Finding::error(Code::ProtectedBranch, message).into());
    }

    if asked == Asked::Abandon {
        let too_new = worktree.problems.iter().filter(|problem| problem.code == Code::NewerFormat);
        refuse_on_error(too_new.cloned())?;
        return check_folder();
    }

    refuse_on_error(worktree.unfit())?;
    let mut findings =
        by_state(&session.repo, worktree, &state::judge(session, worktree, into)?, asked);
    if findings.is_empty() {
        return check_folder();
    }

    // With the state against it already, only a named worktree is worth a closer look.
    if asked != Asked::Sweep
        && let Err(error) = check_folder()
    {
        findings.extend(error.findings());
    }
    Err(Error::Refused(findings))
}

fn by_state(repo: &Repo, worktree: &Worktree, judged: &Judgement, asked: Asked) -> Vec<Finding> {
    let by_name = hint!("`{}` removes it", worktree.command("reap"));
    let land = judged.land_command(worktree);

    let finding = match judged.state() {
        State::Blocked => return judged.blocks.clone(),
        State::Unlanded if let Some(revert) = judged.revert(repo, worktree, &land) => revert,
        State::Unlanded => {
            let commits = wording::count(judged.work.commits.len(), "commit");
            let way = match worktree.published() {
                Some(_) => {
                    hint!("once its pull request is merged, `{}`", worktree.command("reap --fetch"))
                }
                None => hint!("`{}` lands it", land),
            };
            let abandon = worktree.command("reap --abandon");
            let message = format!("it has work that {} lacks ({commits})", judged.target);
            Finding::error(Code::Unlanded, message)
                .hint(hint!("{}; `{abandon}` moves it to the trash", way))
        }
        _ if asked != Asked::Sweep || worktree.head.commit.is_none() => return Vec::new(),
        State::Empty => {
            let message = "it has changed no file, and its worker may be about to start";
            Finding::error(Code::Empty, message).hint(by_name)
        }
        State::Landed if worktree.is_personal(&judged.policy) => {
            Finding::error(Code::Personal, "it has landed, but is a person's own").hint(by_name)
        }
        State::Landed => match returns::sent_back(repo, worktree) {
            Ok(Some(cause)) => cause.with_severity(Severity::Error),
            _ => return Vec::new(),
        },
    };

    vec![finding]
}

/// As [`check`], for what keeps a worktree whatever the state of its commits.
fn check_folder(
    session: &Session,
    worktree: &Worktree,
    asked: Asked,
    spared: &[Process],
) -> Result<Option<Dirt>> {
    let repo = &session.repo;
    let mut findings = Vec::from_iter(is_a_target(session, worktree)?);
    let Some(checkout) = &worktree.checkout else {
        refuse_on_error(findings)?;
        return Ok(None);
    };

    findings.extend(
        stands_in(session, worktree, checkout, asked).or_else(|| in_use(checkout, asked, spared)),
    );
    findings.extend(worktree_lock(worktree, checkout, asked));

    let dirt = worktree.sound().map(|checkout| repo.dirt(checkout, Scope::Everything)).transpose();
    let dirt = match asked {
        // If git cannot tell, every file that is not HEAD's goes to the trash.
        Asked::Abandon => dirt.unwrap_or_default(),
        _ => dirt.context("its uncommitted files cannot be told")?,
    };
    let must_be_clean = dirt.as_ref().filter(|_| asked != Asked::Abandon);
    // Where git has listed its files, those show a worktree inside it with no look at all the others.
    let inner = match must_be_clean {
        Some(dirt) if !git_dir::has_submodules(&checkout.git_dir) => {
            repository_among(checkout, dirt)?
        }
        Some(dirt) => worktree_inside(repo, checkout)?.or(repository_among(checkout, dirt)?),
        None => worktree_inside(repo, checkout)?,
    };
    findings.extend(inner.as_deref().map(nested));

    if let Some(dirt) = must_be_clean
        && let Some(dirty) = problems::dirty(checkout, dirt)
    {
        let commit = problems::commit_hint(checkout, &dirt.hidden);
        let abandon = worktree.command("reap --abandon");
        findings.push(dirty.hint(format!("{commit}, or `{abandon}` moves them to the trash")));
    }
    refuse_on_error(findings)?;
    Ok(dirt)
}

fn is_a_target(session: &Session, worktree: &Worktree) -> Result<Option<Finding>> {
    let Some(branch) = worktree.own_branch() else { return Ok(None) };
    for name in session.aiming_at(branch)?.iter().filter(|name| name.as_str() != worktree.name) {
        if let Ok(Some(other)) = Assignment::named(&session.repo, name)
            && other.target == *branch
        {
            let finding = Finding::error(Code::InUse, format!("{branch} is the target of {name}"));
            return Ok(Some(
                finding.hint(hint!("`{}` first", other.command("land").with("--reap"))),
            ));
        }
    }
    Ok(None)
}

fn stands_in(
    session: &Session,
    worktree: &Worktree,
    checkout: &Checkout,
    asked: Asked,
) -> Option<Finding> {
    session.environment.folder.starts_with(&checkout.root).then(|| {
        let reap =
            worktree.command(if asked == Asked::Abandon { "reap --abandon" } else { "reap" });
        let outside = session.repo.project_folder();
        let text = format!("`cd {} && {reap}`", shell(outside.display()));
        Finding::error(Code::InUse, "this command is running in it")
            .hint(Hint::new(text, &[reap.in_folder(&outside).steps()]))
    })
}

fn in_use(checkout: &Checkout, asked: Asked, spared: &[Process]) -> Option<Finding> {
    let host = if asked == Asked::ByHost { processes::ancestors() } else { Vec::new() };
    let mut inside = processes::all();
    inside.retain(|process| {
        process.folder.starts_with(&checkout.root)
            && !host.contains(&process.id)
            && !spared.contains(process)
    });
    if inside.is_empty() {
        return None;
    }

    let names = wording::list(
        inside.iter().map(|process| format!("{} (pid {})", process.name, process.id)),
    );
    let finding = Finding::error(Code::InUse, format!("it is the working folder of {names}"));
    Some(finding.hint("run the command again when they have left it"))
}

/// Hosts lock their worktrees with a reason that names their process, and may die without unlocking.
fn worktree_lock(worktree: &Worktree, checkout: &Checkout, asked: Asked) -> Option<Finding> {
    let reason = checkout.lock_reason()?;
    let said = if reason.is_empty() {
        "it is locked".to_owned()
    } else {
        format!("it is locked: {reason}")
    };

    match pid_in(&reason) {
        Some(pid) if processes::is_dead(pid) => {
            let finding = Finding::error(Code::Locked, format!("{said}; that process is dead"));
            let hint = hint!("`{}` removes it", worktree.command("reap"));
            (asked == Asked::Sweep).then(|| finding.hint(hint))
        }
        Some(pid) if asked == Asked::ByHost && processes::ancestors().contains(&pid) => None,
        _ => {
            let unlock = Next::new(Who::Owner, "git worktree unlock").arg(checkout.root.display());
            Some(
                Finding::error(Code::Locked, said).hint(hint!("if nothing needs it, `{}`", unlock)),
            )
        }
    }
}

fn pid_in(reason: &str) -> Option<u32> {
    reason.to_lowercase().split("pid").skip(1).find_map(|rest| {
        let rest = rest.trim_start_matches([' ', ':', '=']);
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

fn nested(path: &Path) -> Finding {
    let message = format!("another worktree or repository lies inside it: {}", path.display());
    Finding::error(Code::Nested, message).hint("reap or move that one first")
}

fn worktree_inside(repo: &Repo, checkout: &Checkout) -> Result<Option<PathBuf>> {
    let others = repo.checkouts()?.into_iter().filter(|other| other != checkout);
    Ok(others
        .map(|other| other.root)
        .find(|root| root.starts_with(&checkout.root) && root.exists()))
}

/// A repository among the ignored and untracked files.
fn repository_among(checkout: &Checkout, dirt: &Dirt) -> Result<Option<PathBuf>> {
    for path in dirt.ignored.iter().chain(&dirt.untracked) {
        let walk = walkdir::WalkDir::new(path.on_disk(&checkout.root)).follow_root_links(false);
        // A folder that cannot be read goes to the trash whole.
        for folder in walk.into_iter().filter_entry(|entry| entry.file_type().is_dir()).flatten() {
            let folder = folder.into_path();
            if git::is_repository(&folder) {
                return Ok(Some(folder));
            }
        }
    }
    Ok(None)
}
