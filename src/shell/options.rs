//! Reading a command's options as getopt and git do: bundled, abbreviated and negated.

use super::word::Word;

/// A command's arguments, read by a spec such as `"n|dry-run m|message= S|gpg-sign?"`.
///
/// Each item gives an option's spellings. `=` marks one that takes a value, and `?` one whose value
/// must be attached. An option is afterwards known by its last spelling. The spec needs only the
/// options that matter, those that take a value, and those whose name starts another's.
#[derive(Default)]
pub struct Options {
    given: Vec<(&'static str, Option<Word>)>,
    pub operands: Vec<Word>,
    /// How many operands came before `--`, if there was one.
    pub dashes: Option<usize>,
}

struct Known(&'static str);

impl Known {
    fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    fn name(&self) -> &'static str {
        self.spellings().last().unwrap_or_default()
    }

    fn find(spec: &'static str, fits: impl Fn(&str) -> bool) -> Option<Self> {
        spec.split_whitespace().map(Self).find(|known| known.spellings().any(&fits))
    }

    fn long(spec: &'static str, given: &str) -> Option<Self> {
        let abbreviated = || Self::find(spec, |name| name.len() > 1 && name.starts_with(given));
        Self::find(spec, |name| name.len() > 1 && name == given).or_else(abbreviated)
    }
}

impl Options {
    /// Options may stand anywhere before `--`.
    pub fn anywhere(spec: &'static str, words: &[Word]) -> Self {
        Self::read(spec, words, false)
    }

    /// Options end at the first operand, as for a program that runs another.
    pub fn leading(spec: &'static str, words: &[Word]) -> Self {
        Self::read(spec, words, true)
    }

    fn read(spec: &'static str, words: &[Word], stop_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.text.as_str() {
                "--" => {
                    options.dashes = Some(options.operands.len());
                    break;
                }
                "--end-of-options" => break,
                long if long.starts_with("--") => options.read_long(spec, word, &mut words),
                short if short.len() > 1 && short.starts_with('-') => {
                    options.read_bundle(spec, word, &mut words);
                }
                _ => {
                    options.operands.push(word.clone());
                    if stop_at_operand {
                        break;
                    }
                }
            }
        }

        options.operands.extend(words.cloned());
        options
    }

    fn read_long(
        &mut self,
        spec: &'static str,
        word: &Word,
        rest: &mut std::slice::Iter<'_, Word>,
    ) {
        let name = word.text[2..].split('=').next().unwrap_or_default();
        if let Some(known) = Known::long(spec, name) {
            let attached = word.text.contains('=').then(|| word.after(name.len() + 3));
            let value =
                attached.or_else(|| known.0.ends_with('=').then(|| rest.next().cloned())?);
            self.given.push((known.name(), value));
        } else if let Some(known) =
            name.strip_prefix("no-").and_then(|name| Known::long(spec, name))
        {
            self.given.retain(|(name, _)| *name != known.name());
        }
    }

    fn read_bundle(
        &mut self,
        spec: &'static str,
        word: &Word,
        rest: &mut std::slice::Iter<'_, Word>,
    ) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let Some(known) = Known::find(spec, |name| name.chars().eq([letter])) else { continue };
            if !known.0.ends_with(['=', '?']) {
                self.given.push((known.name(), None));
                continue;
            }
            let attached = Some(word.after(at + 1)).filter(|value| !value.text.is_empty());
            let value =
                attached.or_else(|| known.0.ends_with('=').then(|| rest.next().cloned())?);
            self.given.push((known.name(), value));
            return;
        }
    }

    /// Whether any of `names`, separated by spaces, was given.
    pub fn has(&self, names: &str) -> bool {
        self.last_of(names).is_some()
    }

    /// Of options that override each other, the one that counts.
    pub fn last_of(&self, names: &str) -> Option<&'static str> {
        let mut given = self.given.iter().rev().map(|(name, _)| *name);
        given.find(|given| names.split(' ').any(|name| name == *given))
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &Word> {
        self.given.iter().filter(move |given| given.0 == name).filter_map(|given| given.1.as_ref())
    }

    pub fn value(&self, name: &'static str) -> Option<&Word> {
        self.values(name).last()
    }

    /// The first operand, which is the action of a command like `git stash`.
    pub fn verb(&self) -> &str {
        self.operands.first().map_or("", |word| &word.text)
    }

    /// The operands before `--`, and those after it.
    pub fn around_dashes(&self) -> (&[Word], &[Word]) {
        self.operands.split_at(self.dashes.unwrap_or(self.operands.len()))
    }
}
