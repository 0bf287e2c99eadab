//! A parsed document in which every node knows its bytes.

use std::{collections::HashMap, ops::Range, sync::Arc};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StructureStyle};
use serde_json::{Map, Number, Value};

use super::{
    limits::{Budget, MAX_DEPTH, TOO_DEEP},
    lines,
    problem::{Located, Reason},
};

pub(super) const MERGE_KEY: &str = "<<";

#[derive(Debug, Clone)]
pub(super) struct Node {
    /// Without its anchor or tag. Of a block scalar, the lines below the header.
    pub(super) span: Range<usize>,
    pub(super) anchored: bool,
    pub(super) shape: Shape,
    size: Size,
}

#[derive(Debug, Clone)]
pub(super) enum Shape {
    Scalar { text: String, quoting: Quoting },
    Map { entries: Vec<(Arc<Node>, Arc<Node>)>, flow: bool },
    List { items: Vec<Arc<Node>>, flow: bool },
    Alias(Arc<Node>),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Quoting {
    #[default]
    Plain,
    Single,
    Double,
    Block,
}

#[derive(Debug, Clone, Copy)]
struct Size {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

impl Node {
    fn new(span: Range<usize>, anchored: bool, shape: Shape) -> Located<Self> {
        let around = |size: Size, child: &Arc<Node>| Size {
            nodes: size.nodes + child.size.nodes,
            bytes: size.bytes + child.size.bytes,
            depth: size.depth.max(child.size.depth + 1),
        };
        let leaf = Size { nodes: 1, bytes: 0, depth: 1 };
        let size = match &shape {
            Shape::Scalar { text, .. } => Size { bytes: text.len(), ..leaf },
            Shape::Map { entries, .. } => {
                entries.iter().flat_map(|(k, v)| [k, v]).fold(leaf, around)
            }
            Shape::List { items, .. } => items.iter().fold(leaf, around),
            Shape::Alias(target) => target.size,
        };
        if size.depth > MAX_DEPTH {
            return Err((span.start, TOO_DEEP));
        }

        Ok(Self { span, anchored, shape, size })
    }

    /// A collection's members have been paid for, one by one as they were read.
    fn pay(&self, budget: &Budget) -> Located<()> {
        let (nodes, bytes) = match self.shape {
            Shape::Map { .. } | Shape::List { .. } => (1, 0),
            Shape::Scalar { .. } | Shape::Alias(_) => (self.size.nodes, self.size.bytes),
        };
        budget.spend(nodes, bytes).map_err(|reason| (self.span.start, reason))
    }

    pub(super) fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar { text, .. } => Some(text),
            Shape::Alias(target) => target.text(),
            _ => None,
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Scalar { .. }) && self.value().is_null()
    }

    /// The data, with aliases and merge keys resolved. Of duplicate keys the last counts.
    pub(super) fn value(&self) -> Value {
        match &self.shape {
            Shape::Scalar { text, quoting: Quoting::Plain } => plain_value(text),
            Shape::Scalar { text, .. } => Value::String(text.clone()),
            Shape::Alias(target) => target.value(),
            Shape::List { items, .. } => items.iter().map(|item| item.value()).collect(),
            Shape::Map { entries, .. } => {
                let mut map = Map::new();
                for (key, node) in entries {
                    match (key.text().unwrap_or_default(), node.value()) {
                        (MERGE_KEY, Value::Array(bases)) => {
                            bases.into_iter().for_each(|base| inherit(&mut map, base));
                        }
                        (MERGE_KEY, base) => inherit(&mut map, base),
                        (key, value) => drop(map.insert(key.to_owned(), value)),
                    }
                }
                Value::Object(map)
            }
        }
    }
}

fn inherit(map: &mut Map<String, Value>, base: Value) {
    let Value::Object(base) = base else { return };
    for (key, value) in base {
        map.entry(key).or_insert(value);
    }
}

/// A number keeps its type only if it prints back the same, so that no spelling is lost.
pub(super) fn plain_value(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => text
            .starts_with(|c: char| c.is_ascii_digit() || c == '-')
            .then(|| text.parse::<Number>().ok())
            .flatten()
            .filter(|number| number.to_string() == text)
            .map_or_else(|| text.into(), Value::Number),
    }
}

/// A collection whose end has not come yet.
struct Open {
    start: usize,
    anchor: usize,
    flow: bool,
    children: Vec<Arc<Node>>,
}

impl Open {
    fn close(self, is_map: bool, end: usize) -> Located<Node> {
        let Self { mut start, anchor, flow, children } = self;
        let mut end = end.max(start);
        if !flow {
            start = children.first().map_or(start, |first| first.span.start);
            end = children.last().map_or(start, |last| last.span.end);
        }
        let shape = if is_map {
            let pairs = children.as_chunks().0.iter().cloned();
            Shape::Map { entries: pairs.map(|[key, value]| (key, value)).collect(), flow }
        } else {
            Shape::List { items: children, flow }
        };
        Node::new(start..end, anchor != 0, shape)
    }

    /// A value that is left out has no bytes: it is placed right after its key's colon.
    fn place_of_omitted(&self, text: &str) -> Option<usize> {
        let key = self.children.last().filter(|_| self.children.len() % 2 == 1)?;
        let rest = text[key.span.end..].trim_start_matches([' ', '\t']).strip_prefix(':')?;
        Some(text.len() - rest.len())
    }
}

/// Parses the one document in `text[range]`. Spans are offsets into `text`.
pub(super) fn parse(text: &str, range: Range<usize>, budget: &Budget) -> Located<Arc<Node>> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors = HashMap::new();
    let mut root = None;
    for event in Parser::new_from_str(&text[range.clone()]) {
        let (event, span) = event.map_err(|error| {
            let at = range.start + error.marker().byte_offset().unwrap_or_default();
            let reason = match error.kind() {
                ErrorKind::RecursionLimitExceeded => TOO_DEEP,
                _ => Reason::Syntax(error.info()),
            };
            (at.min(range.end), reason)
        })?;
        let span = span.byte_range().unwrap_or_default();
        let span = range.start + span.start..range.start + span.end;
        let (node, anchor) = match event {
            Event::MappingStart { style, anchor_id: anchor, .. }
            | Event::SequenceStart { style, anchor_id: anchor, .. } => {
                if open.len() >= MAX_DEPTH {
                    return Err((span.start, TOO_DEEP));
                }
                let flow = style == StructureStyle::Flow;
                open.push(Open { start: span.start, anchor, flow, children: Vec::new() });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let Some(closing) = open.pop() else { continue };
                let (anchor, is_map) = (closing.anchor, matches!(event, Event::MappingEnd { .. }));
                (closing.close(is_map, span.end.min(span.start + 1))?, anchor)
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let (span, quoting) = match style {
                    ScalarStyle::Plain { implicit: true, .. } => {
                        let after_key = open.last().and_then(|map| map.place_of_omitted(text));
                        let at = after_key.unwrap_or(span.start);
                        (at..at, Quoting::Plain)
                    }
                    ScalarStyle::Plain { .. } => (span, Quoting::Plain),
                    ScalarStyle::SingleQuoted { .. } => (span, Quoting::Single),
                    ScalarStyle::DoubleQuoted { .. } => (span, Quoting::Double),
                    _ => (block_lines(text, span, &value), Quoting::Block),
                };
                let shape = Shape::Scalar { text: value.into_owned(), quoting };
                (Node::new(span, anchor_id != 0, shape)?, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let circular = || (span.start, Reason::Syntax("an alias holds itself".into()));
                let target = anchors.get(&anchor_id).cloned().ok_or_else(circular)?;
                (Node::new(span, false, Shape::Alias(target))?, 0)
            }
            _ => continue,
        };
        node.pay(budget)?;
        let node = Arc::new(node);
        if anchor != 0 {
            anchors.insert(anchor, Arc::clone(&node));
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if root.is_some() => {
                return Err((node.span.start, Reason::Expected("one document")));
            }
            None => root = Some(node),
        }
    }
    let nothing = Shape::Scalar { text: String::new(), quoting: Quoting::Plain };
    root.map_or_else(|| Node::new(range.end..range.end, false, nothing).map(Arc::new), Ok)
}

/// From the start of a block scalar's first line to the end of the last that is part of its value.
fn block_lines(text: &str, span: Range<usize>, value: &str) -> Range<usize> {
    let mut end = text[..span.end].trim_end().len();
    if value.trim().is_empty() {
        return end..end;
    }
    let kept_blank_lines = value[value.trim_end().len()..].matches('\n').count().saturating_sub(1);
    for _ in 0..kept_blank_lines {
        end = lines::start_of_next(text, end).unwrap_or(end);
    }
    let first = span.end - text[span.start..span.end].trim_start().len();
    lines::start_of(text, first)..lines::end_of(text, end)
}
