//! The calls that differ between operating systems.

pub use imp::*;

/// The width of the terminal on standard output.
pub fn terminal_width() -> Option<usize> {
    let from_window = || terminal_size::terminal_size().map(|(width, _)| width.0.into());
    std::env::var("COLUMNS")
        .ok()
        .and_then(|width| width.parse().ok())
        .filter(|width| *width > 0)
        .or_else(from_window)
}

pub fn terminal_height() -> Option<usize> {
    terminal_size::terminal_size().map(|(_, height)| height.0.into())
}

/// The program that opens a file as a double click would.
pub const OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else if cfg!(windows) {
    "start"
} else {
    "xdg-open"
};

/// A shell that runs `script`; further arguments become its "$@". Git for Windows brings `sh` too.
pub fn shell(script: &str) -> std::process::Command {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script, "sh"]);
    command
}

/// Has glibc take the heap that an everyday command needs in one step, and keep it. A fault for each
/// page costs a read about a thirtieth of its time.
pub fn prepare_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const USUAL: usize = 400 << 10;
        // SAFETY: `mallopt` takes no pointers.
        unsafe {
            libc::mallopt(libc::M_TOP_PAD, 1 << 20);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
            libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        }
        let mut heap = Vec::<u8>::with_capacity(USUAL);
        let page = heap.as_mut_ptr().map_addr(|start| start & !0xfff);
        // SAFETY: this advice changes no byte, and fails harmlessly where it is unknown.
        unsafe { libc::madvise(page.cast(), USUAL, libc::MADV_POPULATE_WRITE) };
    }
}

#[cfg(unix)]
mod imp {
    use std::os::unix::ffi::OsStrExt;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command};
    use std::time::Duration;
    use std::{fs, io};

    /// Starts the command in a session of its own: it cannot prompt on our terminal, and can be
    /// stopped as a group.
    pub fn detach(command: &mut Command) {
        // SAFETY: `setsid` is async-signal-safe, as code between fork and exec must be.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                Ok(())
            });
        }
    }

    /// Asks a detached child and its descendants to end or, with `force`, ends them.
    pub fn signal_group(child: &Child, force: bool) {
        if let Ok(group) = libc::pid_t::try_from(child.id()) {
            // SAFETY: `killpg` takes no pointers, and fails harmlessly if the child leads no group.
            unsafe { libc::killpg(group, if force { libc::SIGKILL } else { libc::SIGTERM }) };
        }
    }

    /// Starts a process that ends a detached child's group if we die first, however we die: that
    /// closes its input. It comes first, and the child names itself to it, so that there is no
    /// moment at which the child is unwatched.
    pub fn watch_over(watched: &mut Command, grace: Duration) -> Option<Child> {
        let mut command = super::shell(
            "read g || exit; read _; kill -s TERM -- -$g && sleep $1 && kill -s KILL -- -$g",
        );
        command.arg(grace.as_secs().to_string());
        let (piped, nothing) = (std::process::Stdio::piped, std::process::Stdio::null);
        detach(command.stdin(piped()).stdout(nothing()).stderr(nothing()));
        let watchdog = command.spawn().ok()?;
        let pipe = std::os::fd::AsRawFd::as_raw_fd(watchdog.stdin.as_ref()?);
        // SAFETY: between fork and exec this only fills a buffer on the stack, and calls `getpid`
        // and `write`.
        unsafe {
            watched.pre_exec(move || {
                let mut line = [0; 11];
                io::Write::write_fmt(
                    &mut &mut line[..],
                    format_args!("{:10}\n", std::process::id()),
                )?;
                libc::write(pipe, line.as_ptr().cast(), line.len());
                Ok(())
            });
        }
        Some(watchdog)
    }

    /// Calls `handler` when we are asked to end. A hang-up that `nohup` has us ignore stays
    /// ignored.
    pub fn on_interrupt(handler: fn()) -> Result<(), ctrlc::Error> {
        // SAFETY: ignoring a signal runs no code of ours.
        let ignore_hangup = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
        let was_ignored = ignore_hangup() == libc::SIG_IGN;
        ctrlc::set_handler(handler)?;
        if was_ignored {
            ignore_hangup();
        }
        Ok(())
    }

    pub fn for_owner_only(options: &mut fs::OpenOptions) -> &mut fs::OpenOptions {
        std::os::unix::fs::OpenOptionsExt::mode(options, 0o600)
    }

    pub fn inode(file: &fs::Metadata) -> u64 {
        file.ino()
    }

    /// The user and group of a path, if we are root and it is someone else's.
    pub fn owner_if_we_are_root(path: &Path) -> Option<(u32, u32)> {
        // SAFETY: `geteuid` takes nothing and cannot fail.
        if unsafe { libc::geteuid() } != 0 {
            return None;
        }
        let file = fs::metadata(path).ok()?;
        (file.uid() != 0).then(|| (file.uid(), file.gid()))
    }

    pub fn give_to(path: &Path, (user, group): (u32, u32)) -> io::Result<()> {
        std::os::unix::fs::lchown(path, Some(user), Some(group))
    }

    pub fn is_writable(path: &Path) -> bool {
        let Ok(path) = std::ffi::CString::new(path.as_os_str().as_bytes()) else {
            return false;
        };
        // SAFETY: the pointer is to a string that ends in a zero and outlives the call.
        unsafe { libc::access(path.as_ptr(), libc::W_OK) == 0 }
    }

    pub fn is_executable(path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
    }

    pub fn make_executable(path: &Path) -> io::Result<()> {
        let mode = fs::metadata(path)?.permissions().mode();
        fs::set_permissions(path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
    }

    /// The arguments of the few processes above this one, nearest first, as far as they can be
    /// read.
    pub fn ancestors_arguments() -> Vec<Vec<String>> {
        let from_proc = |process: u32| {
            let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
            let parent = status
                .lines()
                .find_map(|line| line.strip_prefix("PPid:"))?
                .trim()
                .parse()
                .ok()?;
            let arguments = fs::read(format!("/proc/{process}/cmdline")).ok()?;
            Some((
                parent,
                String::from_utf8_lossy(&arguments)
                    .split('\0')
                    .map(str::to_owned)
                    .collect(),
            ))
        };
        let from_ps = |process: u32| {
            let line = Command::new("ps")
                .args(["-o", "ppid=,args=", "-p", &process.to_string()])
                .output()
                .ok()?
                .stdout;
            let line = String::from_utf8_lossy(&line);
            let mut words = line.split_whitespace().map(str::to_owned);
            Some((words.next()?.parse().ok()?, words.collect()))
        };
        let read = |process: u32| {
            (process > 1)
                .then(|| from_proc(process).or_else(|| from_ps(process)))
                .flatten()
        };
        let ancestors =
            std::iter::successors(read(std::os::unix::process::parent_id()), |(parent, _)| {
                read(*parent)
            });
        ancestors.take(8).map(|(_, arguments)| arguments).collect()
    }
}

#[cfg(windows)]
mod imp {
    use std::io;
    use std::path::Path;
    use std::process::{Child, Command};

    pub fn detach(_: &mut Command) {}

    pub use std::os::windows::fs::symlink_file as symlink;

    pub fn signal_group(_: &Child, _: bool) {}

    pub fn watch_over(_: &mut Command, _: std::time::Duration) -> Option<Child> {
        None
    }

    pub fn on_interrupt(handler: fn()) -> Result<(), ctrlc::Error> {
        ctrlc::set_handler(handler)
    }

    pub fn for_owner_only(options: &mut std::fs::OpenOptions) -> &mut std::fs::OpenOptions {
        options
    }

    pub fn inode(_: &std::fs::Metadata) -> u64 {
        0
    }

    pub fn owner_if_we_are_root(_: &Path) -> Option<(u32, u32)> {
        None
    }

    pub fn give_to(_: &Path, _: (u32, u32)) -> io::Result<()> {
        Ok(())
    }

    pub fn is_writable(path: &Path) -> bool {
        path.metadata()
            .is_ok_and(|file| !file.permissions().readonly())
    }

    pub fn is_executable(path: &Path) -> bool {
        path.exists()
    }

    pub fn make_executable(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn ancestors_arguments() -> Vec<Vec<String>> {
        Vec::new()
    }
}
