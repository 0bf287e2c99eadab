//! The unified diff that `git apply` takes.

use std::path::Path;

use similar::{ChangeTag, TextDiff};

use crate::checkout::FileChange;

/// `prefix` is where the checkout lies below its Git root.
pub(crate) fn render(changes: &[FileChange], prefix: &Path) -> String {
    changes.iter().map(|change| header(change, prefix) + &hunks(change)).collect()
}

fn header(change: &FileChange, prefix: &Path) -> String {
    let path = prefix.join(&change.file);
    let path = Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/");
    let (old, new) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
    // Git marks the end of a name that has a space in it.
    let end = if path.contains(' ') { "\t" } else { "" };
    let origin = match change.before {
        Some(_) => format!("--- {old}{end}"),
        None => "new file mode 100644\n--- /dev/null".into(),
    };
    format!("diff --git {old} {new}\n{origin}\n+++ {new}{end}\n")
}

fn quoted(name: &str) -> String {
    if !name.contains(|c: char| c.is_ascii_control() || c == '"' || c == '\\') {
        return name.to_owned();
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", name.bytes().map(escape).collect::<String>())
}

fn hunks(change: &FileChange) -> String {
    // Only a line feed ends a line for Git.
    let lines = |text| Vec::from_iter(str::split_inclusive(text, '\n'));
    let (old, new) = (lines(change.before.as_deref().unwrap_or_default()), lines(&change.after));
    let diff = TextDiff::from_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for line in hunk.iter_changes() {
            text.push(match line.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            text += line.value();
            if !line.value().ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}
