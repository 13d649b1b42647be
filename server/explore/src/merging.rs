//! Path merging by unsat-core interpolation (Ibing, "Dynamic Symbolic Execution with Interpolation Based Path Merging").
//!
//! Summaries go up the tree, each finished merge point leaves an interpolant, and a later state that implies it is
//! subsumed. Here an interpolant also holds the concrete values that its subtree read, matches up to a renaming of
//! input, and belongs to one call stack. Without those, merging would lose findings.

use std::sync::{Arc, MutexGuard};

use checks::GapKind;
use solver::{Answer, Effort, Query, Renaming, Solver, Term, Terms};
use symbolic::{Gap, View};

use crate::explorer::{Explorer, Shared};
use crate::interpolants::Interpolant;
use crate::summary::{CoreLiteral, Summary};
use crate::tree::{Kind, Link, MergePoint, Node};
use crate::worker::Tools;
use crate::{Config, Merge};

impl Explorer<'_> {
    /// Closes the side, and each node above it that is finished by that.
    pub fn close(&mut self, terms: &mut Terms, mut link: Link, mut summary: Summary) {
        let mut has_grown = false;
        while let Some(mut node) = self.tree.close(link, summary) {
            // A merge point with no decision below it has nothing to save.
            has_grown |= matches!(node.kind, Kind::Decision { .. });
            if let Kind::Merge(point) = node.kind {
                self.finish(terms, &mut node, point, has_grown);
            }
            let Some(parent) = node.parent else { return };
            node.below.add(node.lead);
            (link, summary) = (parent, node.below);
        }
    }

    fn finish(&mut self, terms: &mut Terms, node: &mut Node, point: MergePoint, is_worthwhile: bool) {
        let summary = &mut node.below;
        summary.restrict(point.clock, node.depth);
        if summary.opaque && point.is_visited {
            self.visited.void();
        }
        if summary.opaque || !is_worthwhile {
            return;
        }
        let mut summary = summary.clone();
        if let (Merge::Context, Some(parent)) = (self.config.merge, node.parent) {
            let path: Vec<Term> = self.tree.steps(parent).1.iter().map(|step| step.literal).collect();
            let held = summary.reads.iter().flat_map(|read| read.content.terms());
            let core_literal =
                |decision| CoreLiteral { decision, against: None, literal: path[decision as usize] };
            summary.core_literals.extend(Solver::relevant(terms, &path, held).into_iter().map(core_literal));
        }
        if let Some(drawing) = &mut self.drawing {
            drawing.interpolant(terms, node.serial, &summary);
        }
        self.interpolants.add(
            terms,
            point.context,
            Interpolant { summary, environment: point.environment, serial: node.serial },
        );
    }
}

/// What a state gets from the interpolant that covers it.
pub struct Covering {
    pub interpolant: u64,
    pub summary: Summary,
    pub gaps: Vec<Gap>,
}

type Locked<'s, 'c> = MutexGuard<'s, Explorer<'c>>;

impl Tools {
    /// Tries the interpolants in turn, and lets go of the lock for that.
    pub fn first_cover<'s, 'c>(
        &mut self,
        shared: &'s Shared<'c>,
        explorer: Locked<'s, 'c>,
        view: &mut View,
        mut interpolants: Vec<Arc<Interpolant>>,
    ) -> (Locked<'s, 'c>, Option<Covering>) {
        let is_current = |summary: &Summary, explorer: &Explorer| {
            summary.provisional.is_none_or(|epoch| epoch == explorer.visited.epoch)
        };
        interpolants.retain(|interpolant| is_current(&interpolant.summary, &explorer));
        if interpolants.is_empty() {
            return (explorer, None);
        }
        if self.settled.len() != explorer.settled.len() {
            self.settled = explorer.settled.clone();
        }
        drop(explorer);
        let covering =
            interpolants.iter().find_map(|interpolant| self.cover(shared.config, view, interpolant));
        let explorer = shared.lock();
        let covering = covering.filter(|covering| is_current(&covering.summary, &explorer));
        (explorer, covering)
    }

    fn cover(&mut self, config: &Config, view: &mut View, interpolant: &Interpolant) -> Option<Covering> {
        let Summary { reads, core_literals, uses, provisional, .. } = &interpolant.summary;
        let mut renaming = Renaming::default();
        for read in reads {
            let content = view.content(read.location)?;
            read.content.matches(&content, view.terms, &mut renaming).then_some(())?;
        }
        // The environment agrees term for term, so its variables stand for themselves.
        for term in view.environment_terms(*uses) {
            renaming.matches(view.terms, term, term).then_some(())?;
        }
        let needed = core_literals
            .iter()
            .filter(|core_literal| core_literal.against.is_none_or(|key| !self.settled.contains(&key)));
        let renamed: Vec<CoreLiteral> = needed
            .map(|core_literal| CoreLiteral {
                literal: renaming.apply(view.terms, core_literal.literal),
                ..*core_literal
            })
            .collect();
        let is_waived =
            |core_literal: &CoreLiteral| config.merge == Merge::Branch && core_literal.against.is_some();
        let (waived, renamed): (Vec<_>, Vec<_>) = renamed.into_iter().partition(is_waived);

        // This run's input is one that the path allows, so it refutes most implications that fail.
        self.evaluator.forget();
        renamed
            .iter()
            .all(|core_literal| self.evaluator.holds(view.terms, view.model, core_literal.literal))
            .then_some(())?;
        let mut summary = Summary { uses: *uses, provisional: *provisional, ..Summary::default() };
        for core_literal in renamed {
            summary.core_literals.extend(self.implied(config, view, core_literal)?);
        }
        let mut gaps = Vec::new();
        for core_literal in waived {
            match self.implied(config, view, core_literal) {
                Some(core_literals) => summary.core_literals.extend(core_literals),
                None => {
                    let message = "merging by branch cut a path on which this may fault".to_owned();
                    gaps.push(Gap {
                        kind: GapKind::Merged,
                        message,
                        point: core_literal.against.map(|key| key.point),
                    });
                }
            }
        }
        reads.iter().for_each(|read| view.read(read.location, &mut summary.reads));
        Some(Covering { interpolant: interpolant.serial, summary, gaps })
    }

    /// The decisions of the path that imply the core literal.
    fn implied(
        &mut self,
        config: &Config,
        view: &mut View,
        core_literal: CoreLiteral,
    ) -> Option<Vec<CoreLiteral>> {
        let mut core = Vec::new();
        if let Some(position) = view.path.iter().rposition(|&literal| literal == core_literal.literal) {
            core.push(position as u32);
        } else if let Some(truth) = view.domains.truth(view.terms, core_literal.literal, &mut core) {
            truth.then_some(())?;
        } else {
            let (goal, timeout) = (view.terms.not(core_literal.literal), config.query_timeout);
            match self.solver.solve(
                view.terms,
                &Query { path: view.path, goal, current: view.model, timeout },
                Effort::Quick,
            ) {
                Answer::Unsat(found) => core = found,
                Answer::Sat(_) | Answer::Unknown => return None,
            }
        }
        let own = |decision| CoreLiteral { decision, literal: view.path[decision as usize], ..core_literal };
        Some(core.into_iter().map(own).collect())
    }
}
