//! `git msd records draft`

use crate::base::capability::Capability;
use crate::cli::invocation::Invocation;
use crate::cli::judge_flags::JudgeFlags;
use crate::cli::progress::Bar;
use crate::cli::render::{self, Output, verdicts};
use crate::decisions::authoring::{self, draft};
use crate::decisions::commands::triage::{PrintedPrompt, Report};
use crate::decisions::triage::judge::Judge;
use crate::finding::{Answer, Code, Finding, Result};
use crate::git;
use crate::policy::Policy;
use crate::task::Mode;

#[derive(clap::Args)]
pub struct Args {
    /// The records' file stems, numbers or paths [default: all that are in force]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The model command, which is sent each record and the names of the repository's folders [default: git's msd.judge]
    #[arg(long, value_name = "CMD")]
    judge: Option<String>,
    #[command(flatten)]
    running: JudgeFlags,
    /// Print what the judge would be asked, for an agent to answer itself
    #[arg(long)]
    print_prompt: bool,
    /// Ask no judge, and make these records' drafted rules bind
    #[arg(long, requires = "ids", conflicts_with_all = ["judge", "print_prompt"])]
    bind: bool,
    /// Ask the judge and print the sidecars, but write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    /// `is_of_repository` says that the policy is that of the repository at hand.
    pub fn run(
        &self,
        invocation: &Invocation,
        policy: &Policy,
        is_of_repository: bool,
    ) -> Result<Output> {
        let environment = &invocation.environment;
        if self.bind {
            let written = draft::bind(&invocation.session()?, &self.ids, Mode::new(self.dry_run))?;
            return Ok(render::files::written(&written, &environment.folder));
        }
        let session = invocation.session().ok();
        let repo = session.as_ref().map(|session| &session.repo);
        let library = draft::Library {
            policy,
            repo: repo.filter(|_| is_of_repository),
            today: environment.today(),
        };
        let (records, problems) = library.records(&self.ids)?;

        if self.print_prompt {
            let proposals = library
                .prompts(&records)?
                .into_iter()
                .map(|(id, prompt)| PrintedPrompt { id, prompt })
                .collect();
            return Ok(verdicts::prompts(Report {
                proposals,
                answer: Answer::of(&problems),
                problems,
            }));
        }

        let mode = Mode::new(self.dry_run);
        session
            .iter()
            .try_for_each(|session| authoring::permit(session, Capability::Policy, mode))?;
        let configured = || {
            repo.map_or_else(
                || git::users_setting(&environment.folder, "msd.judge"),
                |repo| repo.config("msd.judge"),
            )
        };
        let Some(command) =
            self.judge.clone().or_else(configured).filter(|command| !command.trim().is_empty())
        else {
            let hint = "name a model command with `--judge CMD`, or answer `ID --print-prompt` yourself and pass `ID --judge 'cat ANSWER'`";
            return Err(Finding::error(Code::Usage, "there is no judge to ask").hint(hint).into());
        };

        let judge = Judge { command, timeout: self.running.judge_timeout };
        let request =
            draft::Request { judge, jobs: self.running.jobs.get(), progress: &Bar::from_steps(1) };
        let mut report = library.draft(&records, &request, mode)?;
        report.findings.extend(problems);
        Ok(render::drafts::drafted(&report))
    }
}
