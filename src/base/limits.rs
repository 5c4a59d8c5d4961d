//! The size and nesting past which an input is refused. `docs/limits.md` lists them for users.

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One policy file, sidecar, `msd` block or host settings file.
pub const SETTINGS_BYTES: u64 = MIB;
/// One record, task file or proposal.
pub const DOCUMENT_BYTES: u64 = 4 * MIB;
/// One file or stream of proposals.
pub const BATCH_BYTES: u64 = 32 * MIB;
/// One changed file that a rule has to read.
pub const CHANGED_FILE_BYTES: u64 = 16 * MIB;
/// Any one git object that is read into memory.
pub const OBJECT_BYTES: u64 = 128 * MIB;
/// The records of one import, with their sidecars.
pub const IMPORT_BYTES: u64 = 64 * MIB;
pub const IMPORT_FILES: usize = 2000;
/// One assignment, journal entry or trash entry.
pub const STORED_BYTES: u64 = 32 * MIB;
/// One task, report or review.
pub const TEXT_BYTES: u64 = 64 << 10;
/// One payload from a host, which may carry a whole file.
pub const PAYLOAD_BYTES: u64 = 16 * MIB;
/// What one hook prints, or one of the project's commands keeps in its log.
pub const OUTPUT_BYTES: u64 = 16 * MIB;
/// The ignored files that a commit hook gets copies of.
pub const HOOK_COPY_BYTES: u64 = 2048 * MIB;

/// What a judge prints.
pub const ANSWER_BYTES: u64 = MIB;
/// The records in a judge's prompt that are given in full.
pub const PROMPT_RECORD_BYTES: usize = 96 << 10;
/// The proposal or the diff in a judge's prompt.
pub const PROMPT_SUBJECT_BYTES: usize = 48 << 10;
/// One shell line, heredocs included.
pub const COMMAND_BYTES: usize = 256 << 10;
/// Substitutions, subshells, wrappers and inline scripts inside one another.
pub const COMMAND_DEPTH: usize = 32;
/// One glob or regular expression.
pub const PATTERN_BYTES: usize = 1024;
/// Folders inside a folder of records or task files.
pub const FOLDER_DEPTH: usize = 32;
/// Folders inside a git tree.
pub const TREE_DEPTH: usize = 512;

/// A size as people say it.
pub fn size_in_words(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..MIB => format!("{} KiB", bytes.div_ceil(1024)),
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
        _ if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        _ => format!("{:.1} MiB", bytes as f64 / MIB as f64),
    }
}
