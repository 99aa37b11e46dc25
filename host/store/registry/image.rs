//! The two JSON documents that describe a program in a registry.

use crate::rules::digest::Digest;
use crate::rules::program::Program;
use crate::store::keys::Signed;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";
const DESCRIPTION: &str = "org.opencontainers.image.description";
const SIGNER: &str = "subharness.signer";
const SIGNATURE: &str = "subharness.signature";

/// As much of a manifest as a pull needs.
#[derive(Deserialize)]
pub struct Image {
    layers: Vec<Layer>,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    media_type: String,
    pub digest: String,
    pub size: u64,
}

impl Image {
    pub fn only_wasm_layer(&self) -> Option<&Layer> {
        let mut layers = self.layers.iter().filter(|layer| layer.media_type == LAYER_TYPE);
        let first = layers.next()?;
        if layers.next().is_none() { Some(first) } else { None }
    }

    pub fn signature(&self) -> Option<Signed> {
        let annotations = self.annotations.as_ref()?;
        let key = annotations.get(SIGNER)?.clone();
        let signature = annotations.get(SIGNATURE)?.clone();
        Some(Signed { key, signature })
    }
}

/// Its date is fixed, so that the image's digest follows from the program alone.
pub fn config_of(program: &Program) -> Vec<u8> {
    let outline = program.outline();
    let mut config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": if outline.is_module { "wasip1" } else { "wasip2" },
        "layerDigests": [program.digest()],
    });
    if !outline.is_module {
        config["component"] = json!({ "imports": outline.imports, "exports": outline.exports });
    }
    config.to_string().into()
}

pub fn manifest_of(program: &Program, config: &[u8], signed: Option<&Signed>) -> Vec<u8> {
    let mut annotations = BTreeMap::from([(DESCRIPTION, &program.manifest().purpose)]);
    if let Some(signed) = signed {
        annotations.insert(SIGNER, &signed.key);
        annotations.insert(SIGNATURE, &signed.signature);
    }
    let mut manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": { "mediaType": CONFIG_TYPE, "digest": Digest::of(config), "size": config.len() },
        "layers": [{
            "mediaType": LAYER_TYPE,
            "digest": program.digest(),
            "size": program.bytes().len(),
            "annotations": { TITLE: "program.wasm" },
        }],
        "annotations": annotations,
    });
    manifest.sort_all_objects();
    manifest.to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_needs_exactly_one_wasm_layer() {
        let has_one = |types: &[&str]| {
            let layer = |kind| json!({ "mediaType": kind, "digest": "", "size": 1 });
            let image = json!({ "layers": types.iter().map(layer).collect::<Vec<_>>() });
            Image::deserialize(image).unwrap().only_wasm_layer().is_some()
        };

        assert!(has_one(&["text/plain", LAYER_TYPE]));
        assert!(!has_one(&["text/plain"]));
        assert!(!has_one(&[LAYER_TYPE, LAYER_TYPE]));
    }
}
