//! How much stack the parser needs for a line. An overflow cannot be caught, so there has to be
//! room for the worst that the line could be.

/// No code that people write has this many brackets open at once.
const MOST_OPEN_BRACKETS: usize = 1000;

/// There is always room for this many brackets, and signs, in a heredoc that turns out to be a script.
const MOST_IN_INNER_CODE: usize = 1000;
const MOST_SIGNS_IN_INNER_CODE: usize = 64 << 10;

const BYTES_FOR_A_BRACKET: usize = 48 << 10;
const BYTES_FOR_A_SIGN: usize = 2 << 10;

pub enum StackNeed {
    /// Any thread has enough.
    Little,
    Bytes(usize),
    TooMuch,
}

pub fn needed_for(line: &str) -> StackNeed {
    if count(line, JOINTS) <= 16 && line.len() <= 512 {
        return StackNeed::Little;
    }

    let code = without_leading_heredoc(line);
    if most_open_brackets(&code) > MOST_OPEN_BRACKETS {
        return StackNeed::TooMuch;
    }

    let brackets = count(&code, BRACKETS) + count(line, JOINTS).min(MOST_IN_INNER_CODE);
    let signs = signs(&code).max(signs(line).min(MOST_SIGNS_IN_INNER_CODE));
    StackNeed::Bytes((8 << 20) + brackets * BYTES_FOR_A_BRACKET + signs * BYTES_FOR_A_SIGN)
}

/// Whether the stack that `line` was given also has room for `code`, which was found inside it.
pub fn has_room_for_inner(line: &str, code: &str) -> bool {
    let outer = without_leading_heredoc(line);
    count(code, BRACKETS) <= MOST_IN_INNER_CODE.max(count(&outer, BRACKETS))
        && signs(code) <= MOST_SIGNS_IN_INNER_CODE.max(signs(&outer))
}

/// What the parser may recurse on: any punctuation may be an operator, and any word a keyword.
/// A word costs as much as two signs, and so does a `!` in `[[ … ]]`.
fn signs(code: &str) -> usize {
    let punctuation = code.bytes().filter(u8::is_ascii_punctuation).count();
    let words = code.split(|c: char| !c.is_alphanumeric());
    let letters: usize = words.map(|word| word.len().min(2)).sum();
    let negations = if code.contains("[[") { count(code, b"!") } else { 0 };
    punctuation + letters + negations
}

const BRACKETS: &[u8] = b"({[`";
const JOINTS: &[u8] = b"({[`;&|!\n";

fn count(text: &str, bytes: &[u8]) -> usize {
    text.bytes().filter(|byte| bytes.contains(byte)).count()
}

/// Agents write files with `cat > FILE <<'END'`, and the parser does not look into such a text.
fn without_leading_heredoc(line: &str) -> String {
    let parts = || {
        let (command, rest) = line.split_once("<<'")?;
        let (end, rest) = rest.split_once('\'')?;
        let (options, text) = rest.split_once('\n')?;

        // Anything else might make the `<<` or the line's end mean something else.
        let is_plain = |c: char| c.is_alphanumeric() || " /._-~>&;=".contains(c);
        let is_certain = [command, end, options].iter().all(|part| part.chars().all(is_plain));
        let after = text.split_inclusive('\n').skip_while(|line| line.trim() != end.trim());
        is_certain.then(|| [command, options].into_iter().chain(after).collect())
    };
    parts().unwrap_or_else(|| line.to_owned())
}

fn most_open_brackets(code: &str) -> usize {
    let depths = code.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
