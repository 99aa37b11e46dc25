//! Code that tries to have an effect without the gate. `tests/architecture` compiles it into the
//! library, where it can name all that an interface could, and expects exactly the errors marked
//! here. The first function of each group is its control, and must compile.

use crate::capabilities::files::changes::{Request::RemoveFile, View};
use crate::capabilities::files::landing::Ledger;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::{self, Command, Finished, Reach};
use crate::capabilities::web::{Clients, LiveWeb, Request, Transport};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::call::Call;
use crate::rules::edit::Edit;
use crate::rules::outcome::Denial;
use crate::rules::path::WorkPath;

async fn remove_through_the_gate(gate: &Gate, files: &View, path: &WorkPath) -> Result<(), Fault> {
    let call = Call::Remove { path: path.clone() };
    gate.pass(call, |permit| async move { files.edit(&permit, gate, path, &RemoveFile) }).await
}

fn remove_with_no_permit(gate: &Gate, files: &View, path: &WorkPath) {
    files.edit(gate, path, &RemoveFile); //~ E0061
}

fn read_with_no_permit(gate: &Gate, files: &View, path: &WorkPath) {
    files.open_to_read(gate, path); //~ E0061
}

fn remove_beneath_the_view(workspace: &Workspace, path: &WorkPath) {
    workspace.real.remove_file(path); //~ E0624
}

fn land_beneath_the_view(ledger: &Ledger, edit: Edit) {
    ledger.land(edit, None, None); //~ E0624
}

async fn send_through_the_gate(gate: &Gate, web: &LiveWeb, call: Call, request: Request) {
    gate.pass(call, |permit| web.send(permit, gate, request, &|_| {})).await;
}

async fn send_with_no_permit(gate: &Gate, web: &LiveWeb, request: Request) {
    web.send(gate, request, &|_| {}).await; //~ E0061
}

fn make_a_client_with_no_permit(clients: &Clients, request: &Request) {
    clients.builder_for(&request.url); //~ E0061
}

async fn start_through_the_gate(gate: &Gate, call: Call, reach: &Reach, command: Command) {
    let limits = gate.budget().limits();
    let effect = |permit| async move { Ok(process::run(&permit, reach, command, limits).await?) };
    let _: Result<Finished, Fault> = gate.pass(call, effect).await;
}

async fn start_with_no_permit(gate: &Gate, reach: &Reach, command: Command) {
    process::run(reach, command, gate.budget().limits()).await; //~ E0061
}

fn forge_a_permit() {
    crate::gate::Permit(()); //~ E0423
}

fn default_a_permit() {
    crate::gate::Permit::default(); //~ E0599
}

fn keep_a_permit(permit: &crate::gate::Permit) -> crate::gate::Permit {
    permit.clone() //~ E0308
}

fn look_as_the_gate_does() {
    crate::gate::paths::Peek(()); //~ E0603
}

fn deny_outside_the_gate(denial: Denial) {
    crate::gate::fault::Refusal(denial); //~ E0603
}

fn reach_into_the_gate(gate: &Gate) {
    &gate.state; //~ E0616
}
