//! What ends a run early: a message, a way out and an exit code.

use std::{borrow::Cow, fmt, process::ExitCode, sync::LazyLock};

use regex::Regex;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) struct Error {
    exit_code: u8,
    message: String,
    help: Option<String>,
}

impl Error {
    /// Wrong usage or config: exit 2.
    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self { exit_code: 2, message: message.to_string(), help: None }
    }

    /// Could not measure, or could not make or prove an edit: exit 3.
    pub(crate) fn failed(message: impl fmt::Display) -> Self {
        Self { exit_code: 3, message: message.to_string(), help: None }
    }

    pub(crate) fn help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// The message and the help.
    pub(crate) fn into_parts(self) -> (String, Option<String>) {
        (self.message, self.help)
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(self.exit_code)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_logins(&self.message))?;
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

/// A message may quote what was typed, and that may be a URL with a password.
pub(crate) fn without_logins(message: &str) -> Cow<'_, str> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://\S*@").expect("a valid regex"));
    LOGIN.replace_all(message, "://…@")
}

/// The help for a name that is not among those known.
pub(crate) fn suggest<'n>(typed: &str, known: impl Iterator<Item = &'n str>) -> String {
    let known = Vec::from_iter(known);
    let likenesses = known.iter().map(|name| (strsim::jaro_winkler(typed, name), name));
    match likenesses.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", known.join(", ")),
    }
}
