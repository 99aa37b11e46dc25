//! Everything that is generated from the WIT.

/// What a guest's `execution` stands for: the numbered test run of this task.
pub struct ExecutionHandle(pub(super) usize);

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package subharness:bindings;
        world host {
            include subharness:host/capabilities@1.0.0;
            import subharness:host/belt@1.0.0;
            import subharness:host/runtime@1.0.0;
            export subharness:host/long-way@1.0.0;
        }
    ",
    world: "subharness:bindings/host",
    imports: { default: async | trappable },
    exports: { default: async },
    with: {
        "subharness:host/tests.execution": ExecutionHandle,
        "subharness:host/verdicts.receipt": crate::rules::verdict::Receipt,
    },
});

pub use self::subharness::host::*;
pub use exports::subharness::host::long_way;
