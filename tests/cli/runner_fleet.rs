//! Three runners in three clones take a plan of thirty beads to a program that passes its tests.

use crate::running::wait_until;
use crate::support::{Dir, assert_has};
use crate::workshop::team;

const CHECK: &str = "set -e\nfor file in lib/*.sh; do . ./$file; done\nfor file in tests/*.sh; do . ./$file; done\n";

/// Beads 1 to 23 each build a function on that of the bead three before. One that the killed runner
/// had under way may find its commit already made.
const WORKER: &str = r#"n=${BEAD_ID#t-}; set -e
case $n in
24|25)
  [ $attempt -gt 1 ] || meet t-$((49 - n))
  if grep -q '^<<<<<<<' lib/names.sh; then echo 'names="24 25"'; else echo "names=$n"; fi > names.new
  mv names.new lib/names.sh
  echo "echo \$names | grep -q $n" > tests/$n.sh ;;
26)
  echo "double() { echo \$((\$1 * $((4 - attempt)))); }" > lib/26.sh
  echo '[ $(double 4) = 8 ] || { echo double is wrong; exit 1; }' > tests/26.sh ;;
27)
  [ $attempt -gt 1 ] || meet t-28
  for file in lib/*.sh tests/*.sh; do sed s/greet/welcome/ $file > renamed; mv renamed $file; done
  sh check.sh ;;
28)
  [ $attempt -gt 1 ] || meet t-27
  echo "shout() { $(cut -d'(' -f1 lib/base.sh) | tr a-z A-Z; }" > lib/28.sh
  echo '[ "$(shout)" = HI ]' > tests/28.sh
  sh check.sh ;;
29)
  port=$(sed -n 's/.*Answer: //p' ~/t-29.brief.$attempt)
  [ -n "$port" ] || exec git bd report t-29 "Question: Which port?"
  echo "port=$port" > lib/29.sh; echo '[ $port = 8080 ]' > tests/29.sh ;;
30)
  if grep -q 'Say goodbye' ~/t-30.brief.$attempt; then word=goodbye; else word=bye; fi
  echo "part() { echo $word; }" > lib/30.sh; echo "[ \$(part) = $word ]" > tests/30.sh ;;
*)
  before=0
  if [ $n -gt 3 ]; then before="\$(sum$((n - 3)))"; fi
  echo "sum$n() { echo \$(($before + $n)); }" > lib/$n.sh
  for file in lib/*.sh; do . ./$file; done
  total=0; step=$n; while [ $step -gt 0 ]; do total=$((total + step)); step=$((step - 3)); done
  [ $(sum$n) = $total ]
  echo "[ \$(sum$n) = $total ]" > tests/$n.sh
  [ $((n % 2)) = 0 ] || exit 0
  git add -A
  git diff --cached --quiet || git commit -qm "Add sum$n"
  git bd close $BEAD_ID -r "Added sum$n" ;;
esac"#;

fn plan() -> Dir {
    let mut lines = vec!["t-plan -t epic".to_owned()];
    for number in (24..=30).chain(1..=23) {
        let flags = match number {
            24 | 25 | 27 | 28 => "-p 0".to_owned(),
            30 => "-l needs-review".to_owned(),
            // The kill must not disturb the beads whose attempts are counted.
            12 => "--deps t-9,t-24,t-25,t-26,t-27,t-28,t-29,t-30".to_owned(),
            4..=23 => format!("--deps t-{}", number - 3),
            _ => String::new(),
        };
        lines.push(format!("t-{number} --deps parent-child:t-plan {flags}"));
    }
    let a = team(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    a.write("check.sh", CHECK);
    a.write("lib/base.sh", "greet() { echo hi; }\n");
    a.write("lib/names.sh", "names=\n");
    a.write("tests/base.sh", "[ $(greet) = hi ]\n");
    a.git(&["add", "-A"]);
    a.git(&["commit", "-qm", "Begin"]);
    a.git(&["push", "-q"]);
    a.git(&["config", "--global", "beads.check", "sh check.sh"]);
    a
}

#[test]
fn three_runners_land_a_plan_of_thirty_beads() {
    let person = plan();
    person.kill_on_landing_of("t-12");
    let clones = ["one", "two", "three"].map(|name| person.teammate(name));
    let start = |clone: &Dir| {
        clone.git(&["config", "beads.notify", "cat >> ~/events"]);
        clone.start_work("--land --wait --parent t-plan -j 2 --poll 1s", WORKER)
    };
    let mut runners = clones.each_ref().map(start);
    let is_told = |part: &str| {
        person
            .recorded("events")
            .iter()
            .any(|event| event.contains(part))
    };

    wait_until("a worker asks", || is_told("Which port?"));
    person.bd(&["answer", "t-29", "8080"]);
    let under_review = || {
        person.bd(&["sync"]);
        person.bd(&["show", "t-30"]).stdout.contains("awaited")
    };
    wait_until("a review is wanted", || is_told(r#""review""#));
    person.bd(&["reject", "t-30", "Say goodbye"]);
    wait_until("it is wanted again", under_review);
    assert_eq!(person.origin().landings_of("t-30"), 0);
    person.bd(&["approve", "t-30"]);

    wait_until("a runner is killed", || {
        !person.recorded("killed").is_empty()
    });
    let pid = person.recorded("t-12.runner").remove(0);
    let dead = runners
        .iter()
        .position(|runner| runner.pid() == pid)
        .unwrap();
    person.bd(&["sync"]);
    assert_eq!(person.status_of("t-12"), "in_progress");
    assert_eq!(person.origin().landings_of("t-12"), 1);
    runners[dead].reap();
    runners[dead] = start(&clones[dead]);
    for runner in runners {
        assert_eq!(runner.summary(0)["failed"], 0);
    }

    person.git(&["pull", "-q"]);
    person.bd(&["sync"]);
    assert_eq!(person.ids(&["list"]), [""; 0]);
    let starts = |numbers: &[usize]| {
        let is_counted = |id: &&String| numbers.iter().any(|number| **id == format!("t-{number}"));
        person.started().iter().filter(is_counted).count()
    };
    assert_eq!(
        [&[12][..], &[24, 25], &[26], &[27, 28], &[29], &[30]].map(starts),
        [1, 3, 2, 3, 2, 2]
    );
    assert_has(&person.brief("t-26", 2), "double is wrong");
    assert_has(&person.read("lib/30.sh"), "goodbye");
    assert_eq!(
        person
            .files_on("main")
            .iter()
            .filter(|file| file.starts_with("tests/"))
            .count(),
        30
    );
    let tips = person.recorded("tips");
    for number in 1..=30 {
        let id = format!("t-{number}");
        assert_eq!(person.landings_of(&id), 1, "{id}");
        assert_has(&person.close_reason(&id), "Evidence: the check passed on ");
    }
    assert_eq!(tips.last(), Some(&person.git(&["rev-parse", "main"])));
    for tip in tips {
        person.git(&["checkout", "-q", &tip]);
        person.run("sh", &["check.sh"], b"").ok();
    }
}
