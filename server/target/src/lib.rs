//! Builds the checked program and runs it in a sandbox, with GDB at its breakpoints and faults.

mod error;
mod options;

use std::path::PathBuf;

pub use error::Error;
use ir::{Ending, Event, FunctionId, Input, Layout, Process, Program, Sites, StackFrame};
pub use options::{Options, Sandbox, SiteMode};

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub compiler: PathBuf,
    pub link_flags: Vec<String>,
    pub cache: PathBuf,
}

pub struct Binary(Vec<String>);

impl Binary {
    pub fn stand_ins(&self) -> &[String] {
        &self.0
    }
}

fn unfinished() -> Error {
    Error::starting("the runtime", std::io::ErrorKind::Unsupported.into())
}

pub fn build(_: &Program, _: &Sites, _: &Toolchain) -> Result<Binary, Error> {
    Err(unfinished())
}

pub fn build_plain(_: &Program, _: &Toolchain, _output: &std::path::Path) -> Result<(), Error> {
    error::Context::cannot(Err(std::io::ErrorKind::Unsupported.into()), "build")
}

pub struct Debugger;

impl Debugger {
    pub fn start() -> Result<Debugger, Error> {
        Ok(Debugger)
    }
}

pub struct Target<'a>(&'a Layout);

impl<'a> Target<'a> {
    pub fn launch(
        _: &'a mut Debugger,
        _: &'a Binary,
        _: &'a Program,
        _: &'a Sites,
        _: Options,
    ) -> Result<Target<'a>, Error> {
        Err(unfinished())
    }

    pub fn layout(&self) -> &Layout {
        self.0
    }

    pub fn start(&mut self, _: FunctionId, _: &Input) -> Result<Run<'_, 'a>, Error> {
        Err(unfinished())
    }

    pub fn resume(&mut self, _: &Input) -> Result<Run<'_, 'a>, Error> {
        Err(unfinished())
    }

    pub fn confirm(&mut self, _: FunctionId, _: &Input, _trap_after: u64) -> Result<Run<'_, 'a>, Error> {
        Err(unfinished())
    }
}

pub struct Run<'t, 'a>(std::marker::PhantomData<&'t mut Target<'a>>);

impl Process for Run<'_, '_> {
    fn next(&mut self) -> Event {
        Event::End(Ending::Lost(unfinished().to_string()))
    }

    fn read(&mut self, _: u64, _: &mut [u8]) -> usize {
        0
    }

    fn reports_all(&self) -> bool {
        true
    }

    fn stack(&mut self) -> Option<Vec<StackFrame>> {
        None
    }
}
