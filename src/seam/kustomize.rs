//! The patches of a kustomization.

use super::{Effect, Knob, SeamType, Site, layers, patches};
use crate::{
    checkout::{Place, Refusal, kustomization},
    yaml::Path,
};

pub(super) const TYPE: SeamType =
    SeamType { name: "kustomize", needs: &[&["kustomization"]], locate };

fn locate(site: &Site<'_>) -> Result<Knob, Refusal> {
    let root = match (&site.spec.file, &site.spec.kustomization) {
        (Some(file), _) => Place::root_of(site.checkout.resolve(file)?),
        (None, folder) => {
            let folder = site.checkout.resolve(&folder.clone().unwrap_or_default())?;
            kustomization::read(&folder, site.checkout)?.place
        }
    };
    site.checkout.read(&root.file)?.ok_or_else(|| Refusal::missing(&root.file))?;
    let all = patches::of_kustomization(site.checkout, &root)?;
    layers::knob(site, Effect::Pod, &patches::layers(site, &all)?, || {
        patches::fresh_entry(site, &all, &root.with(Path::of("patches")))
    })
}
