//! Programs on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use crate::running::wait_until;
use crate::support::Dir;

const END: &str = "[the program has ended]";

pub struct Terminal {
    child: Child,
    keyboard: File,
    device: File,
    shown: Arc<Mutex<Vec<u8>>>,
}

fn open(columns: u16, rows: u16) -> (File, File) {
    let (mut ours, mut theirs) = (0, 0);
    let mut size = libc::winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: the pointers are valid for the call, and nothing else owns the two descriptors that
    // it makes.
    unsafe {
        assert_eq!(
            libc::openpty(
                &mut ours,
                &mut theirs,
                null_mut(),
                null_mut(),
                &raw mut size
            ),
            0
        );
        for end in [ours, theirs] {
            assert_eq!(libc::fcntl(end, libc::F_SETFD, libc::FD_CLOEXEC), 0);
        }
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    }
}

impl Dir {
    /// Starts a shell command on a terminal of this many columns and rows.
    pub fn terminal(&self, (columns, rows): (u16, u16), script: &str) -> Terminal {
        let (keyboard, device) = open(columns, rows);
        let mut command = self
            .with_env("TERM", "xterm")
            .with_env("LANG", "C.UTF-8")
            .command("sh", &["-c", script]);
        let stream = || device.try_clone().unwrap();
        command.stdin(stream()).stdout(stream()).stderr(stream());
        // SAFETY: both calls are async-signal-safe. They make the terminal the child's own, so that
        // Ctrl-C reaches it.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
        }
        let shown = Arc::<Mutex<Vec<u8>>>::default();
        let (mut screen, sink, mut chunk) =
            (keyboard.try_clone().unwrap(), shown.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Terminal {
            child: command.spawn().unwrap(),
            keyboard,
            device,
            shown,
        }
    }

    /// All that a shell command, which must succeed, shows on a terminal of this size.
    #[track_caller]
    pub fn on_screen(&self, size: (u16, u16), script: &str) -> String {
        self.terminal(size, script).finish()
    }
}

impl Terminal {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap()).replace('\r', "")
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn await_text(&self, part: &str) {
        wait_until(&format!("the terminal shows {part:?}"), || {
            self.text().contains(part)
        });
    }

    pub fn await_exit(&mut self) -> std::process::ExitStatus {
        wait_until("the program ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub fn finish(mut self) -> String {
        let status = self.await_exit();
        // Another test's child may have inherited the terminal, so its end of file cannot be waited
        // for.
        self.device.write_all(END.as_bytes()).unwrap();
        self.await_text(END);
        assert!(status.success(), "{status}:\n{}", self.text());
        self.text().replace(END, "")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The terminal showed:\n{}", self.text());
        }
        let _ = (self.child.kill(), self.child.wait());
    }
}
