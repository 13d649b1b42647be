//! Searches one linked program.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use report::Report;

use crate::{Error, Progress, Sandbox, Settings};

pub struct Options<'a> {
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub verify: bool,
    pub deadline: Instant,
    pub cancel: Arc<AtomicBool>,
    pub seeds: Vec<ir::Input>,
    pub out: PathBuf,
    pub tree: Option<PathBuf>,
    pub toolchain: target::Toolchain,
    pub build: report::witness::Build,
    pub entries: Vec<report::Entry>,
}

pub struct Engine;

impl Engine {
    pub fn start() -> Result<Engine, Error> {
        Ok(Engine)
    }

    pub fn run(
        &mut self,
        _: &ir::Program,
        _: &Options,
        _: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Report>, Error> {
        Err(Error::Request("this build has no engine".to_owned()))
    }
}

pub fn sites(program: &ir::Program, checks: ir::Checks, verify: bool) -> ir::Sites {
    taint::choose(program, &taint::Options { checks, effects: &|_| None, everything: verify })
}
