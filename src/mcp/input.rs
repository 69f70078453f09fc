//! Standard input, with a limit on each line, since the transport holds a whole one in memory.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf, Stdin};

use crate::model::limits::LINE_BYTES;

pub struct LimitedLines {
    stdin: Stdin,
    /// The length of the current line so far.
    length: usize,
    /// Set on ending the input for a line that is too long. The transport reports no errors.
    overflowed: Arc<AtomicBool>,
}

impl LimitedLines {
    pub fn new(stdin: Stdin, overflowed: Arc<AtomicBool>) -> LimitedLines {
        LimitedLines {
            stdin,
            length: 0,
            overflowed,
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
        ready!(Pin::new(&mut self.stdin).poll_read(context, buffer))?;
        let read = &buffer.filled()[start..];
        self.length = match read.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => read.len() - end - 1,
            None => self.length + read.len(),
        };
        Poll::Ready(Ok(()))
    }
}
