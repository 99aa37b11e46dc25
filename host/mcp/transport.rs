//! Messages over stdin and stdout. Each direction has a thread, so that turning a large message
//! into JSON or back holds up no call that is under way.

use super::lines::{self, Line};
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use std::io::{self, Write};
use subharness::{CancellationToken, Input};
use tokio::sync::{mpsc, oneshot};

/// The largest input, and room for the request around it.
const LONGEST_MESSAGE: usize = Input::LARGEST + (1 << 20);
const MOST_WAITING: usize = 16;

/// With whom to tell once it is written.
type Outgoing = (ServerJsonRpcMessage, oneshot::Sender<io::Result<()>>);

pub struct Stdio {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Outgoing>,
    closed: CancellationToken,
}

impl Stdio {
    /// `closed` is cancelled once the client has closed its end, and all that it sent is taken.
    pub fn start(closed: CancellationToken) -> Self {
        let (read, incoming) = mpsc::channel(MOST_WAITING);
        let (outgoing, unwritten) = mpsc::channel(MOST_WAITING);
        let refusals = outgoing.clone();
        std::thread::spawn(move || read_all(&read, &refusals));
        std::thread::spawn(move || write_all(unwritten));
        Self { incoming, outgoing, closed }
    }
}

fn read_all(messages: &mpsc::Sender<ClientJsonRpcMessage>, refusals: &mpsc::Sender<Outgoing>) {
    let mut stdin = io::stdin().lock();
    while let Ok(Some(line)) = lines::read(&mut stdin, LONGEST_MESSAGE) {
        match line {
            Line::Message(message) => {
                let _ = messages.blocking_send(*message);
            }
            Line::BadRequest(id, error) => {
                let (written, is_written) = oneshot::channel();
                let _ = refusals.blocking_send((ServerJsonRpcMessage::error(error, id), written));
                let _ = is_written.blocking_recv();
            }
            Line::Nothing => {}
        }
    }
}

fn write_all(mut unwritten: mpsc::Receiver<Outgoing>) {
    while let Some((message, written)) = unwritten.blocking_recv() {
        let _ = written.send(write_line(&message));
    }
}

fn write_line(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move {
            let (written, is_written) = oneshot::channel();
            let _ = outgoing.send((message, written)).await;
            is_written.await.map_err(io::Error::other)?
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.incoming.recv().await;
        if message.is_none() {
            self.closed.cancel();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
