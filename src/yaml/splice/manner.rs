//! Learns how a document is laid out, so that what is added looks like what is there.

use super::Editor;
use crate::yaml::{
    emit::Manner,
    lines,
    node::{Node, Quoting, Shape},
};

impl Editor<'_> {
    /// `outer`, corrected by whatever this node shows.
    pub(super) fn manner_of(self, node: &Node, outer: Manner) -> Manner {
        let Shape::Map { entries, flow } = &node.shape else { return outer };
        let mut manner = outer;
        if let Some((key, value)) = entries.first().filter(|_| *flow) {
            manner.json = self.yaml[key.span.start..].starts_with('"');
            manner.compact = manner.json && value.span.start == key.span.end + 1;
        }
        if let Some(step) =
            self.first_offset(node, &|child| matches!(child, Shape::Map { flow: false, .. }))
        {
            manner.step = step.max(1);
            manner.dash = if outer.dash == 0 { 0 } else { manner.step };
        }
        if let Some(dash) =
            self.first_offset(node, &|child| matches!(child, Shape::List { flow: false, .. }))
        {
            manner.dash = dash;
        }
        let mut beside_and_below =
            std::iter::once(node).chain(entries.iter().map(|(_, value)| &**value));
        manner.values = beside_and_below.find_map(quoting_of_amounts).unwrap_or(manner.values);
        manner
    }

    /// How far the first collection of some shape, at any depth, is indented below its key.
    fn first_offset(self, node: &Node, wanted: &dyn Fn(&Shape) -> bool) -> Option<usize> {
        let Shape::Map { entries, flow: false } = &node.shape else { return None };
        let own = entries.iter().find(|(_, value)| wanted(&value.shape)).map(|(key, value)| {
            self.indent_of(value).saturating_sub(self.indent_at(key.span.start))
        });
        own.or_else(|| entries.iter().find_map(|(_, value)| self.first_offset(value, wanted)))
    }

    /// The column of a block map's keys, or of a block list's dashes.
    pub(super) fn indent_of(self, node: &Node) -> usize {
        if !matches!(node.shape, Shape::List { .. }) {
            return self.indent_at(node.span.start);
        }
        let mut above = self.yaml[..node.span.start].lines().rev();
        above.find(|line| line.trim_start().starts_with('-')).map_or(0, lines::indent)
    }

    /// The column at which the line's content begins, after any dashes.
    pub(super) fn indent_at(self, offset: usize) -> usize {
        let before =
            self.yaml[lines::start_of(self.yaml, offset)..offset].trim_start_matches('\u{feff}');
        before.len() - before.trim_start_matches([' ', '-']).len()
    }
}

fn quoting_of_amounts(node: &Node) -> Option<Quoting> {
    let Shape::Map { entries, .. } = &node.shape else { return None };
    ["memory", "cpu"].into_iter().find_map(|resource| {
        let (_, amount) = entries.iter().find(|(key, _)| key.text() == Some(resource))?;
        match &amount.shape {
            // A bare number is quoted out of need, which says nothing about taste.
            Shape::Scalar { text, quoting } if text.parse::<f64>().is_err() => Some(*quoting),
            _ => None,
        }
    })
}
