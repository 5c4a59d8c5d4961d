//! A record's status, and the words that people use for it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Accepted,
    Proposed,
    Rejected,
    Deprecated,
    Superseded,
    Withdrawn,
    /// Any other word, as written.
    #[serde(untagged)]
    Other(String),
}

#[rustfmt::skip]
const WORDS: &[(Status, &str)] = &[
    (Status::Accepted, "accepted approved implemented active adopted decided implementable ratified \
        akzeptiert angenommen accepté acceptée approuvé approuvée validé validée aceptado aceptada \
        aprobado aprobada aceito aceita aprovado aprovada accettato approvato geaccepteerd принято \
        已接受 已采纳 已批准 已通过 接受 承認 承認済み 採用 採択 승인 승인됨 채택"),
    (Status::Proposed, "proposed draft provisional vorgeschlagen entwurf proposé proposée brouillon \
        propuesto propuesta borrador proposto proposta rascunho voorgesteld предложено \
        提议 提议中 草稿 草案 提案 提案中 제안 제안됨"),
    (Status::Rejected, "rejected declined abgelehnt rejeté rejetée refusé refusée rechazado rechazada \
        rejeitado rejeitada rifiutato afgewezen отклонено 已拒绝 拒绝 已否决 却下 不採用 거부 거부됨"),
    (Status::Deprecated, "deprecated obsolete retired veraltet déprécié dépréciée obsolète obsoleto \
        obsoleta descontinuado устарело 已弃用 已废弃 废弃 非推奨 廃止 폐기 폐기됨"),
    (Status::Superseded, "superseded superceded replaced ersetzt abgelöst remplacé remplacée \
        reemplazado reemplazada sustituido substituído substituída sostituito vervangen заменено \
        已取代 已被取代 已替代 置換済み 置き換え 대체됨"),
    (Status::Withdrawn, "withdrawn reverted abandoned cancelled canceled revoked zurückgezogen retiré \
        retirée abandonné abandonnée retirado retirada отозвано 已撤回 撤回 取り下げ 철회"),
];

impl Status {
    /// `word` is in lower case.
    pub fn of_word(word: &str) -> Option<Self> {
        let found = WORDS.iter().find(|(_, words)| words.split(' ').any(|listed| listed == word));
        found.map(|(status, _)| status.clone())
    }

    /// Whether a record with this status enforces nothing.
    pub fn retires(&self) -> bool {
        matches!(self, Self::Superseded | Self::Deprecated | Self::Withdrawn)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A project's own words for a status, which win over the usual ones.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>", into = "BTreeMap<String, String>")]
pub struct Vocabulary(Arc<[(Vec<String>, Status)]>);

impl TryFrom<BTreeMap<String, String>> for Vocabulary {
    type Error = String;

    fn try_from(table: BTreeMap<String, String>) -> Result<Self, String> {
        let entry = |(phrase, usual): (String, String)| {
            let status = Status::of_word(&usual.to_lowercase()).ok_or_else(|| {
                format!("`{usual}` is no status: write accepted, proposed, rejected, deprecated, superseded or withdrawn")
            })?;
            Ok((words(&phrase), status))
        };
        let sorted: Result<BTreeMap<_, _>, String> = table.into_iter().map(entry).collect();
        Ok(Self(sorted?.into_iter().collect()))
    }
}

impl From<Vocabulary> for BTreeMap<String, String> {
    fn from(vocabulary: Vocabulary) -> Self {
        vocabulary.0.iter().map(|(phrase, status)| (phrase.join(" "), status.to_string())).collect()
    }
}

impl Vocabulary {
    /// The status that `words` start with, and the words after it.
    pub fn leading<'w>(&self, words: &'w [String]) -> Option<(Status, &'w [String])> {
        let matching =
            self.0.iter().filter(|(phrase, _)| !phrase.is_empty() && words.starts_with(phrase));
        match matching.max_by_key(|(phrase, _)| phrase.len()) {
            Some((phrase, status)) => Some((status.clone(), &words[phrase.len()..])),
            None => Some((Status::of_word(words.first()?)?, &words[1..])),
        }
    }
}

/// The words of a text, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}
