//! A repository on a forge, as a remote's address names it.

use crate::base::escape::uri;

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub host: String,
    /// Such as `owner/name`.
    pub path: String,
}

impl Project {
    /// `None` for a local path, or a host that is only an alias.
    pub fn at(address: &str) -> Option<Self> {
        let (authority, path) = match address.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => address.split_once(':')?,
        };

        // A name and a token may stand before the host, and must not be printed.
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/').trim_end_matches(".git");
        (uri(host) == host && host.contains('.'))
            .then(|| Self { host: host.to_lowercase(), path: path.to_owned() })
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    pub fn web_address(&self) -> String {
        format!("https://{}/{}", self.host, uri(&self.path))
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
            assert_eq!(Project::at(remote).unwrap().web_address(), "https://github.com/o/r");
        }
        assert_eq!(Project::at("../origin"), None);
    }
}
