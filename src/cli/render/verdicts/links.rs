//! Links to records that work in a comment, where a relative one leads nowhere.

use crate::base::escape::{markdown_with_code, uri};
use crate::git::Project;
use crate::policy::records::Record;

/// What stands before a file's path; empty if the repository has no known home on the web.
pub struct Links(String);

impl Links {
    /// `given` is where a CI system has said that the files are.
    pub fn to(given: Option<&str>, remote: Option<&str>) -> Self {
        let found = || files_on_the_web(&Project::at(remote?)?);
        Self(given.map(String::from).or_else(found).unwrap_or_default())
    }

    pub fn record(&self, record: &Record) -> String {
        format!(
            "[{}]({}{})",
            markdown_with_code(record.heading()),
            self.0,
            uri(&record.path.text())
        )
    }
}

fn files_on_the_web(project: &Project) -> Option<String> {
    let forges = [("github", "blob"), ("gitlab", "-/blob")];
    let (_, files) = forges.into_iter().find(|(forge, _)| project.host.contains(forge))?;
    Some(format!("{}/{files}/HEAD/", project.web_address()))
}
