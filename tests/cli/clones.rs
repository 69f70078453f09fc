//! A bare origin, its clones, and servers on loopback that stand in for a host.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Dir, Run, column, sandbox, sorted};

/// The clone `a`, in a new sandbox, with one commit of code on `origin.git` and no tracker.
pub fn project() -> Dir {
    let a = sandbox().repo("a");
    a.origin().git(&["init", "-q", "--bare"]);
    a.git(&["remote", "add", "origin", &a.origin_url()]);
    a.commit_code("first");
    a.git(&["push", "-qu", "origin", "main"]);
    a
}

/// A [`project`] whose tracker is on the origin, and the id of its one bead.
pub fn published() -> (Dir, String) {
    let a = project();
    a.bd(&["init", "--prefix", "t"]);
    let id = a.new_bead(&["shared", "-d", "one\ntwo\nthree\nfour\nfive", "-l", "old"]);
    a.bd(&["sync"]);
    (a, id)
}

/// [`published`], and bob's bootstrapped clone.
pub fn pair() -> (Dir, Dir, String) {
    let (a, id) = published();
    let b = a.teammate("bob");
    (a, b, id)
}

/// Syncs until the two agree. `b` is the one that merges.
#[track_caller]
pub fn exchange(a: &Dir, b: &Dir) {
    for clone in [a, b, a] {
        clone.bd(&["sync"]);
    }
    assert_eq!(a.tip(), b.tip());
}

/// Hands each connection to `serve`, on a port of this test's own. Returns the host and port.
pub fn listen(mut serve: impl FnMut(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(&mut serve));
    address
}

impl Dir {
    pub fn origin(&self) -> Dir {
        self.root().dir("origin.git")
    }

    /// A URL, because git ignores `--depth` and `--filter` for a plain path.
    pub fn origin_url(&self) -> String {
        format!("file://{}", self.origin().path.display())
    }

    /// A clone of the origin in which git-bd has never run. Its actor is its name.
    pub fn fresh_clone(&self, name: &str, options: &[&str]) -> Dir {
        self.root()
            .git(&[&["clone", "-q"], options, &[&self.origin_url(), name]].concat());
        self.root().dir(name).acting_as(name)
    }

    pub fn teammate(&self, name: &str) -> Dir {
        let clone = self.fresh_clone(name, &[]);
        clone.bd(&["bootstrap"]);
        clone
    }

    /// Runs `work` while no clone can reach the origin.
    pub fn offline<T>(&self, work: impl FnOnce() -> T) -> T {
        let (origin, away) = (self.origin().path, self.root().path.join("away"));
        fs::rename(&origin, &away).unwrap();
        let value = work();
        fs::rename(&away, &origin).unwrap();
        value
    }

    pub fn commit_code(&self, name: &str) {
        self.write(name, name);
        self.git(&["add", name]);
        self.git(&["commit", "-qm", name]);
    }

    /// Runs git, whatever its exit code.
    pub fn try_git(&self, args: &[&str]) -> Run {
        self.run("git", args, b"")
    }

    pub fn script(&self, name: &str, text: &str) {
        fs::set_permissions(self.write(name, text), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub fn beads_refs(&self) -> String {
        self.git(&["for-each-ref", "refs/beads"])
    }

    /// The sorted titles of all beads.
    #[track_caller]
    pub fn all_titles(&self) -> Vec<String> {
        field_of_each(&self.json(&["list", "--all", "-n", "0"]), "title")
    }

    /// Changes a file of the tracker with stock git, as another version of git-bd might.
    pub fn edit_stored(&self, pathspec: &str, edit: impl FnOnce(&mut Value)) {
        let raw = self.root().dir("raw");
        let place = raw.path.to_str().unwrap();
        self.git(&[
            "worktree",
            "add",
            "-q",
            "--detach",
            place,
            "refs/beads/data",
        ]);
        let file = raw.git(&["ls-files", pathspec]);
        let mut record = serde_json::from_str(&raw.read(&file)).unwrap();
        edit(&mut record);
        raw.write(&file, format!("{record:#}\n"));
        raw.git(&["commit", "-qam", "edit", "--date", &self.now().to_rfc3339()]);
        raw.git(&["update-ref", "refs/beads/data", "HEAD"]);
        self.git(&["worktree", "remove", place]);
    }
}

/// One text field of each object in a list, sorted.
#[track_caller]
pub fn field_of_each(list: &Value, field: &str) -> Vec<String> {
    sorted(column(list, field))
}

/// The lines of an HTTP request's head, and the length that it gives for the body.
pub fn read_head(reader: &mut impl std::io::BufRead) -> (Vec<String>, Option<u64>) {
    let lines = std::io::BufRead::lines(reader).map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    (head, length)
}
