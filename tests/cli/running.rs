//! Runners in the background, and a worker that a test can hold and let go.

use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{BINARY, Dir, words};

/// Records its start and its process id, and then stays until [`Dir::let_go`] gives it an exit
/// code.
pub const HELD: &str = r#"echo $$ > ~/$BEAD_ID.pid; echo $BEAD_ID >> ~/started
until [ -s ~/$BEAD_ID.go ]; do sleep 0.05; done; exit $(cat ~/$BEAD_ID.go)"#;
/// Records its start, and succeeds.
pub const QUICK: &str = "echo $BEAD_ID >> ~/started";

/// The deadline is only there so that a failing test ends.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// The arguments of a run with these flags, whose worker is a shell script.
pub fn run<'a>(flags: &'a str, script: &'a str) -> Vec<&'a str> {
    [vec!["run"], words(flags), vec!["--", "sh", "-c", script]].concat()
}

pub struct Runner {
    child: Child,
    dir: Dir,
    output: tempfile::TempDir,
}

impl Runner {
    pub fn signal(&self, name: &str) {
        self.dir
            .run(
                "sh",
                &["-c", &format!("kill -s {name} {}", self.child.id())],
                b"",
            )
            .ok();
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    /// Waits until something has killed it.
    #[track_caller]
    pub fn reap(&mut self) {
        assert_eq!(
            self.child.wait().unwrap().code(),
            None,
            "{}",
            self.printed("stderr")
        );
    }

    pub fn printed(&self, stream: &str) -> String {
        fs::read_to_string(self.output.path().join(stream)).unwrap()
    }

    /// Waits for it to exit with this code, and returns its summary.
    #[track_caller]
    pub fn summary(mut self, code: i32) -> Value {
        wait_until("the runner ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        assert_eq!(
            self.child.wait().unwrap().code(),
            Some(code),
            "{}",
            self.printed("stderr")
        );
        serde_json::from_str(&self.printed("stdout")).unwrap()
    }
}

impl Drop for Runner {
    /// Sends SIGKILL.
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Dir {
    pub fn spawn(&self, program: &str, args: &[&str]) -> Runner {
        let output = tempfile::tempdir().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let child = self
            .command(program, args)
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Runner {
            child,
            dir: self.clone(),
            output,
        }
    }

    pub fn runner(&self, flags: &str, script: &str) -> Runner {
        self.spawn(BINARY, &run(&format!("--json {flags}"), script))
    }

    /// Creates a bead for each line: its id, which is also its title, and any flags.
    pub fn plan(&self, lines: &[&str]) {
        for line in lines {
            self.bd(&[&["create", words(line)[0], "--id"], &words(line)[..]].concat());
        }
    }

    /// The lines of a file that workers write in the sandbox's home.
    pub fn recorded(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.root().path.join("home").join(name)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub fn started(&self) -> Vec<String> {
        self.recorded("started")
    }

    #[track_caller]
    pub fn await_start(&self, id: &str) {
        wait_until(&format!("{id} starts"), || {
            self.started().iter().any(|started| started == id)
        });
    }

    pub fn let_go(&self, id: &str, code: u8) {
        self.root()
            .write(&format!("home/{id}.go"), code.to_string());
    }

    /// Whether the process recorded in `NAME.pid` runs. In a container, a dead orphan may stay as a
    /// zombie.
    pub fn is_alive(&self, name: &str) -> bool {
        let pid = &self.recorded(&format!("{name}.pid"))[0];
        let is_zombie =
            fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        !is_zombie && self.run("sh", &["-c", &format!("kill -0 {pid}")], b"").code == Some(0)
    }

    #[track_caller]
    pub fn status_of(&self, id: &str) -> String {
        self.show(id)["status"].as_str().unwrap().to_owned()
    }
}
