//! What it means that an agent has worked, and that no host has called the guard.

use std::path::Path;

use crate::base::{decode, limits, wording};
use crate::finding::{Code, Finding};
use crate::hosts::{HOSTS, Host, settings};
use crate::task::session::Environment;

pub enum Guard {
    /// It was called, or it is not installed.
    Sound,
    /// It is installed for hosts that the agent's command does not name.
    Unused(Finding),
    /// It is installed for the agent's own host.
    Bypassed(Finding),
}

impl Guard {
    pub fn never_called(environment: &Environment, root: &Path, command: &str) -> Self {
        let is_installed = |host: &&Host| {
            let for_user =
                environment.home.iter().map(|home| environment.user_settings(host.user_file, home));
            for_user.chain([root.join(host.file)]).any(|file| settings::has_guard(&file))
        };
        let hosts: Vec<_> = HOSTS.iter().filter(is_installed).map(|host| host.name).collect();
        if hosts.is_empty() {
            return Self::Sound;
        }

        let message = format!(
            "the guard is installed for {}, but was never called while an agent worked",
            wording::list(&hosts)
        );
        let hint = "a host runs no hook in a folder that it does not trust; use the `--agent` line that docs/queue.md gives for it";
        let finding = Finding::error(Code::Unguarded, message).hint(hint);
        let text = with_scripts(environment, root, command);
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        if words.any(|word| hosts.contains(&word)) {
            Self::Bypassed(finding)
        } else {
            Self::Unused(finding)
        }
    }
}

/// The command, and the text of each script whose path it has.
fn with_scripts(environment: &Environment, root: &Path, command: &str) -> String {
    let read = |word: &str| {
        let path =
            match (word.strip_prefix("~/").or(word.strip_prefix("$HOME/")), &environment.home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => root.join(word),
            };
        let file = std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        decode::text(&decode::read_bytes(file, limits::SETTINGS_BYTES).ok()?).ok()
    };
    let scripts = command.split([' ', '\n', ';', '"', '\'']).filter_map(read);
    scripts.fold(command.to_owned(), |text, script| text + "\n" + &script)
}
