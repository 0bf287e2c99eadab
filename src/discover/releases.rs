//! The charts worth probing: those in the config, those that Flux or Argo CD installs, and those
//! that merely lie in the checkout.

use std::path::{Path, PathBuf};

use super::Search;
use crate::{
    checkout::{
        CHART_FILE, Checkout, Location, Manifest, ValueSources, folder_of, kustomization, release,
    },
    config::checkout::{Chart, Remote},
    yaml::{Value, tree},
};

const FLUX_KINDS: [&str; 3] = ["HelmRepository", "OCIRepository", "Kustomization"];

pub(super) struct Candidate {
    pub(super) name: String,
    pub(super) spec: Chart,
    pub(super) is_installed: bool,
}

#[derive(Default)]
pub(super) struct Installs {
    pub(super) charts: Vec<Candidate>,
    /// The folders that Argo CD or Flux deploys, each with its namespace.
    destinations: Vec<(PathBuf, String)>,
    pub(super) unexplored: Vec<(Location, String)>,
}

impl Installs {
    pub(super) fn namespace_for(&self, path: &Path) -> Option<&str> {
        let mut around = self.destinations.iter().filter(|(folder, _)| path.starts_with(folder));
        let (_, namespace) = around.next()?;
        around.all(|(_, other)| other == namespace).then_some(namespace)
    }

    fn note_flux_kustomization(&mut self, object: &Manifest, checkout: &Checkout) {
        let spec = &object.value["spec"];
        let folder = spec["path"].as_str().and_then(|path| checkout.resolve(path.as_ref()).ok());
        self.destinations.extend(folder.zip(spec["targetNamespace"].as_str().map(str::to_owned)));
    }

    fn add(&mut self, name: &str, mut spec: Chart, is_installed: bool) {
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let mut names = std::iter::once(name.to_owned()).chain(numbered);
        let free =
            names.find(|name| self.charts.iter().all(|it| it.name != *name)).unwrap_or_default();
        if free != name && spec.defined_in.is_none() {
            spec.release = Some(name.to_owned());
        }
        self.charts.push(Candidate { name: free, spec, is_installed });
    }
}

pub(super) fn find(search: &Search<'_>, files: &[PathBuf], plain: &[PathBuf]) -> Installs {
    let checkout = search.checkout;
    let mut installs = Installs::default();
    for (name, spec) in &search.config.charts {
        installs.add(name, spec.clone(), true);
    }
    let kinds = [&release::KINDS[..], &FLUX_KINDS].concat();
    let (objects, unread) = checkout.manifests_among(plain, &kinds);
    installs.unexplored.extend(unread.into_iter().map(|refusal| (refusal.at, refusal.why)));
    for object in objects.iter().filter(|object| object.kind() == "Kustomization") {
        installs.note_flux_kustomization(object, checkout);
    }
    let mut releases = Vec::new();
    for object in &objects {
        let is_known = |chart: &Chart| {
            chart.defined_in.as_ref() == Some(&object.place.file)
                && chart.object.as_ref().is_none_or(|it| object.may_be(it))
        };
        let chart = match object.kind() {
            _ if search.config.charts.values().any(is_known) => None,
            "HelmRelease" => flux(object, &objects, checkout, &mut installs),
            "Application" => argo_cd(object, checkout, &mut installs),
            _ => None,
        };
        let shares_file = |it: &&Manifest| {
            it.place.file == object.place.file && release::KINDS.contains(&it.kind())
        };
        let name = (objects.iter().filter(shares_file).count() > 1).then(|| object.object_name());
        releases.extend(chart.map(|it| {
            (object, Chart { defined_in: Some(object.place.file.clone()), object: name, ..it })
        }));
    }
    for (object, mut chart) in releases.clone() {
        // A chart's own values suit an edit only while no other release reads them.
        let own = chart.path.as_ref().map(|folder| folder.join("values.yaml"));
        if releases.iter().filter(|(_, other)| own.is_some() && other.path == chart.path).count()
            > 1
        {
            chart
                .values
                .iter_mut()
                .for_each(|files| files.retain(|file| Some(file) != own.as_ref()));
        }
        chart.values = chart.values.filter(|files| !files.is_empty());
        installs.add(object.name(), chart, true);
    }
    for folder in files.iter().filter(|file| file.ends_with(CHART_FILE)).map(|file| folder_of(file))
    {
        let is_there = |it: &Candidate| {
            it.spec
                .path
                .as_ref()
                .is_some_and(|path| checkout.resolve(path).is_ok_and(|it| it == folder))
        };
        if !installs.charts.iter().any(is_there) {
            let name = checkout
                .root()
                .join(folder)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            let path = if folder == Path::new("") { ".".into() } else { folder.to_owned() };
            installs.add(&name, Chart { path: Some(path), ..Chart::default() }, false);
        }
    }
    installs
}

fn flux(
    release: &Manifest,
    all: &[Manifest],
    checkout: &Checkout,
    installs: &mut Installs,
) -> Option<Chart> {
    let is_whole = |it: &Manifest| {
        it.value["spec"]["chart"]["spec"]["chart"].is_string()
            || it.value["spec"]["chartRef"].is_object()
    };
    if !is_whole(release) {
        return None;
    }
    let resizes = |value: &Value| value.to_string().contains("memory");
    let is_patch = |it: &&Manifest| {
        it.object_name() == release.object_name() && !is_whole(it) && resizes(&it.value)
    };
    let spec = &release.value["spec"];
    if let Some(rival) =
        all.iter().find(is_patch).or(Some(release).filter(|_| resizes(&spec["postRenderers"])))
    {
        let why = format!(
            "a patch sets memory over the values of {}; map it by hand",
            release.object_name()
        );
        installs.unexplored.push((checkout.locate(&rival.place), why));
        return None;
    }
    let (template, file) = (&spec["chart"]["spec"], &release.place.file);
    let reference =
        if spec["chartRef"].is_object() { &spec["chartRef"] } else { &template["sourceRef"] };
    let named =
        all.iter().filter(|it| reference["kind"] == *it.kind() && reference["name"] == *it.name());
    let source =
        named.max_by_key(|it| it.place.file.iter().zip(file).take_while(|(a, b)| a == b).count());
    let remote = source.and_then(|source| {
        let url = source.value["spec"]["url"].as_str()?;
        let tag = &source.value["spec"]["ref"];
        match template["chart"].as_str() {
            Some(name) => Some(remote(url, name, &template["version"])),
            None => url
                .rsplit_once('/')
                .map(|(url, name)| remote(url, name, tag.get("tag").unwrap_or(&tag["semver"]))),
        }
    });
    let in_git = template["chart"].as_str().filter(|_| reference["kind"] == "GitRepository");
    let is_placed = spec["targetNamespace"].is_string();
    let path = in_git.and_then(|path| local_chart(path, checkout));
    let mut values = ValueSources::of(release, path.as_deref(), checkout).files();
    values.retain(|file| path.as_ref().is_none_or(|folder| *file != folder.join("values.yaml")));
    Some(Chart {
        path,
        remote,
        namespace: kustomization::namespace_around(file, checkout)
            .filter(|it| !is_placed && Some(it.as_str()) != release.namespace()),
        values: Some(values),
        ..Chart::default()
    })
}

fn argo_cd(application: &Manifest, checkout: &Checkout, installs: &mut Installs) -> Option<Chart> {
    let (_, source) = release::helm_source(application);
    let path = source["path"].as_str().and_then(|path| local_chart(path, checkout));
    let remote = source["chart"].as_str().zip(source["repoURL"].as_str()).map(|(name, url)| {
        let url = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
        remote(&url, name, &source["targetRevision"])
    });
    if path.is_none() && remote.is_none() && !source["helm"].is_object() {
        let folder = checkout.resolve(source["path"].as_str()?.as_ref()).ok()?;
        let namespace = application.value["spec"]["destination"]["namespace"].as_str()?;
        installs.destinations.push((folder, namespace.to_owned()));
        return None;
    }
    let mut values = ValueSources::of(application, path.as_deref(), checkout).files();
    let has_inline = ["values", "valuesObject"].iter().any(|key| !source["helm"][key].is_null());
    if values.is_empty() && !has_inline {
        values.extend(path.as_ref().map(|folder| folder.join("values.yaml")));
    }
    Some(Chart { path, remote, values: Some(values), ..Chart::default() })
}

fn local_chart(path: &str, checkout: &Checkout) -> Option<PathBuf> {
    let folder = checkout.resolve(path.as_ref()).ok()?;
    checkout.root().join(&folder).join(CHART_FILE).is_file().then_some(folder)
}

fn remote(repository: &str, name: &str, version: &Value) -> Remote {
    let version = tree::text(version).map(Into::into);
    Remote { repository: repository.to_owned(), name: name.to_owned(), version }
}
