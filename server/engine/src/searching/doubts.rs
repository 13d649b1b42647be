//! Faults that may only follow from how Breachpoint has put a program together. Each is a gap, and no finding.

use checks::{Check, GapKind};
use explore::Proof;
use harness::Plan;
use instrument::Source;
use ir::{Definition, FunctionId};
use report::{Entry, Finding, Gap};

use super::{Options, Prepared};

pub struct Doubts<'a> {
    options: &'a Options<'a>,
    entry: &'a Entry,
    /// A function that is defined nowhere, and that this entry may call.
    stub: Option<String>,
    has_nested_function: bool,
}

/// Code is often checked without the files or the libraries that it calls.
fn first_stub(Prepared { program, binary, .. }: &Prepared, entry: FunctionId) -> Option<String> {
    let names = Some(binary.stubs()).filter(|names| !names.is_empty())?;
    let references = harness::References::of(program);
    let (functions, globals) = references.reach(entry);
    let functions = functions.iter().map(|&id| &program.function(id).name);
    let mut reached = functions.chain(globals.iter().map(|&id| &program.global(id).name));
    reached.find(|name| names.contains(name)).cloned()
}

impl<'a> Doubts<'a> {
    pub(super) fn new(
        options: &'a Options,
        prepared: &Prepared,
        (id, entry): (FunctionId, &'a Entry),
    ) -> Doubts<'a> {
        let is_nesting = |function: &ir::Function| matches!(&function.definition, Definition::Native { reason, .. } if reason.starts_with(frontend::NESTED_FUNCTION));
        let has_nested_function = prepared.program.functions.iter().any(is_nesting);
        Doubts { options, entry, stub: first_stub(prepared, id), has_nested_function }
    }

    pub fn about(&self, proof: &Proof, finding: &Finding) -> Option<Gap> {
        let gap = |kind, message| Some(Gap::new(kind, message, Some(finding.location.clone())));
        let plan = self.options.harness.as_ref().and_then(|harness| harness.plan(&self.entry.function));
        // A zero from a stub, or an argument that it did not fill in, explains all but an input's overrun.
        let is_overrun = finding.kind == Check::OutOfBounds.kind()
            && !proof.fault.has_guessed_extent
            && (plan.is_some() || !proof.reads.is_empty());
        let may_be_stubs = !is_overrun
            && (plan.is_some()
                || proof.fault.follows_guess
                || proof.fault.has_guessed_extent
                || proof.fault.is_signal());
        if let Some(name) = self.stub.as_ref().filter(|_| may_be_stubs) {
            return gap(
                GapKind::Undefined,
                format!("a possible `{}` may only be for want of `{name}`", finding.kind),
            );
        }
        if proof.fault.is_signal() && self.has_nested_function {
            let message =
                "a crash here may only be for want of the executable stack that a nested function needs";
            return gap(GapKind::NotLowered, message.to_owned());
        }
        if self.is_misbuilt_test(proof, finding) {
            return gap(GapKind::Build, "this test fails with the flags that were guessed for it".to_owned());
        }
        if plan?.has_machine
            && proof.fault.cause == symbolic::Cause::Abort
            && finding.kind == Check::Crash.kind()
        {
            return gap(
                GapKind::NeedsCaller,
                "this ends the program on an error that a real caller may catch".to_owned(),
            );
        }
        self.is_misused(plan?, proof, finding).then(|| {
            let message = format!("`{}` needs calls before it that no caller shows", self.entry.function);
            Gap::new(GapKind::NeedsHandle, message, None)
        })
    }

    /// An author has tried a function on a proper object, so one that fails at once has been given a wrong one. That
    /// explains the fault in other states too, and where the harness is unsure it may explain any other.
    fn is_misused(&self, plan: &Plan, proof: &Proof, finding: &Finding) -> bool {
        let has_data =
            proof.input.iter().any(|(source, bytes)| *source != Source::Values && !bytes.is_empty());
        let [anywhere, here] =
            [None, Some(finding.location.line)].map(|line| (plan.function().to_owned(), line));
        let mut misused = solver::lock(&self.options.job.misused);
        let is_unprovoked = proof.fault.is_unprovoked && finding.kind != Check::MemoryLeak.kind();
        if plan.guesses_protocol && !has_data || plan.is_unsure && is_unprovoked {
            misused.insert(anywhere.clone());
        } else if is_unprovoked {
            misused.insert(here.clone());
        }
        misused.contains(&anywhere) || misused.contains(&here)
    }

    /// A test's own build may link it with another configuration of the library, or with mocks.
    fn is_misbuilt_test(&self, proof: &Proof, finding: &Finding) -> bool {
        let Options { subject, job, .. } = self.options;
        subject.is_unbuilt
            && subject.is_test(&self.entry.function)
            && proof.reads.is_empty()
            && proof.fault.cause == symbolic::Cause::Abort
            && finding.location.file.parent() == self.entry.file.parent()
            && !job.named.contains(&finding.location.file)
    }
}
