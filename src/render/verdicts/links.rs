//! Links to records that work in a comment, where a relative one leads nowhere.

use crate::base::escape::{markdown, uri};
use crate::records::Record;

/// What stands before a file's path; empty if the repository has no known home on the web.
pub struct Links(String);

impl Links {
    pub fn to(remote: Option<&str>) -> Self {
        Self(remote.and_then(files_on_the_web).unwrap_or_default())
    }

    pub fn record(&self, record: &Record) -> String {
        format!("[{}]({}{})", markdown(record.heading()), self.0, uri(&record.path.text()))
    }
}

fn files_on_the_web(remote: &str) -> Option<String> {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => remote.split_once(':')?,
    };

    // A name and a token may stand before the host, and must not reach a comment.
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let project = uri(path.trim_matches('/').trim_end_matches(".git"));
    match host {
        _ if uri(host) != host || !host.contains('.') => None,
        _ if host.contains("github") => Some(format!("https://{host}/{project}/blob/HEAD/")),
        _ if host.contains("gitlab") => Some(format!("https://{host}/{project}/-/blob/HEAD/")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_one_address_and_no_secret() {
        for remote in [
            "git@github.com:o/r.git",
            "ssh://git@github.com:22/o/r",
            "https://x:token@github.com/o/r.git/",
        ] {
            assert_eq!(files_on_the_web(remote).unwrap(), "https://github.com/o/r/blob/HEAD/");
        }
        assert_eq!(files_on_the_web("../origin"), None);
    }
}
