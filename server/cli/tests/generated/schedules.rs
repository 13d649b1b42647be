//! The reduction of schedules loses no finding: a search has the same faults as a walk over every order of the threads.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use fastrand::Rng;

use crate::{check, seeds};

/// One indivisible step. Each thread has one local variable, `r`.
#[derive(Clone, Copy)]
enum Op {
    /// The third variable is the one that input chooses.
    Load(usize),
    Store(usize, i32),
    AtomicLoad,
    AtomicStore(i32),
    AtomicAdd,
    Swap(i32, i32),
    Spin,
    Lock(usize),
    /// If it fails, or if the input is another, so many steps are skipped.
    TryLock(usize, usize),
    IfInput(i32, usize),
    Unlock(usize),
    Post,
    Take,
    /// With the first mutex held: leaves the loop if `ready` is set, and else starts to wait.
    Wait,
    Woken,
    Relock,
    Signal,
    Broadcast,
    Join(usize),
    Assert(i32, usize),
}

#[derive(Default)]
struct Program {
    lines: Vec<String>,
    threads: Vec<Vec<Op>>,
}

impl Program {
    fn add(&mut self, line: String, ops: &[Op]) {
        self.lines.push(line);
        self.threads.last_mut().unwrap().extend(ops);
    }

    fn assert(&mut self, value: i32) {
        self.add(format!("assert(r != {value});"), &[Op::Assert(value, self.lines.len() + 1)]);
    }

    /// `start` is given the number of steps that it guards.
    fn guarded(&mut self, line: String, start: impl Fn(usize) -> Op, body: impl FnOnce(&mut Program)) {
        self.add(line, &[start(0)]);
        let first = self.threads.last().unwrap().len();
        body(self);
        let ops = self.threads.last_mut().unwrap();
        ops[first - 1] = start(ops.len() - first);
        self.lines.push("}".to_owned());
    }

    fn statement(&mut self, rng: &mut Rng, held: [bool; 2]) {
        let (variable, value, mutex) = (rng.usize(..3), rng.i32(0..3), rng.usize(..2));
        let name = ["x[0]", "x[1]", "x[in & 1]"][variable];
        let inside = |this: &mut Program, rng: &mut Rng| {
            (0..rng.u8(1..3))
                .for_each(|_| this.statement(rng, [held[0] || mutex == 0, held[1] || mutex == 1]));
            this.add(format!("pthread_mutex_unlock(&m[{mutex}]);"), &[Op::Unlock(mutex)]);
        };
        match rng.u8(..20) {
            0..=3 if !held[mutex] => {
                self.add(format!("pthread_mutex_lock(&m[{mutex}]);"), &[Op::Lock(mutex)]);
                inside(self, rng);
            }
            4 if !held[mutex] => {
                let line = format!("if (!pthread_mutex_trylock(&m[{mutex}])) {{");
                self.guarded(line, |count| Op::TryLock(mutex, count), |this| inside(this, rng));
            }
            5 => {
                let line = format!("if (in == {value}) {{");
                self.guarded(line, |count| Op::IfInput(value, count), |this| this.statement(rng, held));
            }
            6 => self.add("r = atomic_load(&a);".to_owned(), &[Op::AtomicLoad]),
            7 => self.add(format!("a = {value};"), &[Op::AtomicStore(value)]),
            8 => self.add("r = a++;".to_owned(), &[Op::AtomicAdd]),
            9 => self.add(
                format!("r = {value}; atomic_compare_exchange_strong(&a, &r, 2);"),
                &[Op::Swap(value, 2)],
            ),
            10 if rng.bool() => self.add("while (!a) {}".to_owned(), &[Op::Spin]),
            11 => self.add("sem_post(&s);".to_owned(), &[Op::Post]),
            12 if rng.bool() => self.add("sem_wait(&s);".to_owned(), &[Op::Take]),
            13 if !held[0] => {
                let (line, ops): (_, &[Op]) = match rng.u8(..3) {
                    0 => ("while (!ready) pthread_cond_wait(&c, m);", &[Op::Wait, Op::Woken, Op::Relock]),
                    1 => ("ready = 1; pthread_cond_signal(&c);", &[Op::Signal]),
                    _ => ("ready = 1; pthread_cond_broadcast(&c);", &[Op::Broadcast]),
                };
                let ops = [&[Op::Lock(0)], ops, &[Op::Unlock(0)]].concat();
                self.add(format!("pthread_mutex_lock(m); {line} pthread_mutex_unlock(m);"), &ops);
            }
            14 | 15 => self.assert(value + 1),
            choice if choice % 2 == 0 => self.add(format!("r = {name};"), &[Op::Load(variable)]),
            _ => self.add(format!("{name} = r + {value};"), &[Op::Store(variable, value)]),
        }
    }

    fn generate(seed: u64) -> Program {
        let (mut rng, mut program) = (Rng::with_seed(seed), Program::default());
        let headers = ["assert", "pthread", "semaphore", "stdatomic", "stdio"];
        program.lines.extend(headers.map(|name| format!("#include <{name}.h>")));
        program.lines.push(
            "int in, x[2], ready; atomic_int a; sem_t s; pthread_mutex_t m[2]; pthread_cond_t c;".to_owned(),
        );
        let count = rng.usize(2..4);
        for thread in 0..count {
            program.threads.push(Vec::new());
            program.lines.push(format!("void *t{thread}(void *unused) {{ int r = 0;"));
            (0..rng.usize(2..7 - count)).for_each(|_| program.statement(&mut rng, [false; 2]));
            program.lines.push("return unused; }".to_owned());
        }
        program.threads.push(Vec::new());
        program
            .lines
            .push("int main(void) { int r; pthread_t t[3]; in = getchar(); sem_init(&s, 0, 0);".to_owned());
        program
            .lines
            .extend((0..count).map(|thread| format!("pthread_create(&t[{thread}], 0, t{thread}, 0);")));
        (0..count)
            .for_each(|thread| program.add(format!("pthread_join(t[{thread}], 0);"), &[Op::Join(thread)]));
        for (variable, value) in [(0, 1), (1, 2), (0, 3), (1, 0), (0, 2)] {
            program.add(format!("r = x[{variable}];"), &[Op::Load(variable)]);
            program.assert(value);
        }
        program.lines.push("}".to_owned());
        program
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    input: i32,
    next: [usize; 4],
    locals: [i32; 4],
    variables: [i32; 2],
    atomic: i32,
    posted: u32,
    is_locked: [bool; 2],
    is_ready: bool,
    is_waiting: [bool; 4],
}

impl State {
    /// The variable of a plain access, and whether it writes.
    fn access(&self, op: Op) -> Option<(usize, bool)> {
        let (Op::Load(variable) | Op::Store(variable, _)) = op else { return None };
        Some((if variable == 2 { self.input as usize & 1 } else { variable }, matches!(op, Op::Store(..))))
    }

    /// None, if the thread must wait.
    fn after(&self, program: &Program, thread: usize, op: Op) -> Vec<State> {
        let (mut new, variable) = (self.clone(), self.access(op).map_or(0, |own| own.0));
        new.next[thread] += 1;
        match op {
            Op::Spin if self.atomic == 0 => return Vec::new(),
            Op::Lock(mutex) if self.is_locked[mutex] => return Vec::new(),
            Op::Relock if self.is_locked[0] => return Vec::new(),
            Op::Take if self.posted == 0 => return Vec::new(),
            Op::Woken if self.is_waiting[thread] => return Vec::new(),
            Op::Join(other) if self.next[other] < program.threads[other].len() => return Vec::new(),
            Op::Load(_) => new.locals[thread] = self.variables[variable],
            Op::Store(_, value) => new.variables[variable] = self.locals[thread] + value,
            Op::AtomicLoad => new.locals[thread] = self.atomic,
            Op::AtomicStore(value) => new.atomic = value,
            Op::AtomicAdd => (new.locals[thread], new.atomic) = (self.atomic, self.atomic + 1),
            Op::Swap(old, value) => {
                (new.locals[thread], new.atomic) =
                    (self.atomic, if self.atomic == old { value } else { self.atomic })
            }
            Op::TryLock(mutex, count) if self.is_locked[mutex] => new.next[thread] += count,
            Op::IfInput(value, count) if self.input != value => new.next[thread] += count,
            Op::Lock(mutex) | Op::TryLock(mutex, _) => new.is_locked[mutex] = true,
            Op::Unlock(mutex) => new.is_locked[mutex] = false,
            Op::Post => new.posted += 1,
            Op::Take => new.posted -= 1,
            Op::Wait if self.is_ready => new.next[thread] += 2,
            Op::Wait => (new.is_waiting[thread], new.is_locked[0]) = (true, false),
            Op::Relock => (new.next[thread], new.is_locked[0]) = (self.next[thread] - 2, true),
            Op::Broadcast => (new.is_ready, new.is_waiting) = (true, [false; 4]),
            Op::Signal => {
                new.is_ready = true;
                let wake = |woken| State {
                    is_waiting: std::array::from_fn(|own| own != woken && self.is_waiting[own]),
                    ..new.clone()
                };
                let all: Vec<State> = (0..4).filter(|&own| self.is_waiting[own]).map(wake).collect();
                return if all.is_empty() { vec![new] } else { all };
            }
            Op::Spin | Op::Woken | Op::Join(_) | Op::IfInput(..) | Op::Assert(..) => {}
        }
        vec![new]
    }
}

/// Each failing assertion by its line, and `hang` and `race` if any order has one.
fn in_every_order(program: &Program) -> BTreeSet<String> {
    let mut pending: Vec<State> = (0..5).map(|input| State { input, ..State::default() }).collect();
    let (mut seen, mut faults) = (HashSet::new(), BTreeSet::new());
    while let Some(state) = pending.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let next = |(thread, ops): (usize, &Vec<Op>)| Some((thread, *ops.get(state.next[thread])?));
        let steps: Vec<(usize, Op)> = program.threads.iter().enumerate().filter_map(next).collect();
        let accesses: Vec<(usize, bool)> = steps.iter().filter_map(|&(_, op)| state.access(op)).collect();
        let races =
            |at: usize| accesses[..at].iter().any(|own| own.0 == accesses[at].0 && (own.1 || accesses[at].1));
        faults.extend((0..accesses.len()).any(races).then(|| "race".to_owned()));
        let mut is_stuck = !steps.is_empty();
        for (thread, op) in steps {
            let after = state.after(program, thread, op);
            is_stuck &= after.is_empty();
            match op {
                Op::Assert(value, line) if state.locals[thread] == value => {
                    _ = faults.insert(line.to_string())
                }
                _ => pending.extend(after),
            }
        }
        faults.extend(is_stuck.then(|| "hang".to_owned()));
    }
    faults
}

#[test]
fn the_reduction_of_schedules_loses_no_finding() {
    let mut kinds = BTreeSet::new();
    for seed in seeds(0..30) {
        let (folder, program) = (tempfile::tempdir().unwrap(), Program::generate(seed));
        fs::write(folder.path().join("threads.c"), program.lines.join("\n")).unwrap();
        let report = check(folder.path(), &["--no-sanitizers", "--jobs", "1", "--timeout", "600"]);
        let name = |finding: &serde_json::Value| match finding["kind"].as_str().unwrap() {
            "assertion-failure" => finding["line"].to_string(),
            "data-race" => "race".to_owned(),
            "deadlock" | "infinite-loop" => "hang".to_owned(),
            other => other.to_owned(),
        };
        let mut found: BTreeSet<String> = report["findings"].as_array().unwrap().iter().map(name).collect();
        let expected = in_every_order(&program);
        // A failed try orders nothing in C, though it may keep two accesses from ever being adjacent.
        if !expected.contains("race")
            && program.threads.iter().flatten().any(|op| matches!(op, Op::TryLock(..)))
        {
            found.remove("race");
        }
        if found != expected || report["complete"] != true || report["stats"]["mismatches"] != 0 {
            panic!(
                "seed {seed} in {:?}: found {found:?}, expected {expected:?}, gaps {}",
                folder.keep(),
                report["gaps"]
            );
        }
        kinds.extend(
            expected.into_iter().map(|fault| fault.parse::<u32>().map_or(fault, |_| "assertion".to_owned())),
        );
    }
    assert_eq!(Vec::from_iter(kinds), ["assertion", "hang", "race"]);
}
