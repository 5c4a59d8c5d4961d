//! Bytes as people save them, turned into plain text with `\n` line ends.

use std::borrow::Cow;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::limits::size_in_words;
use super::wording;

/// TOML, settings and other text that is UTF-8 unless a BOM says otherwise.
pub fn text(bytes: &[u8]) -> Result<String> {
    text_in(encoding_rs::UTF_8, bytes)
}

/// A record or a proposal, in whichever encoding its editor saved it.
pub fn document(bytes: &[u8]) -> Result<String> {
    text_in(guess(bytes), bytes)
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);

    // A few accented letters fit many encodings. The domain settles such ties for Latin-1.
    detector.guess(Some(b"uk"), Utf8Detection::Allow)
}

/// The file with `edit` made on its text, in the encoding and with the BOM that it had. If that
/// encoding lacks one of the new letters, it becomes UTF-8.
pub fn edited(bytes: &[u8], edit: impl FnOnce(&str) -> String) -> Vec<u8> {
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let text = edit(&encoding.decode_without_bom_handling(&bytes[bom..]).0);

    // The library writes no UTF-16.
    let body = if encoding == encoding_rs::UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == encoding_rs::UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        let (bytes, _, lacks_letter) = encoding.encode(&text);
        if lacks_letter { text.as_bytes() } else { &bytes }.to_vec()
    };
    [&bytes[..bom], &body].concat()
}

/// JSON that a program wrote, which is read like any other [`text`].
pub fn json(bytes: &[u8]) -> Result<String> {
    text(bytes)
}

fn text_in(encoding: &'static Encoding, bytes: &[u8]) -> Result<String> {
    let (text, used, is_damaged) = encoding.decode(bytes);
    if let Some(at) = text.find('\0') {
        let line = wording::line_at(&text, at);
        bail!(
            "line {line} holds a NUL byte, so it is binary, UTF-32, or UTF-16 with no BOM; save it as UTF-8"
        );
    }
    if is_damaged {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let line = wording::line_at(&text, at);
        bail!("line {line} is no valid {}; save it as UTF-8", used.name());
    }
    Ok(plain(text))
}

/// With `\n` for each line end, and without the marks that editors leave.
pub fn plain(text: Cow<'_, str>) -> String {
    // One search for each is far quicker than one for all three.
    if !['\r', '\u{FEFF}', '\u{1A}'].into_iter().any(|stray| text.contains(stray)) {
        return text.into_owned();
    }

    // Joined files carry a BOM in the middle, and DOS tools end a file with ^Z.
    let text = text.trim_end_matches('\u{1A}').replace('\u{FEFF}', "");
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads to the end, but never holds more than `limit` bytes.
pub fn read_bytes(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    within(bytes.len() as u64, limit)?;
    Ok(bytes)
}

pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    text(&read_bytes(fs::File::open(path)?, limit)?)
}

pub fn within(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        bail!("it is larger than the limit of {}", size_in_words(limit));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latin_1_is_read_however_short() {
        for line in ["é", "Ü", "café", "naïve", "£5", "Größe", "año", "blåbær", "não", "½", "là où"]
        {
            let bytes: Vec<u8> = line.chars().map(|c| u8::try_from(c).unwrap()).collect();
            assert_eq!(document(&bytes).unwrap(), line);
            assert_eq!(document(line.as_bytes()).unwrap(), line);
        }
    }

    #[test]
    fn settings_are_utf_8_with_or_without_a_bom_and_crlf() {
        assert_eq!(text("\u{FEFF}# café\r\na = 1\r\n".as_bytes()).unwrap(), "# café\na = 1\n");

        let latin_1 = text(b"a = 1\n# caf\xE9\n").unwrap_err().to_string();
        assert_eq!(latin_1, "line 2 is no valid UTF-8; save it as UTF-8");
    }

    #[test]
    fn an_edit_keeps_letters_that_the_encoding_lacks() {
        assert_eq!(edited(b"Caf\xE9", |text| format!("{text} →")), "Café →".as_bytes());
    }

    #[test]
    fn what_cannot_be_read_names_its_line_and_cause() {
        let no_bom = text(b"a\0\n\0b\0").unwrap_err().to_string();
        assert!(no_bom.starts_with("line 1") && no_bom.contains("UTF-16 with no BOM"), "{no_bom}");

        let cut_short = text(b"\xFF\xFEa\0\n\0b").unwrap_err().to_string();
        assert!(cut_short.starts_with("line 2 is no valid UTF-16LE"), "{cut_short}");
    }
}
