//! `git msd hook`

use std::path::Path;

use serde_json::Value;

use crate::base::decode;
use crate::base::limits::PAYLOAD_BYTES;
use crate::cli::invocation::{self, Invocation};
use crate::cli::owner_flags::Flags;
use crate::cli::render::{self, Output};
use crate::finding::{Code, Finding, Result};
use crate::guard::git_hooks;
use crate::hosts::{Agent, Payload, Tool, payload};
use crate::policy::Reason;
use crate::task::session::{Environment, Session};
use crate::task::store::lock;
use crate::work::commands::{brief, dispatch, news, reap, report};
use crate::work::lifecycle::removable::Asked;

/// The git hooks and the hosts' hooks, besides the guard, that `git msd install` sets up
#[derive(clap::Args)]
#[command(
    after_help = "Example, as a line in a hook of your own:\n  git-msd hook pre-commit || exit 1"
)]
pub struct Args {
    /// The hook that is running
    #[arg(value_enum)]
    event: Event,
    /// With pre-commit: commit in spite of a broken rule, as `MSD_ACCEPT=breaks-rule` does
    #[arg(long, value_name = "CODE", value_parser = [Code::BreaksRule.name()])]
    accept: Option<String>,
    /// What git passes to the hook
    #[arg(allow_hyphen_values = true)]
    args: Vec<std::ffi::OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Event {
    PreCommit,
    PrePush,
    AgentStart,
    AfterTool,
    AgentStop,
    WorktreeCreate,
    WorktreeRemove,
    WorktreeIdle,
}

impl Args {
    pub fn after_tool() -> Self {
        Self { event: Event::AfterTool, accept: None, args: Vec::new() }
    }

    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let hook = match self.event {
            Event::PreCommit | Event::PrePush => {
                return self.git_hook(invocation).map(Output::of);
            }
            Event::AgentStart => start_agent,
            Event::AfterTool => tell_news,
            Event::AgentStop => stop_agent,
            Event::WorktreeCreate => create_worktree,
            Event::WorktreeRemove => remove_worktree,
            Event::WorktreeIdle => remove_if_idle,
        };
        hook(invocation, &payload::read(invocation::piped_input("a host's payload")?)?)
    }

    fn git_hook(&self, invocation: &Invocation) -> Result<Vec<Finding>> {
        let session = invocation.session()?;
        // What an owner's command does has been judged already.
        if session.repo.is_private()
            || lock::is_running(&session.repo, invocation.owner_mark.as_deref())
        {
            return Ok(Vec::new());
        }
        if self.event == Event::PreCommit {
            return git_hooks::pre_commit(&session, |code| {
                self.accept.is_some() || invocation.accepts(code)
            });
        }

        let updates =
            decode::read_bytes(invocation::piped_input("git's list of refs")?, PAYLOAD_BYTES)?;
        git_hooks::pre_push(&session, &String::from_utf8_lossy(&updates)).map(|()| Vec::new())
    }
}

/// As if the agent itself had called.
fn environment_of(invocation: &Invocation, agent: &Agent) -> Environment {
    let mut environment = invocation.environment.clone();
    environment.folder = environment.real_path(agent.folder.as_deref().unwrap_or(".".as_ref()));
    environment.narrowing.agent_type = agent.kind.clone();
    environment
}

/// `None` outside a repository, where a user's own settings call these hooks too.
fn session_of(invocation: &Invocation, agent: &Agent) -> Result<Option<Session>> {
    match Session::open(&environment_of(invocation, agent)) {
        Err(error) if error.has(Code::NotARepo) => Ok(None),
        opened => opened.map(Some),
    }
}

fn start_agent(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let agent = Agent::of(payload);
    let brief = session_of(invocation, &agent)?.as_ref().map(brief::run).transpose()?;
    let brief = brief.filter(|brief| brief.is_relevant);
    // The brief has all of it. If it cannot be marked so, the agent hears it twice.
    let _ = news::take(&environment_of(invocation, &agent), &agent.listener(), &[]);
    Ok(brief.map(|brief| render::agent::context(&agent, &brief)).unwrap_or_default())
}

fn tell_news(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let agent = Agent::of(payload);
    let edited = match Payload::parse(payload).map(|call| call.tool) {
        Ok(Tool::Edit(files)) => files,
        Ok(Tool::EditFound(file)) => vec![file],
        _ => Vec::new(),
    };
    let news = news::take(&environment_of(invocation, &agent), &agent.listener(), &edited)?;
    Ok(if news.is_empty() { Output::default() } else { render::agent::news(&agent, &news) })
}

fn stop_agent(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let agent = Agent::of(payload);
    let session =
        session_of(invocation, &agent)?.filter(|_| !agent.was_sent_back && !agent.was_interrupted);
    let Some(session) = session else { return Ok(Output::default()) };

    // A helper that only looks around in a worker's worktree does not answer for the work.
    let is_isolated =
        session.repo.here.root.as_ref().is_some_and(|root| agent.is_isolated_in(root));
    let findings = report::unfinished(&session, |caller| {
        let has_role =
            caller.authority.roles.iter().any(|(_, why)| matches!(why, Reason::AgentType(_)));
        !agent.is_subagent() || has_role || is_isolated
    })?;

    let is_idle = is_isolated && findings.iter().all(|finding| finding.code == Code::Empty);
    if findings.is_empty() || is_idle {
        return Ok(Output::default());
    }
    Ok(render::agent::back_to_work(&agent, &findings))
}

fn create_worktree(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let name = payload::required(payload, "name")?;
    let folder = payload::string(payload, &["cwd"]).unwrap_or(".");
    let folder = invocation.environment.real_path(folder.as_ref());
    let environment = Environment { folder, ..invocation.environment.clone() };
    Flags::USUAL
        .run_in(&environment, invocation, |transaction| dispatch::run_for_host(transaction, name))
}

fn remove_worktree(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let path = payload::required(payload, "worktree_path")?;
    remove(invocation, &invocation.environment.real_path(path.as_ref()))
}

/// A subagent's own worktree goes if nothing was done in it, as it would without our hooks.
fn remove_if_idle(invocation: &Invocation, payload: &Value) -> Result<Output> {
    let agent = Agent::of(payload);
    if let Some(session) = session_of(invocation, &agent)?
        && let Some(checkout) =
            session.repo.here.checkout().filter(|checkout| agent.is_isolated_in(&checkout.root))
        && reap::is_idle(&session, &checkout)?
    {
        // The host reads stdout as an answer.
        return Ok(Output::of(remove(invocation, &checkout.root)?.findings));
    }
    Ok(Output::default())
}

fn remove(invocation: &Invocation, path: &Path) -> Result<Output> {
    let environment = invocation.environment.as_owner_of(path)?;
    let request = reap::Request {
        names: vec![path.to_owned()],
        asked: Asked::ByHost,
        tears_down: true,
        fetch: false,
    };
    Flags::USUAL.run_in(&environment, invocation, |transaction| reap::run(transaction, &request))
}
