//! The editor's settings: the keys of `breachpoint.toml`, and a few that only the server has.

use std::num::NonZeroUsize;
use std::time::Duration;

use engine::Settings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The name under which editors keep our settings.
pub const SECTION: &str = "breachpoint";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Automatic,
    SaveOnly,
    Paused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub mode: Mode,
    /// Shared by all the files that one save affects. A project's own `timeout` is meant for batch runs.
    pub timeout: Duration,
    pub longer_timeout: Duration,
    /// How long a file is searched in the background after each change.
    pub idle_timeout: Duration,
    /// The quiet time after an automatic save or a change on disk.
    pub debounce: Duration,
    /// How long a worker may go on past its timeout.
    pub overrun_limit: Duration,
    pub memory_limit_megabytes: u64,
    pub analysis: Settings,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            mode: Mode::Automatic,
            timeout: Duration::from_secs(5),
            longer_timeout: Duration::from_secs(60),
            idle_timeout: Duration::from_secs(1800),
            debounce: Duration::from_secs(1),
            overrun_limit: Duration::from_secs(60),
            memory_limit_megabytes: 4096,
            analysis: Settings { jobs: Some(NonZeroUsize::MIN), ..Settings::default() },
        }
    }
}

impl Config {
    /// Takes the settings themselves, or an object that has them under [`SECTION`].
    pub fn parse(json: &Value) -> Result<Config, String> {
        let mut keys = match json.get(SECTION).unwrap_or(json) {
            Value::Object(keys) => keys.clone(),
            Value::Null => Map::new(),
            // Lua cannot tell an empty list from an empty table.
            Value::Array(items) if items.is_empty() => Map::new(),
            other => return Err(format!("expected an object, not {other}")),
        };
        keys.retain(|_, value| !value.is_null());
        let default = Config::default();
        let config = Config {
            mode: take(&mut keys, "mode")?.unwrap_or(default.mode),
            timeout: seconds(&mut keys, "timeout")?.unwrap_or(default.timeout),
            longer_timeout: seconds(&mut keys, "longer-timeout")?.unwrap_or(default.longer_timeout),
            idle_timeout: seconds(&mut keys, "idle-timeout")?.unwrap_or(default.idle_timeout),
            debounce: seconds(&mut keys, "debounce")?.unwrap_or(default.debounce),
            overrun_limit: seconds(&mut keys, "overrun-limit")?.unwrap_or(default.overrun_limit),
            memory_limit_megabytes: take(&mut keys, "memory-limit")?
                .unwrap_or(default.memory_limit_megabytes),
            analysis: Settings::from_json(keys.into()).map_err(|error| error.chain())?.over(default.analysis),
        };
        if config.timeout.is_zero() || config.longer_timeout.is_zero() {
            return Err("a timeout must be more than 0 seconds".to_owned());
        }
        Ok(config)
    }
}

fn take<T: DeserializeOwned>(keys: &mut Map<String, Value>, key: &str) -> Result<Option<T>, String> {
    keys.remove(key).map(serde_json::from_value).transpose().map_err(|error| format!("`{key}`: {error}"))
}

fn seconds(keys: &mut Map<String, Value>, key: &str) -> Result<Option<Duration>, String> {
    const DAY: f64 = 24.0 * 3600.0;
    match take::<f64>(keys, key)? {
        Some(seconds) if !(0.0..=DAY).contains(&seconds) => {
            Err(format!("`{key}` must be from 0 to {DAY} seconds, not {seconds}"))
        }
        seconds => Ok(seconds.map(Duration::from_secs_f64)),
    }
}
