//! Assembles and links a program.

use std::collections::BTreeSet;
use std::fs;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use instrument::{Edges, Sites};
use ir::{Definition, FunctionId, NativeCode, Point, Program};

use crate::emit::{self, Debugging, Plan, USERS_MAIN};
use crate::error::Context;
use crate::sanitized::{Made, Replay};
use crate::tool::Toolchain;
use crate::{Coverage, Error, cache, runtime, system, tool};

pub struct Binary {
    file: fs::File,
    stubs: Vec<String>,
    pub(crate) coverage: Arc<Coverage>,
    /// Tells it from each other binary of this process.
    pub(crate) serial: u64,
    toolchain: Toolchain,
    /// The same program for fuzzing, once that is wanted. `None` if it cannot be built.
    fuzzing: OnceLock<Option<Box<Binary>>>,
}

impl Binary {
    /// The functions and variables that the program uses and nobody defines. They return or hold zero.
    pub fn stubs(&self) -> &[String] {
        &self.stubs
    }

    /// What its runs have passed so far, whatever their entry and however they ended.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    pub(crate) fn for_fuzzing(&self, program: &Program, sites: &Sites, edges: &Edges) -> Option<&Binary> {
        let build = || {
            let mut plan =
                Plan::new(program, Some(sites), &self.coverage, self.toolchain.has_other_libraries());
            plan.edges = Some(edges);
            let built = build_as(&plan, &self.toolchain, self.coverage.clone());
            built.inspect_err(|error| tracing::warn!(%error, "no fuzzing binary")).ok().map(Box::new)
        };
        self.fuzzing.get_or_init(build).as_deref()
    }

    /// The same program for a debugger. It runs `entry` with no interpreter, and stops before an instruction at the visit
    /// with that number. `macros` is a command that lists those of the source.
    pub fn for_debugging(
        &self,
        (program, sites): (&Program, &Sites),
        (entry, stop): (FunctionId, (Point, u64)),
        mut macros: Command,
    ) -> Result<Replay, Error> {
        let (replay, toolchain) = (Replay::empty(Made::FromIr)?, &self.toolchain);
        let folder = replay.folder.path();
        let macros = tool::run(&mut macros, &[], folder, "list the macros")?;
        let debugging = Debugging { entry, stop, macros: &String::from_utf8_lossy(&macros) };
        let mut plan = Plan::new(program, Some(sites), &self.coverage, toolchain.has_other_libraries());
        plan.debugging = Some(&debugging);
        let runtime = runtime::object(toolchain, program.abi)?;
        Job { plan: &plan, toolchain, folder }.link(
            &emit::assembly(&plan, &[]),
            vec![runtime],
            &replay.binary(),
        )?;
        Ok(replay)
    }

    /// A path that needs no quoting, and holds even if the cache is cleaned.
    pub(crate) fn plain_path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }
}

/// Builds the program with a tracepoint at each probe of its sites, and with the runtime.
pub fn build(program: &Program, sites: &Sites, toolchain: &Toolchain) -> Result<Binary, Error> {
    let coverage = Arc::new(Coverage::of(program));
    build_as(
        &Plan::new(program, Some(sites), &coverage, toolchain.has_other_libraries()),
        toolchain,
        coverage.clone(),
    )
}

/// The object file of a part. Its path tells what it holds.
fn object_of(plan: &Plan, toolchain: &Toolchain, functions: &[FunctionId]) -> Result<PathBuf, Error> {
    let (assembly, mut key) = (emit::part(plan, functions), cache::Key::default());
    key.add(assembly.as_bytes());
    let make = |folder: &Path, product: &Path| assemble(&assembly, folder, product).map(|()| Vec::new());
    Ok(cache::obtain(&toolchain.cache.join("objects"), &key, make)?.product)
}

fn assemble(assembly: &str, folder: &Path, object: &Path) -> Result<(), Error> {
    tool::run(Command::new("as").arg("-o").arg(object), assembly.as_bytes(), folder, "assemble the program")
        .map(drop)
}

fn build_as(plan: &Plan, toolchain: &Toolchain, coverage: Arc<Coverage>) -> Result<Binary, Error> {
    let (program, parts) = (plan.program, emit::parts::of(plan.program, &plan.names));
    let objects = sandbox::threads::map(&parts, toolchain.jobs, |part| object_of(plan, toolchain, part));
    let mut objects: Vec<PathBuf> = objects.into_iter().collect::<Result<_, _>>()?;
    let (assembly, mut key) = (emit::assembly(plan, &parts), runtime::key(toolchain));
    key.add(assembly.as_bytes());
    objects.iter().for_each(|object| key.add(object.as_os_str().as_encoded_bytes()));
    key.add(format!("{:?}", program.abi).as_bytes());
    key.add(format!("{:?}", toolchain.link_flags).as_bytes());
    for native_code in native_units(program) {
        key.add(&native_code.text);
        key.add(format!("{:?} {:?}", native_code.compiler, native_code.flags).as_bytes());
    }
    if toolchain.has_other_libraries() {
        // A library may have changed, and only the linker knows where it is.
        key.add(format!("{:?}", SystemTime::now()).as_bytes());
    }
    let item = cache::obtain(&toolchain.cache.join("programs"), &key, |folder, product| {
        objects.insert(0, runtime::object(toolchain, program.abi)?);
        Job { plan, toolchain, folder }.link(&assembly, objects, product)
    })?;
    let file = fs::File::open(item.product).cannot("open the built program")?;
    static BUILT: AtomicU64 = AtomicU64::new(0);
    Ok(Binary {
        file,
        serial: BUILT.fetch_add(1, Ordering::Relaxed),
        stubs: item.notes,
        coverage,
        toolchain: toolchain.clone(),
        fuzzing: OnceLock::new(),
    })
}

/// Builds an ordinary executable, with no sites, runtime or sandbox, that starts at the first entry. Its
/// objects are left beside it.
pub fn build_plain(program: &Program, toolchain: &Toolchain, output: &Path) -> Result<(), Error> {
    let coverage = Coverage::of(program);
    let plan = Plan::new(program, None, &coverage, toolchain.has_other_libraries());
    let folder = output.parent().unwrap_or(output);
    Job { plan: &plan, toolchain, folder }.link(&emit::assembly(&plan, &[]), Vec::new(), output).map(drop)
}

fn native_units(program: &Program) -> impl Iterator<Item = &NativeCode> {
    program.units.iter().filter_map(|unit| unit.native_code.as_deref())
}

struct Job<'a> {
    plan: &'a Plan<'a>,
    toolchain: &'a Toolchain,
    folder: &'a Path,
}

impl Job<'_> {
    /// `objects` are the runtime and then the parts. Returns the names that got a stub.
    fn link(&self, assembly: &str, mut objects: Vec<PathBuf>, output: &Path) -> Result<Vec<String>, Error> {
        let program = self.plan.program;
        objects.insert(objects.len().min(1), self.assemble(assembly, "program.o")?);
        for (index, native_code) in native_units(program).enumerate() {
            objects.push(self.compile(native_code, index)?);
        }
        let missing = match self.run_linker(&objects, output) {
            Err(Error::Build { message, .. }) if !undefined(&message).is_empty() => undefined(&message),
            other => return other.map(|()| Vec::new()),
        };
        objects.push(self.assemble(&emit::stubs(program, &missing), "stubs.o")?);
        self.run_linker(&objects, output)?;
        // Natively compiled code also names what only its unused functions need, which may be lowered.
        let functions = program.functions.iter().filter(|f| matches!(f.definition, Definition::External));
        let globals = program.globals.iter().filter(|g| matches!(g.definition, Definition::External));
        let functions = functions.map(|f| (self.plan.link_name(f), &f.name));
        let named = functions.chain(globals.map(|g| (g.symbol.clone(), &g.name)));
        Ok(named
            .filter(|(symbol, _)| missing.binary_search(symbol).is_ok())
            .map(|(_, name)| name.clone())
            .collect())
    }

    fn assemble(&self, assembly: &str, name: &str) -> Result<PathBuf, Error> {
        let object = self.folder.join(name);
        assemble(assembly, self.folder, &object).map(|()| object)
    }

    fn compile(&self, native_code: &NativeCode, index: usize) -> Result<PathBuf, Error> {
        const ACTION: &str = "compile the code that runs as written";
        let object = self.folder.join(format!("native-{index}.o"));
        let mut compile = Command::new(&native_code.compiler);
        compile.args(&native_code.flags).args(["-O0", "-g0", "-w", "-fno-lto", "-fno-sanitize=all", "-c"]);
        tool::run(
            compile.args(["-x", "cpp-output", "-", "-o"]).arg(&object),
            &native_code.text,
            self.folder,
            ACTION,
        )?;

        let is_defined = |name: &&str| {
            let mut functions = self.plan.program.functions.iter();
            functions.any(|f| f.symbol == *name && !matches!(f.definition, Definition::External))
        };
        let wrapped = runtime::wrapped().filter(|name| !is_defined(name));
        let mut edit = Command::new("objcopy");
        edit.args(
            wrapped.filter_map(|name| Some(format!("--redefine-sym={name}={}", self.plan.wrapper(name)?))),
        );
        edit.arg(format!("--redefine-sym=main={USERS_MAIN}"));
        // The entry runs constructors and destructors.
        edit.args(["-R", ".init_array*", "-R", ".fini_array*"]).arg(&object);
        tool::run(&mut edit, &[], self.folder, ACTION)?;
        Ok(object)
    }

    /// Reading libm is a sixth of a small program's link.
    fn may_need_libm(&self) -> bool {
        let program = self.plan.program;
        let functions = program.functions.iter().filter(|f| matches!(f.definition, Definition::External));
        let globals = program.globals.iter().filter(|g| matches!(g.definition, Definition::External));
        let mut symbols = functions.map(|f| &f.symbol).chain(globals.map(|g| &g.symbol));
        let is_ours =
            |symbol: &str| symbol.starts_with("__bp_") || system::is_in_library(c"libc.so.6", symbol);
        !self.toolchain.link_flags.is_empty()
            || native_units(program).next().is_some()
            || !symbols.all(|symbol| is_ours(symbol))
    }

    fn run_linker(&self, objects: &[PathBuf], output: &Path) -> Result<(), Error> {
        let mut link = Command::new(&self.toolchain.compiler);
        // Binding at start-up spares each forked run from doing it again.
        link.args(["-no-pie", "-fno-lto", "-static-libgcc", "-Wl,-z,now,--as-needed", "-o"])
            .arg(output)
            .args(objects);
        link.args(crate::addresses::link_flags(self.plan.program.abi));
        link.args(&self.toolchain.link_flags).args(self.may_need_libm().then_some("-lm"));
        tool::run(&mut link, &[], self.folder, "link the program").map(drop)
    }
}

/// The symbols that the linker missed, in order.
fn undefined(message: &str) -> Vec<String> {
    let symbol = |line: &str| {
        let (_, rest) =
            line.split_once("undefined reference to ").or(line.split_once("undefined symbol: "))?;
        let name = rest.trim_end_matches(" follow").trim_matches(['`', '\'']);
        Some(name.to_owned())
    };
    message.lines().filter_map(symbol).collect::<BTreeSet<_>>().into_iter().collect()
}
