//! The files and folders that a record's text names.

use crate::base::markdown::Block;
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;

/// Names that many folders have a file of, so that the bare name points at none of them.
const COMMON_STEMS: &[&str] = &["__init__", "index", "lib", "main", "mod", "package", "readme"];

/// `more` is text from outside the blocks, such as the values of the front matter.
pub fn find<'t>(
    record: &RepoPath,
    blocks: &'t [Block],
    more: impl Iterator<Item = &'t str>,
) -> Vec<String> {
    let is_edge = |c: char| c.is_whitespace() || "`'\"()[]<>,;:|=#“”‘’".contains(c);
    let texts = blocks.iter().map(|block| block.text.as_str()).chain(more);
    let words = texts.flat_map(|text| text.split(is_edge));
    let words = words.map(|word| word.trim_end_matches(['.', '!', '?']).trim_start_matches("./"));

    // A link leads from the record's own folder.
    let targets = blocks.iter().flat_map(|block| &block.links).filter(|link| !link.contains(':'));
    let targets = targets.filter_map(|link| {
        let target = link.split('#').next().filter(|target| !target.is_empty())?;
        let folder = if target.starts_with('/') { RepoPath::default() } else { record.parent() };
        Some(format!("/{}", RepoPath::normal(&format!("{folder}/{target}"))?))
    });

    let mut found: Vec<_> = words
        .filter(|word| word.contains(['/', '.']) && !word.starts_with("//") && word.len() > 2)
        .map(String::from)
        .chain(targets)
        .collect();
    found.sort_unstable();
    found.dedup();
    found
}

pub fn names(mention: &str, path: &str) -> bool {
    let name = mention.trim_start_matches('/').trim_end_matches("/**").trim_end_matches(['/', '*']);
    let name = name.trim_end_matches('/');
    if name.contains('*') {
        return is_matched_by(name, path);
    }

    // The file itself, its folder, or the one above that. All of `src/` is too much to be close.
    if !name.is_empty()
        && let Some(below) = path.strip_prefix(name)
    {
        let farthest = if name.contains('/') { 2 } else { 1 };
        if below.is_empty() || below.starts_with('/') && below.matches('/').count() <= farthest {
            return true;
        }
    }

    // People leave out the start of a path.
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    !mention.starts_with('/')
        && !COMMON_STEMS.contains(&stem.as_str())
        && path.strip_suffix(name).is_some_and(|above| above.ends_with('/'))
}

/// A glob such as `*.ts` is about a kind of file, and not about a place.
fn is_matched_by(glob: &str, path: &str) -> bool {
    glob.contains('/')
        && !glob.starts_with('*')
        && path.starts_with(glob.split(['*', '{', '?']).next().unwrap_or_default())
        && PathGlob::try_from(glob.to_owned()).is_ok_and(|glob| glob.matches(&RepoPath::new(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_names_the_file_or_a_folder_close_above_it() {
        for (mention, path, is_named) in [
            ("src/db/pool.rs", "src/db/pool.rs", true),
            ("pool.rs", "src/db/pool.rs", true),
            ("src/db/", "src/db/sql/query.rs", true),
            ("src/**/*.rs", "src/db/pool.rs", true),
            ("src/", "src/db/pool.rs", false),
            ("src/db", "src/dbx/pool.rs", false),
            ("index.ts", "src/db/index.ts", false),
            ("*.rs", "pool.rs", false),
        ] {
            assert_eq!(names(mention, path), is_named, "{mention} for {path}");
        }
    }
}
