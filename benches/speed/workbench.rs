//! Scratch repositories with their own home, and timing a process in one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-bd");

pub struct Workbench {
    root: tempfile::TempDir,
    /// A repository with one commit and no tracker, in which git's floors are timed.
    pub floor: Repo,
}

#[derive(Clone)]
pub struct Repo {
    pub path: PathBuf,
    home: PathBuf,
}

/// The runs of one command.
#[derive(Clone, Default)]
pub struct Samples {
    millis: Vec<f64>,
    pub peak_mb: f64,
}

impl Samples {
    pub fn median(&self) -> f64 {
        let mut sorted = self.millis.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN)
    }

    pub fn slowest(&self) -> f64 {
        self.millis.iter().copied().fold(0.0, f64::max)
    }

    /// Runs a command, which must succeed, from start to exit.
    pub fn run(&mut self, mut command: Command) {
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn().expect("the program starts");
        let complaint = child.stderr.take().map(std::io::read_to_string);
        let (succeeded, peak_mb) = wait(child);
        self.millis.push(started.elapsed().as_secs_f64() * 1000.0);
        self.peak_mb = self.peak_mb.max(peak_mb);
        assert!(succeeded, "{command:?} failed: {complaint:?}");
    }
}

/// Whether the child succeeded, and its peak resident memory.
#[cfg(unix)]
fn wait(child: Child) -> (bool, f64) {
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and `wait4` writes only through the two pointers that it is
    // given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    (
        status == 0,
        usage.ru_maxrss as f64
            / if cfg!(target_os = "macos") {
                1e6
            } else {
                1e6 / 1024.0
            },
    )
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> (bool, f64) {
    (child.wait().is_ok_and(|status| status.success()), 0.0)
}

/// R and C: the least that a git command costs to read, and to write.
#[derive(Default)]
pub struct Floors {
    pub read: Samples,
    pub write: Samples,
}

impl Workbench {
    pub fn new() -> Workbench {
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch directory");
        let config =
            "[user]\nname = bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(root.path().join(".gitconfig"), config).expect("a git config");
        let floor = Repo {
            path: root.path().join("floor"),
            home: root.path().to_owned(),
        };
        let bench = Workbench { root, floor };
        bench.repo("floor");
        bench
    }

    /// A directory that need not exist yet.
    pub fn place(&self, name: &str) -> Repo {
        Repo {
            path: self.root.path().join(name),
            home: self.root.path().to_owned(),
        }
    }

    pub fn repo(&self, name: &str) -> Repo {
        self.place(".").git(&["init", "-q", name]);
        let repo = self.place(name);
        repo.commit();
        repo
    }

    /// A bare repository that `repo` has pushed its branch to, as `origin`.
    pub fn origin_for(&self, repo: &Repo, name: &str) -> Repo {
        self.place(".").git(&["init", "-q", "--bare", name]);
        let origin = self.place(name);
        repo.git(&["remote", "add", "origin", origin.name()]);
        repo.git(&["push", "-q", "--no-verify", "-u", "origin", "main"]);
        origin
    }

    pub fn clone_of(&self, origin: &Repo, name: &str) -> Repo {
        self.place(".").git(&["clone", "-q", origin.name(), name]);
        self.place(name)
    }

    pub fn time_floors(&self, floors: &mut Floors) {
        floors
            .read
            .run(self.floor.command("git", &["rev-parse", "HEAD"]));
        floors.write.run(
            self.floor
                .command("git", &["commit", "--allow-empty", "-m", "empty"]),
        );
    }
}

impl Repo {
    pub fn name(&self) -> &str {
        self.path.to_str().expect("a UTF-8 path")
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let paths = Path::new(BINARY)
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        // An absolute path, so that git's time does not include a search of PATH that ours lacks.
        let found = std::env::split_paths(&inherited)
            .map(|directory| directory.join(&program))
            .find(|path| path.is_file());
        let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
        command
            .args(args)
            .current_dir(&self.path)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", &self.home);
        command.env("PATH", std::env::join_paths(paths).expect("a valid PATH"));
        command
    }

    pub fn output(&self, program: impl AsRef<Path>, args: &[&str]) -> String {
        let output = self
            .command(program, args)
            .output()
            .expect("the program starts");
        assert!(
            output.status.success(),
            "{args:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.output("git", args)
    }

    pub fn bd(&self, args: &[&str]) -> String {
        self.output(BINARY, args)
    }

    pub fn commit(&self) {
        self.git(&["commit", "-q", "--allow-empty", "-m", "empty"]);
    }

    /// Waits for a `git gc` that a write started, so that it does not run beside a measurement.
    pub fn wait_for_upkeep(&self) {
        let mut quiet = 0;
        while quiet < 10 {
            std::thread::sleep(std::time::Duration::from_millis(100));
            quiet = if self.path.join(".git/gc.pid").exists() {
                0
            } else {
                quiet + 1
            };
        }
    }
}
