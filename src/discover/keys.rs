//! The keys of a chart's values that might size a container.

use crate::{
    checkout::Field,
    config::checkout::Seam,
    units::Bytes,
    yaml::{Path, Value, tree},
};

/// The single values that turned out to set a container's request and limit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Keys {
    pub(super) request: Option<Path>,
    pub(super) limit: Option<Path>,
}

impl Keys {
    pub(super) fn of_map(resources: &Path) -> Self {
        let [request, limit] = Field::MEMORY.map(|field| Some(resources.join(&field.path())));
        Self { request, limit }
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &Path> {
        self.request.iter().chain(&self.limit)
    }

    /// The map that holds both, if they are `requests.memory` and `limits.memory` of one.
    fn map(&self) -> Option<Path> {
        let map = Path::from(self.limit.as_ref()?.strip_suffix(&Field::MemoryLimit.path()[..])?);
        (Self::of_map(&map) == *self && !map.is_empty()).then_some(map)
    }

    /// Whether the values say anything there today.
    pub(super) fn is_set_in(&self, values: &Value) -> bool {
        let has_content = |path: &Path| {
            tree::get(values, path).is_some_and(|it| {
                !it.is_null() && *it != "" && it.as_object().is_none_or(|map| !map.is_empty())
            })
        };
        self.map().iter().chain(self.leaves()).any(has_content)
    }

    pub(super) fn seam(&self, chart: &str) -> Seam {
        let key = self.map().map(|map| map.to_string());
        let single =
            |leaf: &Option<Path>| leaf.as_ref().filter(|_| key.is_none()).map(Path::to_string);
        Seam {
            chart: Some(chart.to_owned()),
            request_key: single(&self.request),
            limit_key: single(&self.limit),
            key,
            ..Seam::default()
        }
    }
}

/// Single values to try, from the likeliest group to the most speculative.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    /// Maps that the values show to be resources.
    pub(super) maps: Vec<Path>,
    scalars: Vec<Path>,
    /// `resources` that the values do not mention: beside an image, and then near the root.
    beside_images: Vec<Path>,
    near_root: Vec<Path>,
}

impl Candidates {
    pub(super) fn of(values: &Value) -> Self {
        let mut candidates = Self::default();
        candidates.walk(values, &Path::default());
        if values.get("resources").is_none() {
            candidates.beside_images.push(Path::of("resources"));
        }
        candidates
    }

    pub(super) fn rounds(&self) -> [Vec<Keys>; 3] {
        let maps = |paths: &[Path]| paths.iter().map(Keys::of_map).collect::<Vec<_>>();
        let scalars =
            self.scalars.iter().map(|path| Keys { request: Some(path.clone()), limit: None });
        [
            maps(&self.maps).into_iter().chain(scalars).collect(),
            maps(&self.beside_images),
            maps(&self.near_root),
        ]
    }

    fn walk(&mut self, value: &Value, at: &Path) {
        for item in tree::items(value) {
            if let Some(name) = item["name"]
                .as_str()
                .filter(|_| !item["image"].is_null() || item.get("resources").is_some())
            {
                self.walk(item, &at.named(name));
            }
        }
        let Value::Object(map) = value else { return };
        if !map.contains_key("resources") && !at.is_empty() {
            match map.contains_key("image") {
                true => self.beside_images.push(at.key("resources")),
                false if at.len() == 1 || map.contains_key("enabled") => {
                    self.near_root.push(at.key("resources"))
                }
                false => {}
            }
        }
        for (key, child) in map {
            let (name, path) = (key.to_lowercase(), at.key(key));
            let is_empty = child.is_null() || child.as_object().is_some_and(|map| map.is_empty());
            let has_amounts = ["requests", "limits"]
                .iter()
                .any(|part| child.get(part).is_some_and(|it| it.is_object() || it.is_null()));
            let is_amount =
                child.as_str().is_some_and(|it| it.is_empty() || it.parse::<Bytes>().is_ok());
            let is_in_resources =
                matches!(at.last(), Some(crate::yaml::Step::Key(parent)) if parent == "resources");
            if has_amounts || (is_empty && (name.contains("resources") || is_in_resources)) {
                self.maps.push(path.clone());
            } else if name.contains("mem") && (is_amount || child.is_null()) {
                self.scalars.push(path.clone());
            }
            if !matches!(name.as_str(), "requests" | "limits") {
                self.walk(child, &path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn candidates_are_found_by_name_by_shape_and_in_lists() {
        let values = tree::parse(
            "{a: {resources: {}}, b: {limits: {cpu: 1}}, c: {memoryLimit: 1Gi, member: me}, \
              extra: [{name: d, resources: ~}], e: {image: x}}",
        );
        let candidates = Candidates::of(&values.unwrap());
        let names = |paths: &[Path]| Vec::from_iter(paths.iter().map(Path::to_string));
        assert_eq!(names(&candidates.maps), ["a.resources", "b", "extra[name=d].resources"]);
        assert_eq!(names(&candidates.scalars), ["c.memoryLimit"]);
        assert_eq!(names(&candidates.beside_images), ["e.resources", "resources"]);
    }
}
