//! What a running agent has not been told yet. It is asked after each tool call, so with nothing to
//! say it opens no repository.

use crate::finding::Result;
use crate::git::Location;
use crate::session::{Environment, Session};
use crate::store::{Told, notes};
use crate::worktree::Worktree;
use crate::worktree::returns::{self, Return};

#[derive(Default)]
pub struct News {
    pub returned: Vec<Return>,
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.returned.is_empty()
    }
}

/// For the agent called `listener`, which stands in the environment's folder. It is then told.
pub fn take(environment: &Environment, listener: String) -> Result<News> {
    let mut news = News::default();
    let Some(location) = Location::find(&environment.folder, &[])?.filter(Location::is_linked)
    else {
        return Ok(news);
    };
    let Some(checkout) = location.checkout() else { return Ok(news) };
    let told = Told::new(&checkout.git_dir, listener);

    let mut untold = Vec::new();
    for note in notes::all(&checkout.git_dir)? {
        if note.kind.is_return() && told.mark(&note.id)? {
            Told::anyone(&checkout.git_dir).mark(&note.id)?;
            untold.push(note.id);
        }
    }
    if !untold.is_empty() {
        let session = Session::at(location, environment)?;
        news.returned =
            returns::of(&session.repo, &Worktree::of_checkout(&session.repo, checkout))?;
        news.returned.retain(|cause| untold.contains(&cause.id));
    }
    Ok(news)
}
