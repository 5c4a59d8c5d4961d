//! A repository on a forge, as a remote's address names it.

use gix::url::Scheme;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::base::escape::uri;

/// What people leave unescaped in a password or a path, and the URL parser would refuse or decode.
const LITERAL: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'\\').add(b'?').add(b'#');

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The host's name, with the port if the address is for HTTP and has an unusual one.
    pub host: String,
    /// Such as `owner/name`.
    pub path: String,
}

impl Project {
    /// `None` for a local path, or a host that is only an alias.
    pub fn at(address: &str) -> Option<Self> {
        // In `gcrypt::https://…`, the name of a remote helper stands before the address.
        let address = match gix::url::parse(address) {
            Ok(url) if matches!(url.scheme, Scheme::Helper(_)) => address.split_once("::")?.1,
            _ => address,
        };
        let url = if address.contains("://") {
            gix::url::parse(utf8_percent_encode(address, LITERAL).to_string().as_str())
        } else {
            gix::url::parse(address)
        };
        let url = url.ok()?;

        let name = url.host()?.to_lowercase();
        if uri(&name) != name || !name.contains('.') {
            return None;
        }

        // The port for SSH says nothing about where the forge serves its pages.
        let is_http = matches!(url.scheme, Scheme::Http | Scheme::Https);
        let host = match url.port {
            Some(port) if is_http && url.port != url.scheme.default_port() => {
                format!("{name}:{port}")
            }
            _ => name,
        };
        let path = url.path.to_string().trim_matches('/').trim_end_matches(".git").to_owned();
        Some(Self { host, path })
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
            "https://x:50% p@ss#?@GitHub.com:443/o/r",
            "ssh://git@github.com:2222/o/r",
            "git+ssh://git@github.com/o/r",
            "persistent-https://x:token@github.com/o/r",
            "gcrypt::https://x:token@github.com/o/r",
        ] {
            assert_eq!(Project::at(remote).unwrap().web_address(), "https://github.com/o/r");
        }
        assert_eq!(Project::at("../origin"), None);
        assert_eq!(Project::at("work:o/r"), None);
    }

    #[test]
    fn a_forge_on_an_unusual_port_keeps_it() {
        let project = Project::at("https://x:token@git.example.com:8443/o/r.git").unwrap();
        assert_eq!(project.web_address(), "https://git.example.com:8443/o/r");
    }
}
