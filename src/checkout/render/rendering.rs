//! The objects that a render gave.

use crate::{
    checkout::{Manifest, Place, PodContainer, manifest::is_definition},
    config::checkout::ObjectName,
    model::{ContainerId, Kind, WorkloadId},
    yaml::{Dialect, Stream, is_templated},
};

/// What a chart is rendered into when nothing says where it is installed.
pub(super) const UNKNOWN_NAMESPACE: &str = "unknown-namespace";

#[derive(Debug, Clone, Default)]
pub(crate) struct Rendering {
    pub(crate) objects: Vec<Manifest>,
    /// CustomResourceDefinitions, as text: they are large, and only ever compared.
    pub(crate) definitions: Vec<String>,
}

impl Rendering {
    pub(super) fn parse(output: String) -> Result<Self, String> {
        let mut rendering = Self::default();
        for document in Stream::new(output, Dialect::Plain).documents() {
            let text = document.text();
            if is_definition(text) {
                rendering.definitions.push(text.to_owned());
                continue;
            }
            let source = text.lines().take(2).find_map(|line| line.strip_prefix("# Source: "));
            let template = source.and_then(|it| it.split_once('/')).map_or("", |(_, path)| path);
            let value = document.value().map_err(|problem| {
                format!("the render of {template} cannot be read: {}", problem.reason)
            })?;
            if value.is_object() {
                let place = Place::root_of(template.into());
                rendering.objects.push(Manifest { place, value: value.clone() });
            }
        }
        // A template that ranges over a map's keys gives its objects in any order.
        rendering.objects.sort_by_cached_key(|it| {
            (it.kind().to_owned(), it.place.file.clone(), it.name().to_owned())
        });
        rendering.definitions.sort();
        Ok(rendering)
    }

    /// The index of the workload's object, and its container.
    pub(crate) fn find(&self, id: &ContainerId) -> Option<(usize, PodContainer)> {
        let index = self.index_of_workload(&id.workload)?;
        Some((index, self.objects[index].container(&id.name)?))
    }

    pub(crate) fn workload(&self, workload: &WorkloadId) -> Option<&Manifest> {
        self.index_of_workload(workload).map(|index| &self.objects[index])
    }

    pub(crate) fn object(&self, name: &ObjectName) -> Option<&Manifest> {
        self.index_of(name).map(|index| &self.objects[index])
    }

    fn index_of_workload(&self, workload: &WorkloadId) -> Option<usize> {
        self.objects.iter().position(|object| {
            object.kind() == workload.kind.as_str()
                && object.name() == workload.name
                && Self::namespace_of(object).is_none_or(|it| it == workload.namespace)
        })
    }

    pub(crate) fn index_of(&self, name: &ObjectName) -> Option<usize> {
        self.objects.iter().position(|object| object.object_name() == *name).or_else(|| {
            let templated = is_templated(&name.name);
            let mut alike =
                (0..self.objects.len()).filter(|&it| self.objects[it].kind() == name.kind);
            alike.next().filter(|_| templated && alike.next().is_none())
        })
    }

    pub(crate) fn namespace_of(object: &Manifest) -> Option<&str> {
        object.namespace().filter(|&namespace| namespace != UNKNOWN_NAMESPACE)
    }

    /// `home` is the namespace of an object that does not say.
    pub(crate) fn containers(
        &self,
        home: &str,
    ) -> impl Iterator<Item = (ContainerId, PodContainer)> {
        self.objects.iter().flat_map(move |object| {
            object.containers().into_iter().map(move |it| (Self::id_of(object, &it.name, home), it))
        })
    }

    /// `namespace` is where an object goes that does not say.
    pub(crate) fn id_of(object: &Manifest, container: &str, namespace: &str) -> ContainerId {
        let workload = WorkloadId {
            cluster: None,
            namespace: Self::namespace_of(object).unwrap_or(namespace).to_owned(),
            name: object.name().to_owned(),
            kind: Kind::new(object.kind()),
        };
        ContainerId { workload, name: container.to_owned() }
    }
}
