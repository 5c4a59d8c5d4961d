//! Whether one pattern matches all that another does, which tells widening a rule from narrowing it.
//! A yes is certain. A no may only mean that the two are written too differently to tell.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{Ast, Concat};

use super::glob::{PathGlob, SPECIAL};
use crate::base::repo_path::RepoPath;

const MOST_ALTERNATIVES: usize = 256;

/// Whether the list `wide` covers every path that the list `narrow` does. `is_folder` lets `src/**`
/// stand for `src`.
pub fn includes_all(
    wide: &[PathGlob],
    narrow: &[PathGlob],
    is_folder: &dyn Fn(&RepoPath) -> bool,
) -> bool {
    if wide == narrow {
        return true;
    }

    let side = |globs: &[PathGlob], is_negated: bool| -> Vec<String> {
        let chosen = globs.iter().filter(|glob| glob.is_negated() == is_negated);
        chosen.flat_map(|glob| alternatives(glob.body())).collect()
    };
    let holds = |wide: Vec<String>, narrow: Vec<String>| {
        narrow.iter().all(|glob| wide.iter().any(|other| of_globs(other, glob, is_folder)))
    };

    // What `narrow` takes back in after an exclusion, `wide` might still leave out.
    let excluded = side(wide, true);
    let mut after_exclusion =
        narrow.iter().skip_while(|glob| glob.is_negated()).skip_while(|glob| !glob.is_negated());
    if !excluded.is_empty() && after_exclusion.any(|glob| !glob.is_negated()) {
        return false;
    }

    holds(side(wide, false), side(narrow, false)) && holds(side(narrow, true), excluded)
}

/// The glob with its `{a,b}` groups written out.
fn alternatives(glob: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![glob.to_owned()];

    while let Some(pattern) = pending.pop() {
        if glob.contains(['\\', '[']) || done.len() + pending.len() > MOST_ALTERNATIVES {
            return vec![glob.to_owned()];
        }
        let group =
            pattern.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match group {
            Some(((head, choices), tail)) => {
                pending.extend(choices.split(',').map(|choice| format!("{head}{choice}{tail}")));
            }
            None => done.push(pattern),
        }
    }
    done
}

fn of_globs(wide: &str, narrow: &str, is_folder: &dyn Fn(&RepoPath) -> bool) -> bool {
    if wide == narrow {
        return true;
    }
    if narrow.contains('{') {
        return wide == "**";
    }

    let mut parts: Vec<_> = narrow.split('/').collect();
    if !narrow.contains(SPECIAL) && is_folder(&RepoPath::new(narrow)) {
        parts.push("*");
    }

    // A glob also covers what lies in a folder that it matches, so `a/**` is `a/*`.
    let mut wide: Vec<_> = wide.split('/').collect();
    for all in [&mut wide, &mut parts] {
        if let Some(last @ &mut "**") = all.last_mut() {
            *last = "*";
        }
    }

    // The numbers of `narrow`'s parts that the parts of `wide` so far can stand for.
    let mut taken = vec![0];
    for wide_part in wide {
        let Some(&fewest) = taken.first() else { return false };
        taken = match wide_part {
            "**" => (fewest..=parts.len()).collect(),
            _ => {
                let fits =
                    |at: &usize| parts.get(*at).is_some_and(|part| of_names(wide_part, part));
                taken.into_iter().filter(fits).map(|at| at + 1).collect()
            }
        };
    }
    !taken.is_empty()
}

fn of_names(wide: &str, narrow: &str) -> bool {
    if narrow == "**" {
        return false;
    }
    if wide == narrow || wide == "*" {
        return true;
    }

    // Only a `*` can stand for a wildcard of the other glob.
    let is_comparable = !narrow.contains(SPECIAL)
        || !wide.contains(&SPECIAL[1..]) && !narrow.contains(&SPECIAL[2..]);
    is_comparable && PathGlob::try_from(wide.to_owned()).is_ok_and(|glob| glob.is_match(narrow))
}

pub(super) fn of_regexes(wide: &str, narrow: &str) -> bool {
    const ANY_CASE: &str = "(?i)";

    if wide == narrow {
        return true;
    }
    let (wide, narrow) = match wide.strip_prefix(ANY_CASE) {
        Some(rest) if !narrow.contains("[^") => (rest, narrow.trim_start_matches(ANY_CASE)),
        _ => (wide, narrow),
    };

    // Another flag would change the meaning of whatever follows it.
    let has_flags = |source: &str| source.replace("(?:", "").contains("(?");
    if has_flags(wide) || has_flags(narrow) {
        return wide.starts_with(&format!("{narrow}|"));
    }
    match (Parser::new().parse(wide), Parser::new().parse(narrow)) {
        (Ok(wide), Ok(narrow)) => of_trees(&wide, &narrow),
        _ => false,
    }
}

fn of_trees(wide: &Ast, narrow: &Ast) -> bool {
    match (wide, narrow) {
        (Ast::Group(group), _) => of_trees(&group.ast, narrow),
        (_, Ast::Group(group)) => of_trees(wide, &group.ast),
        (_, Ast::Alternation(all)) => all.asts.iter().all(|one| of_trees(wide, one)),
        (Ast::Alternation(all), _) => all.asts.iter().any(|one| of_trees(one, narrow)),
        (Ast::Concat(wide), Ast::Concat(narrow)) => of_sequences(&wide.asts, &narrow.asts),
        _ => wide.to_string() == narrow.to_string(),
    }
}

/// Item for item, or with one item of `wide` for a stretch of `narrow`: `a(bc|d)e` includes `abce`.
fn of_sequences(wide: &[Ast], narrow: &[Ast]) -> bool {
    let fits = |(wide, narrow): &(&Ast, &Ast)| of_trees(wide, narrow);
    let head = wide.iter().zip(narrow).take_while(fits).count();
    let (wide, narrow) = (&wide[head..], &narrow[head..]);
    let tail = wide.iter().rev().zip(narrow.iter().rev()).take_while(fits).count();

    match (&wide[..wide.len() - tail], &narrow[..narrow.len() - tail]) {
        ([], []) => true,
        ([group @ Ast::Group(_)], stretch @ [first, _, ..]) => {
            of_trees(group, &Ast::concat(Concat { span: *first.span(), asts: stretch.to_vec() }))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn includes(wide: &str, narrow: &str) -> bool {
        let [wide, narrow] = [wide, narrow].map(|list| {
            list.split(' ').map(|glob| glob.to_owned().try_into().unwrap()).collect::<Vec<_>>()
        });
        includes_all(&wide, &narrow, &|path| path.text() == "src")
    }

    #[test]
    fn a_wider_glob_includes_a_narrower_one_and_not_the_reverse() {
        for (wide, narrow) in [
            ("**", "src"),
            ("src", "src/a/*.rs"),
            ("src/**/*.rs", "src/*.rs"),
            ("**/*.rs", "src/**/a*.rs"),
            ("src/*.{js,ts}", "src/*.js"),
            ("Makefile", "Makefile/**"),
            ("src", "src !src/gen"),
            ("src !src/gen/a", "src !src/gen"),
        ] {
            assert!(includes(wide, narrow) && !includes(narrow, wide), "{wide} and {narrow}");
        }
        assert!(includes("src/**", "src"));
        assert!(!includes("*/a", "**/a"));
    }

    #[test]
    fn a_further_alternative_widens_an_expression() {
        for (wide, narrow) in
            [("a|b", "b"), (r"\b(log|warn)\(", r"\blog\("), ("(?i)todo", "todo"), ("a|b|c", "c|a")]
        {
            assert!(of_regexes(wide, narrow) && !of_regexes(narrow, wide), "{wide} and {narrow}");
        }
    }
}
