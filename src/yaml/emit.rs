//! Writes new nodes in the manner of their neighbours.

use serde_json::Value;

use super::node::{Quoting, plain_value};

#[derive(Debug, Clone, Copy)]
pub(super) struct Manner {
    /// Spaces per level.
    pub(super) step: usize,
    /// How far a list's dashes are indented below its key.
    pub(super) dash: usize,
    pub(super) values: Quoting,
    /// Quote every key and string.
    pub(super) json: bool,
    /// No space after a colon or a comma.
    pub(super) compact: bool,
}

impl Default for Manner {
    fn default() -> Self {
        Self { step: 2, dash: 2, values: Quoting::Plain, json: false, compact: false }
    }
}

/// A whole document in block style.
pub(crate) fn to_block(value: &Value) -> String {
    Manner::default().block(value, 0).iter().map(|line| format!("{line}\n")).collect()
}

pub(crate) fn to_flow(value: &Value) -> String {
    Manner::default().flow(value)
}

impl Manner {
    pub(super) fn block(self, value: &Value, indent: usize) -> Vec<String> {
        let margin = " ".repeat(indent);
        let mut lines = Vec::new();
        match value {
            Value::Object(map) if !map.is_empty() => {
                for (key, value) in map {
                    let (beside, below) = self.after_key(value, indent);
                    lines.push(format!("{margin}{}:{beside}", quote(key, Quoting::Plain)));
                    lines.extend(below);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for item in items {
                    let mut item = self.block(item, indent + 2);
                    item[0].replace_range(indent..=indent, "-");
                    lines.extend(item);
                }
            }
            _ => lines.push(format!("{margin}{}", self.flow(value))),
        }
        lines
    }

    /// What follows the colon of a key at `indent`: on its line, and below it.
    pub(super) fn after_key(self, value: &Value, indent: usize) -> (String, Vec<String>) {
        match value {
            Value::Object(map) if !map.is_empty() => {
                (String::new(), self.block(value, indent + self.step))
            }
            Value::Array(items) if !items.is_empty() => {
                (String::new(), self.block(value, indent + self.dash))
            }
            Value::String(text) if text.ends_with('\n') && !text.starts_with([' ', '\n']) => {
                let margin = " ".repeat(indent + self.step);
                (" |".into(), text.lines().map(|line| format!("{margin}{line}")).collect())
            }
            _ => (format!(" {}", self.flow(value)), Vec::new()),
        }
    }

    pub(super) fn flow(self, value: &Value) -> String {
        match value {
            Value::Object(_) => format!("{{{}}}", self.flow_members(value)),
            Value::Array(_) => format!("[{}]", self.flow_members(value)),
            Value::String(text) => {
                quote(text, if self.json { Quoting::Double } else { self.values })
            }
            _ => value.to_string(),
        }
    }

    /// A collection without its brackets.
    pub(super) fn flow_members(self, value: &Value) -> String {
        let keys = if self.json { Quoting::Double } else { Quoting::Plain };
        let entry = |(key, value): (&String, _)| {
            format!("{}:{}{}", quote(key, keys), self.gap(), self.flow(value))
        };
        let members: Vec<_> = match value {
            Value::Object(map) => map.iter().map(entry).collect(),
            _ => super::tree::items(value).iter().map(|item| self.flow(item)).collect(),
        };
        members.join(&format!(",{}", self.gap()))
    }

    pub(super) fn gap(self) -> &'static str {
        if self.compact { "" } else { " " }
    }
}

pub(super) fn quote(text: &str, wanted: Quoting) -> String {
    match wanted {
        Quoting::Plain if reads_as_itself(text) => text.to_owned(),
        Quoting::Single if !text.contains('\n') => format!("'{}'", text.replace('\'', "''")),
        _ => Value::from(text).to_string(),
    }
}

/// Whether every YAML reader, in block or flow style, takes this for a string without quotes.
fn reads_as_itself(text: &str) -> bool {
    const BOOLEANS_OF_YAML_1_1: [&str; 6] = ["y", "n", "yes", "no", "on", "off"];
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || "_/".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./*".contains(c))
        && plain_value(text).is_string()
        && text.parse::<f64>().is_err()
        && !BOOLEANS_OF_YAML_1_1.contains(&text.to_ascii_lowercase().as_str())
}
