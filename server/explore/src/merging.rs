//! Carries summaries up the tree, makes guards of them, and tests states against guards.

use std::sync::{Arc, MutexGuard};

use checks::GapKind;
use solver::{Answer, Effort, Query, Renaming, Solver, Term, Terms};
use symbolic::{Gap, View};

use crate::explorer::{Explorer, Shared};
use crate::guards::Guard;
use crate::search::Tools;
use crate::summary::{Premise, Summary};
use crate::tree::{Kind, Link, MergePoint, Node};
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
            let premise = |decision| Premise { decision, against: None, literal: path[decision as usize] };
            summary.premises.extend(Solver::relevant(terms, &path, held).into_iter().map(premise));
        }
        if let Some(drawing) = &mut self.drawing {
            drawing.guard(terms, node.serial, &summary);
        }
        self.guards.add(terms, point.context, Guard { summary, ambient: point.ambient, serial: node.serial });
    }
}

/// What a state gets from the guard that covers it.
pub struct Covering {
    pub guard: u64,
    pub summary: Summary,
    pub gaps: Vec<Gap>,
}

type Locked<'s, 'c> = MutexGuard<'s, Explorer<'c>>;

impl Tools {
    /// Tries the guards in turn, and lets go of the lock for that.
    pub fn first_cover<'s, 'c>(
        &mut self,
        shared: &'s Shared<'c>,
        explorer: Locked<'s, 'c>,
        view: &mut View,
        mut guards: Vec<Arc<Guard>>,
    ) -> (Locked<'s, 'c>, Option<Covering>) {
        let is_current = |summary: &Summary, explorer: &Explorer| {
            summary.provisional.is_none_or(|epoch| epoch == explorer.visited.epoch)
        };
        guards.retain(|guard| is_current(&guard.summary, &explorer));
        if guards.is_empty() {
            return (explorer, None);
        }
        if self.settled.len() != explorer.settled.len() {
            self.settled = explorer.settled.clone();
        }
        drop(explorer);
        let covering = guards.iter().find_map(|guard| self.cover(shared.config, view, guard));
        let explorer = shared.lock();
        let covering = covering.filter(|covering| is_current(&covering.summary, &explorer));
        (explorer, covering)
    }

    fn cover(&mut self, config: &Config, view: &mut View, guard: &Guard) -> Option<Covering> {
        let Summary { reads, premises, uses, provisional, .. } = &guard.summary;
        let mut renaming = Renaming::default();
        for read in reads {
            let content = view.content(read.location)?;
            read.content.matches(&content, view.terms, &mut renaming).then_some(())?;
        }
        // The ambient agrees term for term, so its variables stand for themselves.
        for term in view.ambient_terms(*uses) {
            renaming.matches(view.terms, term, term).then_some(())?;
        }
        let needed =
            premises.iter().filter(|premise| premise.against.is_none_or(|key| !self.settled.contains(&key)));
        let renamed: Vec<Premise> = needed
            .map(|premise| Premise { literal: renaming.apply(view.terms, premise.literal), ..*premise })
            .collect();
        let is_waived = |premise: &Premise| config.merge == Merge::Branch && premise.against.is_some();
        let (waived, renamed): (Vec<_>, Vec<_>) = renamed.into_iter().partition(is_waived);

        // This run's input is one that the path allows, so it refutes most implications that fail.
        self.evaluator.forget();
        renamed
            .iter()
            .all(|premise| self.evaluator.holds(view.terms, view.model, premise.literal))
            .then_some(())?;
        let mut summary = Summary { uses: *uses, provisional: *provisional, ..Summary::default() };
        for premise in renamed {
            summary.premises.extend(self.implied(config, view, premise)?);
        }
        let mut gaps = Vec::new();
        for premise in waived {
            match self.implied(config, view, premise) {
                Some(premises) => summary.premises.extend(premises),
                None => {
                    let message = "`--merge branch` cut a path on which this may fault".to_owned();
                    gaps.push(Gap {
                        kind: GapKind::Merged,
                        message,
                        point: premise.against.map(|key| key.point),
                    });
                }
            }
        }
        reads.iter().for_each(|read| view.read(read.location, &mut summary.reads));
        Some(Covering { guard: guard.serial, summary, gaps })
    }

    /// The decisions of the path that imply the premise.
    fn implied(&mut self, config: &Config, view: &mut View, premise: Premise) -> Option<Vec<Premise>> {
        let mut core = Vec::new();
        if let Some(position) = view.path.iter().rposition(|&literal| literal == premise.literal) {
            core.push(position as u32);
        } else if let Some(truth) = view.domains.truth(view.terms, premise.literal, &mut core) {
            truth.then_some(())?;
        } else {
            let (goal, timeout) = (view.terms.not(premise.literal), config.query_timeout);
            match self.solver.solve(
                view.terms,
                &Query { path: view.path, goal, current: view.model, timeout },
                Effort::Quick,
            ) {
                Answer::Unsat(found) => core = found,
                Answer::Sat(_) | Answer::Unknown => return None,
            }
        }
        let own = |decision| Premise { decision, literal: view.path[decision as usize], ..premise };
        Some(core.into_iter().map(own).collect())
    }
}
