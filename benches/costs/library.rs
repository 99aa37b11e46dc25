//! Runs inside one long-lived process, with no task recorded.

use crate::guests::{guest, root};
use crate::report::{Race, Report};
use crate::timing::{Contestant, batch, command, home, kibibytes, milliseconds, peer};
use crate::{Result, bare};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use subharness::{Event, Executor, Home, Host, Job, Language, Program, Settings};
use tokio::runtime::{Builder, Runtime};

const MANIFEST: &str = "name = 'echo'
input = { type = 'object', required = ['name'], properties.name.type = 'string' }
output = { type = 'object', required = ['name'], properties.name.type = 'string' }";

fn host() -> Host {
    Host::new(Settings::new(Home::at(home())))
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

fn input() -> Value {
    json!({ "name": "world" })
}

fn echo() -> Result<Program> {
    Ok(Program::read(guest("echo"))?.with_manifest("the manifest", MANIFEST)?)
}

/// One run of a program whose output is its input.
fn one_run(host: &Host, program: &Program) -> impl FnMut() + use<> {
    let host = host.clone();
    let program = program.clone();
    let runtime = runtime();
    let job = Job::new().input(input()).record(false);
    let executor = Executor::new();
    let wanted = input();
    move || {
        assert_eq!(
            runtime.block_on(host.run(&program, &job, &executor)).expect("a run").output,
            wanted
        )
    }
}

pub fn runs(report: &mut Report) -> Result {
    let host = host();
    let program = echo()?;
    let floor = batch(500, bare::job(&guest("echo"), input().to_string())?);
    report.race(
        Race("A library run", "bare wasmtime", Some(1.0)),
        40,
        batch(500, one_run(&host, &program)),
        Some(floor),
    );

    let on_threads = |threads: u32| -> Contestant<'_> {
        let host = &host;
        let program = &program;
        let share = move || batch(10_000 / threads, one_run(host, program))();
        let all =
            move || std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(share))));
        Box::new(move || milliseconds(all) / 10_000.0)
    };
    report.race(
        Race("Library runs on two cores", "one core", Some(1.0 / 1.8)),
        15,
        on_threads(2),
        Some(on_threads(1)),
    );
    Ok(())
}

/// These peers are called from Python, which times them itself, and they check no schema.
pub fn beside_embedded_peers(report: &mut Report) -> Result {
    let theirs = |module: &'static str| {
        let python = peer("PYTHON", "python3")?;
        command(&python, &["-c", &format!("import {module}")])
            .output()
            .ok()
            .filter(|found| found.status.success())?;
        Some(Box::new(move || {
            let output = command(&python, &[])
                .arg(root().join("benches/costs/peers.py"))
                .arg(module)
                .output();
            let output = output.expect("Python starts");
            String::from_utf8_lossy(&output.stdout)
                .trim()
                .parse::<f64>()
                .unwrap_or_else(|_| panic!("{output:?}"))
        }) as Contestant<'_>)
    };
    let host = host();
    // The library cannot use the runtimes inside a released command.
    runtime().block_on(host.set_up(Language::Python, &Executor::new()))?;
    let script = Program::from_bytes("echo.py", &b"def run(input):\n    return input"[..])?;
    report.race(
        Race("A warm Python call", "pydantic-monty", Some(2.0)),
        10,
        batch(200, one_run(&host, &script)),
        theirs("pydantic_monty"),
    );
    report.race(
        Race("A library run", "Extism, on a kept instance", None),
        10,
        batch(500, one_run(&host, &echo()?)),
        theirs("extism"),
    );
    Ok(())
}

fn usage() -> String {
    let descriptors = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    format!("{} MiB and {descriptors} descriptors", kibibytes("self", "VmRSS:").unwrap_or(0) / 1024)
}

pub fn memory(report: &mut Report) -> Result {
    let host = host();
    let waiting = Arc::new(AtomicUsize::new(0));
    let mut many = batch(10_000, one_run(&host, &echo()?));
    let after: Vec<String> = (0..10).map(|_| (many(), usage()).1).collect();
    report.fact("After 10,000 runs, and after 100,000", format!("{}; {}", after[0], after[9]));

    let probe = Program::read(guest("probe"))?;
    let count = waiting.clone();
    let job = Job::new().input(json!({ "do": [["log", "."], ["sleep", 25_000]] })).record(false);
    let executor = Executor::new().observe(move |event| {
        count.fetch_add(usize::from(matches!(event, Event::Log(_))), SeqCst);
    });
    runtime().block_on(async {
        host.admit(&probe).await?;
        let mut runs = tokio::task::JoinSet::new();
        for _ in 0..1000 {
            let host = host.clone();
            let probe = probe.clone();
            let job = job.clone();
            let executor = executor.clone();
            runs.spawn(async move { host.run(&probe, &job, &executor).await });
        }
        while waiting.load(SeqCst) < 1000 {
            assert!(runs.try_join_next().is_none(), "a run ended before all were waiting");
            tokio::task::yield_now().await;
        }
        report.fact("With 1,000 runs waiting at once", usage());
        Ok(())
    })
}
