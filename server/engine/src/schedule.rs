//! Shares the time of an analysis among the entries of all its programs.
//!
//! Most entries are done in milliseconds and a few never are. So each first gets a short opening time slice. The rest then
//! share what is left, round by round, by their weights and by whether they still reach new lines. A time slice starts its
//! search afresh from the inputs that earlier ones found, so there are few time slices and each is long.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(40);
const LONGEST_OPENING: Duration = Duration::from_millis(300);
/// The urgent entries share this for their openings, before any other program is built.
const URGENT_OPENINGS: Duration = Duration::from_millis(800);
/// An entry that still reaches new lines counts so many times.
const GAINING: f64 = 4.0;

/// One entry of one program.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub program: usize,
    pub entry: usize,
    /// Those of a lower rank go first.
    pub rank: u8,
    pub weight: f64,
    pub has_opening: bool,
    /// The user has just changed code that it reaches, in the file that they have named.
    pub is_urgent: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeSlice {
    /// Its task's position in the schedule.
    task: usize,
    pub program: usize,
    pub entry: usize,
    pub is_opening: bool,
    /// It ends at the first if others wait and it has long gained nothing, and may last to the third while it gains.
    least: Duration,
    planned: Duration,
    pub most: Duration,
}

impl TimeSlice {
    /// `stale` is the time since it last reached a new line.
    pub fn is_over(&self, elapsed: Duration, stale: Duration) -> bool {
        match elapsed < self.planned {
            true => elapsed >= self.least && stale >= elapsed / 2,
            false => stale >= self.planned / 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// More time would add nothing.
    Finished,
    /// It reached new lines late in its time slice.
    Gaining,
    Stale,
}

pub(crate) enum Next {
    TimeSlice(TimeSlice),
    /// Until another worker's time slice ends.
    Wait,
    Over,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Opening,
    /// Its time slice in this round is still to come, or has been.
    Due,
    Served,
    Running,
    Done,
}

struct Slot {
    task: Task,
    state: State,
    last: Option<Ending>,
    longest: Duration,
    /// The part of its last time slice that it has left to others. What they do not use comes back to it.
    lent: f64,
}

impl Slot {
    fn weight(&self) -> f64 {
        self.task.weight * if self.last == Some(Ending::Gaining) { GAINING } else { 1.0 }
    }
}

pub(crate) struct Schedule {
    slots: Vec<Slot>,
    workers: usize,
    timeout: Duration,
    /// Each entry has one time slice, whose length does not depend on what it finds.
    pub is_steady: bool,
}

impl Schedule {
    pub fn new(mut tasks: Vec<Task>, workers: usize, timeout: Duration, is_steady: bool) -> Schedule {
        tasks.sort_by(|a, b| a.rank.cmp(&b.rank).then(b.weight.total_cmp(&a.weight)));
        let slot = |task: Task| {
            let state = if task.has_opening && !is_steady { State::Opening } else { State::Due };
            Slot { task, state, last: None, longest: Duration::ZERO, lent: 0.0 }
        };
        Schedule { slots: tasks.into_iter().map(slot).collect(), workers, timeout, is_steady }
    }

    /// For a worker that has so much time left, and may take these programs. A program has one worker at a time.
    pub fn next(&mut self, left: Duration, may_take: impl Fn(usize) -> bool) -> Next {
        let busy: Vec<usize> = self.those(State::Running).map(|slot| slot.task.program).collect();
        let is_free = |slot: &Slot| !busy.contains(&slot.task.program) && may_take(slot.task.program);
        // Openings may take half the time.
        for slot in
            self.slots.iter_mut().filter(|slot| slot.state == State::Opening && left < self.timeout / 2)
        {
            slot.state = State::Due;
        }
        let first =
            |slots: &[Slot], state| slots.iter().position(|slot| slot.state == state && is_free(slot));
        if let Some(task) = first(&self.slots, State::Opening) {
            return Next::TimeSlice(self.opening(task, left));
        }
        if first(&self.slots, State::Due).is_none() && left >= SHORTEST {
            let served = self.slots.iter_mut().filter(|slot| slot.state == State::Served && is_free(slot));
            served.for_each(|slot| slot.state = State::Due);
        }
        // A time slice that is hardly longer than an earlier one would only repeat it, so the others get its time.
        for task in (0..self.slots.len()).rev() {
            let slot = &self.slots[task];
            let is_vain = slot.state == State::Due && slot.last == Some(Ending::Stale) && is_free(slot);
            if is_vain
                && first(&self.slots, State::Due) != Some(task)
                && self.share(task, left) < 2 * slot.longest
            {
                (self.slots[task].state, self.slots[task].lent) = (State::Served, 0.0);
            }
        }
        match first(&self.slots, State::Due).filter(|_| !left.is_zero()) {
            Some(task) => Next::TimeSlice(self.full_slice(task, left)),
            None if busy.is_empty() || left.is_zero() => Next::Over,
            None => Next::Wait,
        }
    }

    fn those(&self, state: State) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(move |slot| slot.state == state)
    }

    fn begin(&mut self, task: usize, is_opening: bool, [least, planned, most]: [Duration; 3]) -> TimeSlice {
        self.slots[task].state = State::Running;
        let Task { program, entry, .. } = self.slots[task].task;
        TimeSlice { task, program, entry, is_opening, least, planned, most }
    }

    fn opening(&mut self, task: usize, left: Duration) -> TimeSlice {
        let even = self.timeout * self.workers as u32 / (4 * self.slots.len() as u32);
        let urgent = self.slots.iter().filter(|slot| slot.task.is_urgent).count() as u32;
        let least = match self.slots[task].task.is_urgent {
            true => URGENT_OPENINGS.min(self.timeout / 4) / urgent,
            false => Duration::ZERO,
        };
        let planned = even.clamp(SHORTEST, LONGEST_OPENING).max(least).min(left);
        self.begin(task, true, [planned; 3])
    }

    fn share(&self, task: usize, left: Duration) -> Duration {
        let own = &self.slots[task];
        let waiting = || self.those(State::Due).chain(self.those(State::Opening));
        let all: f64 = waiting().chain(self.those(State::Running)).map(Slot::weight).sum();
        let beside: f64 =
            waiting().filter(|slot| slot.task.program == own.task.program).map(Slot::weight).sum();
        let all = all + self.those(State::Served).map(|slot| slot.lent * slot.weight()).sum::<f64>();
        left.mul_f64((own.weight() / all * self.workers as f64).min(own.weight() / beside))
    }

    fn full_slice(&mut self, task: usize, left: Duration) -> TimeSlice {
        let planned = self.share(task, left).max(SHORTEST).min(left);
        let is_gaining = |(other, slot): (usize, &Slot)| {
            other != task
                && slot.last == Some(Ending::Gaining)
                && matches!(slot.state, State::Due | State::Served)
        };
        let least = if self.slots.iter().enumerate().any(is_gaining) {
            planned.min(LONGEST_OPENING).max(planned / 3)
        } else {
            planned
        };
        let most = planned + planned.min((left - planned) / 2);
        self.begin(task, false, if self.is_steady { [planned; 3] } else { [least, planned, most] })
    }

    pub fn end(&mut self, time_slice: &TimeSlice, took: Duration, ending: Ending) {
        let slot = &mut self.slots[time_slice.task];
        // A full time slice also tries what the other entries have found, so it does more than an opening of its length.
        (slot.last, slot.longest) =
            (Some(ending), slot.longest.max(if time_slice.is_opening { SHORTEST / 4 } else { took }));
        slot.lent = (1.0 - took.div_duration_f64(time_slice.planned)).max(0.0);
        slot.state = match ending {
            _ if self.is_steady => State::Done,
            Ending::Finished => State::Done,
            _ if time_slice.is_opening => State::Due,
            _ => State::Served,
        };
    }

    /// For a program that cannot be built or run.
    pub fn give_up(&mut self, program: usize) {
        self.slots
            .iter_mut()
            .filter(|slot| slot.task.program == program)
            .for_each(|slot| slot.state = State::Done);
    }

    /// The weight of all that is left to do in each program that has any.
    pub fn open_programs(&self) -> std::collections::BTreeMap<usize, f64> {
        let mut weights = std::collections::BTreeMap::new();
        for slot in self.slots.iter().filter(|slot| slot.state != State::Done) {
            *weights.entry(slot.task.program).or_default() += slot.weight();
        }
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);

    fn task(program: usize, rank: u8, weight: f64) -> Task {
        Task { program, entry: 0, rank, weight, has_opening: true, is_urgent: false }
    }

    /// The programs in the order of their time slices, and the time of each, where those that `gain` always do.
    fn play(tasks: Vec<Task>, gains: impl Fn(usize) -> bool) -> (Vec<usize>, Vec<Duration>) {
        let (mut order, mut spent) = (Vec::new(), vec![Duration::ZERO; tasks.len()]);
        let mut schedule = Schedule::new(tasks, 1, TIMEOUT, false);
        while let Next::TimeSlice(time_slice) = schedule.next(TIMEOUT - spent.iter().sum(), |_| true) {
            let ticks = (1..).map(Duration::from_millis).take_while(|&time| time < time_slice.most);
            let is_over = |&time: &Duration| {
                time_slice.is_over(time, if gains(time_slice.program) { Duration::ZERO } else { time })
            };
            let took = ticks.into_iter().find(is_over).unwrap_or(time_slice.most);
            schedule.end(
                &time_slice,
                took,
                if gains(time_slice.program) { Ending::Gaining } else { Ending::Stale },
            );
            order.push(time_slice.program);
            spent[time_slice.program] += took;
        }
        (order, spent)
    }

    #[test]
    fn time_moves_to_the_entry_that_gains() {
        let (_, spent) = play((0..10).map(|program| task(program, 0, 1.0)).collect(), |program| program == 7);
        assert!(spent[7] > TIMEOUT / 2 && spent.iter().all(|time| *time >= SHORTEST), "{spent:?}");
    }

    #[test]
    fn equal_entries_that_gain_nothing_get_one_long_turn_each() {
        let (order, spent) = play(vec![task(0, 0, 1.0), task(1, 0, 1.0)], |_| false);
        assert_eq!((order, spent), (vec![0, 1, 0, 1], vec![TIMEOUT / 2; 2]));
    }

    #[test]
    fn time_that_was_lent_in_vain_does_not_go_to_the_last_entry() {
        let mut schedule = Schedule::new(vec![task(0, 0, 30.0), task(1, 4, 1.0)], 1, TIMEOUT, false);
        let mut spent = [Duration::ZERO; 2];
        while let Next::TimeSlice(own) = schedule.next(TIMEOUT - spent.iter().sum(), |_| true) {
            let is_gaining = own.is_opening && own.program == 1;
            schedule.end(&own, own.least, if is_gaining { Ending::Gaining } else { Ending::Stale });
            spent[own.program] += own.least;
        }
        assert!(spent[0] > TIMEOUT / 2, "{spent:?}");
    }

    #[test]
    fn a_lower_rank_goes_first() {
        let (order, _) = play(vec![task(0, 3, 9.0), task(1, 0, 1.0), task(2, 0, 5.0)], |_| false);
        assert_eq!(order[..3], [2, 1, 0]);
    }

    #[test]
    fn an_urgent_entry_opens_longer() {
        let tasks = (0..200)
            .map(|program| Task { is_urgent: program == 0, ..task(program, program.min(1) as u8, 1.0) });
        let mut schedule = Schedule::new(tasks.collect(), 2, TIMEOUT, false);
        let mut opening = || match schedule.next(TIMEOUT, |_| true) {
            Next::TimeSlice(time_slice) => time_slice.most,
            _ => Duration::ZERO,
        };
        assert_eq!([opening(), opening()], [URGENT_OPENINGS, Duration::from_millis(75)]);
    }

    #[test]
    fn a_program_has_one_worker_at_a_time() {
        let mut schedule = Schedule::new(vec![task(0, 0, 1.0), task(0, 0, 1.0)], 2, TIMEOUT, false);
        assert!(matches!(schedule.next(TIMEOUT, |_| true), Next::TimeSlice(_)));
        assert!(matches!(schedule.next(TIMEOUT, |_| true), Next::Wait));
    }
}
