//! What a command takes from its process: the folder, the environment, the clock and the terminal.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::base::escape::uri;
use crate::cli::render::{Format, View};
use crate::finding::{Code, Context, Finding, Next, Result};
use crate::git::{GitEnvironment, OWNER_MARK};
use crate::policy::{Narrowing, RoleName};
use crate::task::session::{Environment, Session};

#[derive(Clone)]
pub struct Invocation {
    pub environment: Environment,
    pub format: Format,
    pub color: clap::ColorChoice,
    /// Set when a hook of an owner's command is the caller.
    pub owner_mark: Option<String>,
    /// Builds the description of the whole command line, for the man pages and completions.
    pub grammar: fn() -> clap::Command,
}

impl Invocation {
    /// `role` is the value of `--role`.
    pub fn new(
        format: Format,
        color: clap::ColorChoice,
        role: Option<&str>,
        grammar: fn() -> clap::Command,
    ) -> Result<Self> {
        let folder =
            std::env::current_dir().context("the current folder is gone or cannot be read")?;
        let folder = dunce::simplified(&folder).to_owned();

        let narrowing = Narrowing {
            flag: role.map(RoleName::new),
            variable: text_variable("MSD_ROLE").map(RoleName::from),
            ..Narrowing::default()
        };
        let environment = Environment {
            home: std::env::home_dir(),
            git: git_environment(&folder),
            narrowing,
            now: Timestamp::now(),
            folder_variable: |name| variable(name).map(PathBuf::from),
            folder,
        };
        Ok(Self { environment, format, color, owner_mark: text_variable(OWNER_MARK), grammar })
    }

    pub fn session(&self) -> Result<Session> {
        Session::open(&self.environment)
    }

    /// The command as it was typed, ready to paste in another folder.
    pub fn command_line(&self) -> Next {
        let mut line = Next::owner("");
        let mut is_ours = true;
        for arg in std::env::args_os().skip(1).map(PathBuf::from) {
            is_ours &= arg != Path::new("--");
            let is_relative = is_ours && (arg.starts_with(".") || arg.starts_with(".."));
            let arg = if is_relative { self.environment.real_path(&arg) } else { arg };
            line = line.arg(arg.display());
        }
        line
    }

    /// Whether `MSD_ACCEPT` names this code. Under `git commit`, a hook can be given no flag.
    pub fn accepts(&self, code: Code) -> bool {
        text_variable("MSD_ACCEPT")
            .is_some_and(|codes| codes.split([',', ' ']).any(|listed| listed == code.name()))
    }

    /// For what prints another program's output, or draws on the terminal.
    pub fn require_human_format(&self, what: &str) -> Result<()> {
        if self.format != Format::Human {
            return Err(
                Finding::error(Code::Usage, format!("{what} has no --format but human")).into()
            );
        }
        Ok(())
    }

    pub fn view(&self) -> View {
        View {
            format: self.format,
            width: width(),
            now: self.environment.now,
            files_on_the_web: files_on_the_web(),
        }
    }
}

fn git_environment(folder: &Path) -> GitEnvironment {
    let path = |name| variable(name).map(|value| folder.join(value));
    GitEnvironment {
        shared_commits: None,
        git_dir: path("GIT_DIR"),
        work_tree: path("GIT_WORK_TREE"),
        common_dir: path("GIT_COMMON_DIR"),
        index_file: path("GIT_INDEX_FILE"),
        ceilings: variable("GIT_CEILING_DIRECTORIES")
            .iter()
            .flat_map(std::env::split_paths)
            .collect(),
        config_parameters: text_variable("GIT_CONFIG_PARAMETERS"),
    }
}

/// At the commit that a job of GitHub's or GitLab's is for.
fn files_on_the_web() -> Option<String> {
    let link = |project: String, files: &str, commit: &str| {
        let (scheme, rest) =
            project.split_once("://").filter(|(scheme, _)| ["http", "https"].contains(scheme))?;
        let (host, path) = rest.split_once('/')?;
        let host: Vec<_> = host.split(':').map(uri).collect();
        Some(format!(
            "{scheme}://{}/{}/{files}/{}/",
            host.join(":"),
            uri(path),
            uri(&text_variable(commit)?)
        ))
    };
    match text_variable("GITHUB_SERVER_URL").zip(text_variable("GITHUB_REPOSITORY")) {
        Some((server, project)) => link(format!("{server}/{project}"), "blob", "GITHUB_SHA"),
        None => link(text_variable("CI_PROJECT_URL")?, "-/blob", "CI_COMMIT_SHA"),
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn text_variable(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().into_owned())
}

/// The width of the terminal that results go to; `COLUMNS` overrides it.
fn width() -> Option<usize> {
    let stated = text_variable("COLUMNS").and_then(|columns| columns.parse().ok());
    stated.filter(|&columns| columns > 0).or_else(|| {
        let (width, _) = terminal_size::terminal_size_of(io::stdout())?;
        Some(width.0.into())
    })
}

/// Standard input, unless it is a terminal that nobody has been asked to type into.
pub fn piped_input(what: &str) -> Result<io::Stdin> {
    if io::stdin().is_terminal() {
        return Err(
            Finding::error(Code::Usage, format!("expected {what} on standard input")).into()
        );
    }
    Ok(io::stdin())
}
