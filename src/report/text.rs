//! Plain-text layout that the terminal reports share.

use std::fmt::Display;

use comfy_table::{CellAlignment, Table, presets};

pub(crate) const WIDTH: usize = 80;

/// Text from a label or a file, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Borderless columns, two spaces apart. `alignments` has `<` or `>` for each.
pub(crate) fn columns(
    alignments: &str,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(
        rows.into_iter().map(|row| Vec::from_iter(row.iter().map(|cell| printable(cell)))),
    );
    for (column, alignment) in table.column_iter_mut().zip(alignments.chars()) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if alignment == '>' {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Lines of at most [`WIDTH`], the first after `lead` and the others indented as far.
pub(crate) fn wrapped(lead: &str, text: &str) -> String {
    let indent = lead.chars().count();
    let (mut lines, mut used) = (lead.to_owned(), indent);
    for word in printable(text).split_whitespace() {
        let length = word.chars().count();
        if used > indent && used + 1 + length > WIDTH {
            lines += &format!("\n{:indent$}", "");
            used = indent;
        } else if used > indent {
            lines.push(' ');
            used += 1;
        }
        lines += word;
        used += length;
    }
    lines + "\n"
}

/// Rounded down, so that 100% means all.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).floor())
}

pub(crate) fn or_none(value: Option<impl Display>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

/// The outer `None` is unknown, the inner one not set.
pub(crate) fn amount(value: Option<Option<impl Display>>) -> String {
    value.map_or("?".into(), or_none)
}

pub(crate) fn change<T: Display>(before: Option<Option<T>>, after: Option<Option<T>>) -> String {
    format!("{} → {}", amount(before), amount(after))
}

/// At most `length` characters, the last an ellipsis if any were cut.
pub(crate) fn shortened(text: &str, length: usize) -> String {
    if text.chars().count() <= length {
        return text.to_owned();
    }
    text.chars().take(length.saturating_sub(1)).chain(['…']).collect()
}

/// Puts each name before its line. One that leaves the line no room goes above it instead.
pub(crate) fn beside(names: impl Iterator<Item = String>, lines: &[String]) -> Vec<String> {
    let names = Vec::from_iter(names.map(|name| printable(&name)));
    let length = |text: &String| text.chars().count();
    let room = WIDTH.saturating_sub(2 + lines.iter().map(length).max().unwrap_or_default());
    let width = names.iter().map(length).filter(|&it| it <= room).max().unwrap_or_default();
    let joined = |(name, line): (&String, &String)| match length(name) <= width {
        true => format!("{name:<width$}  {line}"),
        false => format!("{name}\n{:width$}  {line}", ""),
    };
    names.iter().zip(lines).map(joined).collect()
}
