use std::{convert::Infallible, fmt, str::FromStr};

use super::ContainerId;
use crate::units::deserialize_from_str;

/// A name in which `*` stands for any run of characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Glob(String);

impl Glob {
    pub(crate) fn matches(&self, name: &str) -> bool {
        let mut pieces = self.0.split('*');
        let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else {
            return false;
        };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        pieces
            .try_fold(rest, |rest, piece| rest.split_once(piece).map(|(_, after)| after))
            .is_some_and(|rest| rest.ends_with(last))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Glob {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.to_owned()))
    }
}

deserialize_from_str!(Glob);

/// `namespace/workload/container`, each part a [`Glob`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ContainerPattern {
    pub(crate) namespace: Glob,
    pub(crate) workload: Glob,
    pub(crate) container: Glob,
}

impl ContainerPattern {
    pub(crate) fn matches(&self, id: &ContainerId) -> bool {
        self.namespace.matches(&id.workload.namespace)
            && self.workload.matches(&id.workload.name)
            && self.container.matches(&id.name)
    }
}

impl FromStr for ContainerPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Vec<_> = text.split('/').collect();
        match parts[..] {
            [namespace, workload, container] if !parts.contains(&"") => Ok(Self {
                namespace: Glob(namespace.to_owned()),
                workload: Glob(workload.to_owned()),
                container: Glob(container.to_owned()),
            }),
            _ => Err(format!(
                "`{text}` is not NAMESPACE/WORKLOAD/CONTAINER; write * for a part that may be anything"
            )),
        }
    }
}

deserialize_from_str!(ContainerPattern);

impl fmt::Display for ContainerPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { namespace, workload, container } = self;
        write!(f, "{}/{}/{}", namespace.as_str(), workload.as_str(), container.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_the_only_special_character() {
        for (glob, name, expected) in [
            ("agent", "agent", true),
            ("agent", "agent-2", false),
            ("store.*", "store.node-1", true),
            ("store.*", "store-node-1", false),
            ("*", "", true),
            ("a*b*c", "a-b-b-c", true),
            ("ab*bc", "abc", false),
        ] {
            assert_eq!(Glob(glob.into()).matches(name), expected, "{glob} on {name}");
        }
    }
}
