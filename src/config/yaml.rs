//! The YAML library's reading of a config, and its complaints in a user's words.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::error::{Error, Result, suggest};

const PLAINER: [(&str, &str); 5] = [
    ("invalid u32", "expected a whole number, without quotes"),
    ("expected mapping start", "expected keys and values here, as in {key: value}"),
    ("expected sequence start", "expected a list here, as in [a, b]"),
    ("duplicate mapping key", "this key is here twice; merge the two"),
    ("recursion limit exceeded", "the config is over the limit of 64 levels"),
];

/// `origin` names the text in errors.
pub(super) fn read<T: DeserializeOwned + Default>(text: &str, origin: &str) -> Result<T> {
    // Many seams may well share one anchor, and the other limits stop a bomb.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options = serde_saphyr::options! { budget: budget };
    let mut documents: Vec<T> = serde_saphyr::from_str_multiple_with_options(text, options)
        .map_err(|error| {
            let error = explain(&error, origin);
            match text.lines().position(|line| line.contains('\u{a0}')) {
                Some(index) => error.help(format!(
                    "line {} has a no-break space, which YAML does not take for a space",
                    index + 1
                )),
                None => error,
            }
        })?;
    if documents.len() > 1 {
        return Err(Error::usage(format!("{origin} holds several YAML documents"))
            .help("merge them into one"));
    }
    Ok(documents.pop().unwrap_or_default())
}

/// A section whose keys are all commented out is null.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> std::result::Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// The message holds a position but no excerpt: a line of the config may hold a URL's password.
fn explain(error: &serde_saphyr::Error, origin: &str) -> Error {
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"unknown (?:field|variant) `([^`]*)`, expected (?:one of )?(.*)")
            .expect("a valid regex")
    });
    let message = error.without_snippet().to_string();
    let place = error
        .location()
        .map_or_else(|| origin.to_owned(), |at| format!("{origin}:{}:{}", at.line(), at.column()));
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(head, _)| head);
    if let Some((_, plain)) = PLAINER.iter().find(|(words, _)| message.contains(words)) {
        return Error::usage(format!("{place}: {plain}"));
    }
    if let Some((_, breach)) = message.split_once("budget breached: ") {
        let limit = match breach.split(' ').next().unwrap_or_default() {
            "Depth" => "64 levels",
            "Aliases" | "Anchors" => "50,000 aliases or anchors",
            "MergeKeys" => "10,000 merge keys",
            "ScalarBytes" | "RecordedAnchorBytes" => "64 MiB, aliases expanded",
            _ => "250,000 nodes, aliases expanded",
        };
        return Error::usage(format!("{place}: the config is over the limit of {limit}"));
    }
    let Some((_, [typed, known])) = UNKNOWN.captures(message).map(|found| found.extract()) else {
        return Error::usage(format!("{place}: {message}"));
    };
    let known = known.split(", ").map(|name| name.trim_matches('`'));
    Error::usage(format!("{place}: unknown name `{typed}`")).help(suggest(typed, known))
}
