//! What `program!` expands to.

use crate::{Result, Stop};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::wit::types::Ending;

pub mod job {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "program",
        pub_export_macro: true,
        export_macro_name: "export_job",
        with: { "subharness:host/types@1.0.0": crate::wit::types },
    });
}

pub mod schemas {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package subharness:sdk; world described { export subharness:host/schemas@1.0.0; }",
        world: "subharness:sdk/described",
        pub_export_macro: true,
        export_macro_name: "export_schemas",
        with: { "subharness:host/types@1.0.0": crate::wit::types },
    });
}

pub fn call<I: DeserializeOwned, O: Serialize>(run: fn(I) -> Result<O>, input: &str) -> Ending {
    let input = serde_json::from_str(input)
        .map_err(|why| Stop::CloserLook(format!("the input is of another shape: {why}")));
    match input.and_then(run).and_then(|output| Ok(serde_json::to_string(&output)?)) {
        Ok(output) => Ending::Done(output),
        Err(Stop::CloserLook(reason)) => Ending::CloserLook(reason),
        Err(Stop::Incomplete(reason)) => Ending::Incomplete(reason),
    }
}

pub fn describe<I: JsonSchema, O: JsonSchema>(_: fn(I) -> Result<O>) -> (String, String) {
    (schema_of::<I>(settings()), schema_of::<O>(settings().for_serialize()))
}

pub(crate) fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    })
}

pub(crate) fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> String {
    settings.into_generator().into_root_schema_for::<T>().to_value().to_string()
}

/// Exports a `fn(Input) -> Result<Output>` as the program. `subharness build` derives the manifest's
/// schemas from the two types, which implement `JsonSchema`. With `without_schemas` they need not.
#[macro_export]
macro_rules! program {
    ($run:path, without_schemas) => {
        const _: () = {
            use $crate::export::job;
            struct Program;
            impl job::exports::subharness::host::job::Guest for Program {
                fn run(input: String) -> $crate::export::Ending {
                    $crate::export::call($run, &input)
                }
            }
    job::export_job!(Program with_types_in job);
        };
    };
    ($run:path) => {
        $crate::program!($run, without_schemas);
        const _: () = {
            use $crate::export::schemas;
            struct Program;
            impl schemas::exports::subharness::host::schemas::Guest for Program {
                fn describe() -> (String, String) {
                    $crate::export::describe($run)
                }
            }
    schemas::export_schemas!(Program with_types_in schemas);
        };
    };
}
