//! The command that opens a pull request. It is run wherever the owner stands, so it pushes nothing.

use crate::base::wording;
use crate::finding::{Next, Result, Who};
use crate::git::{RemoteBranch, Repo};
use crate::task::store::Assignment;
use crate::work::worktree::{Judgement, Worktree};

/// A title or a description is cut to so many characters.
const TITLE: usize = 72;
const DESCRIPTION: usize = 400;

pub struct PullRequest<'a> {
    pub worktree: &'a Worktree,
    pub judged: &'a Judgement,
    pub head: &'a RemoteBranch,
    /// Where the work that it is stacked on has been published.
    pub below: Option<&'a RemoteBranch>,
}

impl PullRequest<'_> {
    /// For the forge that the remote seems to be.
    pub fn command(&self, repo: &Repo) -> Result<Next> {
        let upstream = repo.upstream(&self.judged.target);
        let project = repo.project_of(&upstream.remote);
        let fork = repo
            .project_pushed_to(&self.head.remote)
            .filter(|pushed_to| project.as_ref().is_some_and(|project| project != pushed_to));

        // A branch in a fork cannot be the base of a pull request to the project.
        let is_in_project =
            |below: &&RemoteBranch| repo.project_pushed_to(&below.remote) == project;
        let base = &self.below.filter(is_in_project).unwrap_or(&upstream).branch;

        // With several remotes, each program has its own idea of which is the project.
        let project =
            project.filter(|_| fork.is_some() || repo.values_of("remote", "url").len() > 1);
        let address = repo.remote_url(&self.head.remote).unwrap_or(self.head.remote.clone());
        let is_gitlab = repo
            .project_pushed_to(&self.head.remote)
            .map_or(address, |project| project.host)
            .contains("gitlab");
        let (title, description) = self.words(repo)?;
        let option = |command: Next, name: &str, value: Option<String>| {
            value.map_or(command.clone(), |value| command.with(name).arg(value))
        };

        if is_gitlab {
            // `--fill` would push the HEAD of the folder that it is run in.
            let command = Next::new(Who::Owner, "glab mr create --source-branch")
                .arg(&self.head.branch)
                .with("--target-branch")
                .arg(base);
            let project = project.map(|project| project.web_address());
            let source = fork.map(|fork| fork.web_address()).or(project.clone());
            let command = option(option(command, "--repo", project), "--head", source);
            return Ok(command
                .with("--title")
                .arg(title)
                .with("--description")
                .arg(description)
                .with("--yes"));
        }

        // `--fill` reads the commits of the local branch that has the head's name.
        let can_fill = fork.is_none() && self.worktree.own_branch() == Some(&self.head.branch);
        let head = fork.map_or(self.head.branch.to_string(), |fork| {
            format!("{}:{}", fork.owner(), self.head.branch)
        });
        let command =
            Next::new(Who::Owner, if can_fill { "gh pr create --fill" } else { "gh pr create" })
                .with("--head")
                .arg(head)
                .with("--base")
                .arg(base);
        let command = option(
            command,
            "--repo",
            project.map(|project| format!("{}/{}", project.host, project.path)),
        );
        Ok(if can_fill {
            command
        } else {
            command.with("--title").arg(title).with("--body").arg(description)
        })
    }

    /// From the task's first line, or else from the last commit.
    fn words(&self, repo: &Repo) -> Result<(String, String)> {
        let text = match self.worktree.assignment.as_ref().and_then(Assignment::title) {
            Some(title) => title.to_owned(),
            None => repo.subject(self.judged.work.tip)?,
        };
        Ok((wording::shorten(&text, TITLE), wording::shorten(&text, DESCRIPTION)))
    }
}
