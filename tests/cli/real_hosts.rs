//! Real servers on loopback, each started by its test.

use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;

use crate::clones::{exchange, listen, project};
use crate::running::{Runner, wait_until};
use crate::support::{BINARY, Dir, assert_has, sorted, words};

/// Takes a [`project`] through a sync, a crowd of claims, a squash and a move to a branch.
fn work_as_a_team(a: &Dir, url: &str) {
    a.git(&["config", "--global", "beads.timeout", "250"]);
    a.use_url(url);
    a.git(&words("push -q origin main"));
    a.bd(&words("init --prefix t"));
    a.publish_backlog(10);
    let clones = ["bob", "carol"].map(|name| {
        a.root().git(&["clone", "-q", url, name]);
        let clone = a.root().dir(name).acting_as(name);
        clone.bd(&["bootstrap"]);
        clone
    });
    let claim = |n: usize| {
        let agent = clones[n % 2].with_env("BEADS_SESSION", &n.to_string());
        agent.spawn(BINARY, &words("ready --claim --sort oldest --json"))
    };
    let agents: Vec<Runner> = (0..8).map(claim).collect();
    let claimed = agents.into_iter().map(|agent| {
        let bead = agent.summary(0)[0].take();
        assert_eq!(bead["claim"]["confirmed"], true);
        bead["id"].as_str().unwrap().to_owned()
    });
    assert_eq!(sorted(claimed), sorted((0..8).map(|n| format!("t-{n}"))));

    let [b, c] = &clones;
    b.bd(&words("comment t-0 hello"));
    b.git(&["push"]);
    a.git(&["pull"]);
    assert_eq!(a.show("t-0")["comments"][0]["text"], "hello");
    a.bd(&words("compact --days 0 --force"));
    exchange(a, c);
    a.git(&words("config beads.remoteRef refs/heads/beads"));
    a.bd(&words("claim t-9"));
    assert_has(&b.refused(&words("claim t-9")), "already claimed by alice");
}

#[test]
#[ignore = "needs sshd"]
fn a_team_works_through_sshd() {
    let a = project();
    let (root, home) = (a.root(), a.root().path.join("home").display().to_string());
    for key in ["host", "user"] {
        root.run(
            "ssh-keygen",
            &[
                "-q",
                "-t",
                "ed25519",
                "-N",
                "",
                "-f",
                &format!("{home}/{key}"),
            ],
            b"",
        )
        .ok();
    }
    let config = root.write(
        "home/sshd_config",
        format!("HostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\nStrictModes no\nPasswordAuthentication no\nSetEnv HOME={home}\n"),
    );
    let host = listen(move |stream| {
        let mut server = root.command("/usr/sbin/sshd", &["-i", "-f", &config]);
        server
            .stdin(OwnedFd::from(stream.try_clone().unwrap()))
            .stdout(OwnedFd::from(stream));
        std::thread::spawn(move || server.status());
    });
    a.root().write(
        "home/known_hosts",
        format!("test {}", a.root().read("home/host.pub")),
    );
    let ssh = format!(
        "ssh -F none -i {home}/user -o UserKnownHostsFile={home}/known_hosts -o HostKeyAlias=test -o BatchMode=yes"
    );
    a.git(&["config", "--global", "core.sshCommand", &ssh]);
    work_as_a_team(&a, &format!("ssh://{host}{}", a.origin().path.display()));
}

#[test]
#[ignore = "needs gitea"]
fn a_team_works_through_gitea() {
    let a = project();
    let forge = a.root().dir("gitea");
    // Below the ports that other tests are given, none of which can then take it meanwhile.
    let first = 20_000 + u16::try_from(std::process::id() % 10_000).unwrap();
    let port = (first..)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap();
    let path = forge.path.display();
    let config = forge.write(
        "app.ini",
        format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = {path}\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {path}/gitea.db\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [repository]\nENABLE_PUSH_CREATE_USER = true\n\
             [cron.update_checker]\nENABLED = false\n"
        ),
    );
    let admin = "admin user create --username team --password sesame123 --email team@example.com --must-change-password=false";
    for line in ["migrate", admin] {
        forge
            .run(
                "gitea",
                &[&["--config", &config], &words(line)[..]].concat(),
                b"",
            )
            .ok();
    }
    let _server = forge.spawn("gitea", &["--config", &config, "web"]);
    wait_until("gitea listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    work_as_a_team(
        &a,
        &format!("http://team:sesame123@127.0.0.1:{port}/team/app.git"),
    );
}
