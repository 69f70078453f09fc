//! Standard input, with a limit on each line, since the transport holds a whole one in memory.
//! Its end waits for the calls under way, which the transport would give only a few seconds.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tokio::sync::Mutex;

use crate::model::limits::LINE_BYTES;

pub struct LimitedLines {
    stdin: Stdin,
    /// The length of the current line so far.
    length: usize,
    has_ended: bool,
    /// Set on ending the input for a line that is too long. The transport reports no errors.
    overflowed: Arc<AtomicBool>,
    /// What is left to do once the input has ended; none when that is done.
    last_calls: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
}

impl LimitedLines {
    pub fn new(stdin: Stdin, overflowed: Arc<AtomicBool>, turn: Arc<Mutex<()>>) -> LimitedLines {
        let last_calls = async move {
            // The calls that were read last must have joined the queue.
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            drop(turn.lock().await);
        };
        LimitedLines {
            stdin,
            length: 0,
            has_ended: false,
            overflowed,
            last_calls: Some(Box::pin(last_calls)),
        }
    }
}

impl AsyncRead for LimitedLines {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.length > LINE_BYTES {
            self.overflowed.store(true, Ordering::Relaxed);
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        let start = buffer.filled().len();
        if !self.has_ended {
            ready!(Pin::new(&mut self.stdin).poll_read(context, buffer))?;
            self.has_ended = buffer.filled().len() == start && buffer.remaining() > 0;
        }
        if self.has_ended
            && let Some(last_calls) = &mut self.last_calls
        {
            ready!(last_calls.as_mut().poll(context));
            self.last_calls = None;
        }
        let read = &buffer.filled()[start..];
        self.length = match read.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => read.len() - end - 1,
            None => self.length + read.len(),
        };
        Poll::Ready(Ok(()))
    }
}
