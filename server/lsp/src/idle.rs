//! Which file is searched further while nothing else is to be done.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::checks::Check;
use crate::status::Phase;

/// A turn is as long as the file's earlier ones together, within these limits.
const TURN: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(120));
pub const POWER_SUPPLIES: &str = "/sys/class/power_supply";

/// Whether more time may find more, and the file has not had `limit` since it changed.
pub fn wants_time(check: &Check, limit: Duration) -> bool {
    check.status.phase == Phase::OutOfTime && check.idled < limit
}

/// The file that was changed last gets twice the time of the one before it, and so on.
pub fn choose(checks: &BTreeMap<PathBuf, Check>, limit: Duration) -> Option<&Path> {
    let mut waiting: Vec<_> = checks.iter().filter(|(_, check)| wants_time(check, limit)).collect();
    waiting.sort_by_key(|(_, check)| std::cmp::Reverse(check.recency));
    let weighed = waiting
        .into_iter()
        .zip(0..)
        .map(|((path, check), rank)| ((check.idled + TURN.0) * (1 << rank.min(4)), rank, &**path));
    weighed.min().map(|(.., path)| path)
}

pub fn turn(check: &Check, limit: Duration) -> Duration {
    check.idled.clamp(TURN.0, TURN.1).min(limit.saturating_sub(check.idled))
}

/// The battery of a mouse does not count.
pub fn is_on_battery(supplies: &Path) -> bool {
    fs::read_dir(supplies).into_iter().flatten().flatten().any(|supply| {
        let says =
            |name, word| fs::read_to_string(supply.path().join(name)).is_ok_and(|text| text.trim() == word);
        says("type", "Battery") && says("status", "Discharging") && !says("scope", "Device")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::Status;

    #[test]
    fn only_the_machines_own_battery_pauses() {
        let is_paused = |files: &[(&str, &str)]| {
            let supplies = tempfile::tempdir().unwrap();
            fs::create_dir(supplies.path().join("BAT0")).unwrap();
            for (name, text) in [("type", "Battery\n")].iter().chain(files) {
                fs::write(supplies.path().join("BAT0").join(name), text).unwrap();
            }
            is_on_battery(supplies.path())
        };
        assert!(is_paused(&[("status", "Discharging\n")]));
        assert!(!is_paused(&[("status", "Charging\n")]));
        assert!(!is_paused(&[("status", "Discharging\n"), ("scope", "Device\n")]));
    }

    #[test]
    fn a_recent_change_goes_first_and_older_ones_get_their_turn() {
        let check = |recency| Check { status: Status::new(Phase::OutOfTime, ""), recency, ..Check::new() };
        let mut checks = BTreeMap::from([("a".into(), check((true, 1))), ("b".into(), check((true, 2)))]);
        checks.insert("opened".into(), check((false, 3)));
        let (limit, mut order) = (Duration::from_secs(40), Vec::new());
        while let Some(path) = choose(&checks, limit).map(Path::to_owned) {
            let check = checks.get_mut(&path).unwrap();
            check.idled += turn(check, limit);
            order.push(path.display().to_string());
        }
        assert_eq!(order, ["b", "b", "a", "b", "a", "opened", "a", "opened", "opened"]);
    }
}
