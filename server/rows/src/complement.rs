//! The complement tree: the paths that no row has taken, joined at their common beginnings. Each of its nodes is
//! a candidate query, for the rows of all the paths below it. The one with the least cost per new path is next.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use solver::Term;

use crate::Target;

/// Costs, where testing one condition on one row costs 1.
const READ_COST: f64 = 2.0;
const RUN_COST: f64 = 20_000.0;
/// The chance that any row takes a path which no known row takes.
const EXISTS: f64 = 0.5;
/// What a path is worth that only combines branches which others have taken.
const OLD_WORTH: f64 = 0.2;
const MAX_FILTERS: usize = 64;
/// So many conditions narrow down the rows on which one with no SQL is tested.
const NARROWING: usize = 6;

/// Conditions that all rows of some path meet, sorted.
pub type Filter = Vec<Term>;

/// Which of the known rows meet each condition.
pub struct Sample {
    pub rows: usize,
    pub meets: FxHashMap<Term, FixedBitSet>,
}

impl Sample {
    pub fn meeting(&self, conditions: &[Term]) -> FixedBitSet {
        let mut rows = FixedBitSet::with_capacity(self.rows);
        rows.insert_range(..);
        conditions.iter().for_each(|condition| rows.intersect_with(&self.meets[condition]));
        rows
    }

    /// The rarest of the conditions, as many as rule out every known row. The rest would only slow the scan.
    pub fn filter(&self, conditions: &[Term], has_sql: impl Fn(Term) -> bool) -> Filter {
        let mut ranked: Vec<Term> = conditions.iter().rev().copied().collect();
        ranked.sort_by_cached_key(|&condition| (!has_sql(condition), self.meets[&condition].count_ones(..)));
        let (mut left, mut filter) = (self.meeting(&[]), Vec::new());
        for &condition in &ranked {
            if !left.is_subset(&self.meets[&condition]) {
                left.intersect_with(&self.meets[&condition]);
                filter.push(condition);
            }
        }
        // A later condition may do alone what several earlier ones were taken for.
        let mut kept = 0;
        while kept < filter.len() {
            let others = [&filter[..kept], &filter[kept + 1..]].concat();
            if self.meeting(&others).is_clear() { filter = others } else { kept += 1 }
        }
        if !filter.iter().all(|&condition| has_sql(condition)) {
            filter.extend(ranked.iter().filter(|&&condition| has_sql(condition)).take(NARROWING));
        }
        filter.sort();
        filter.dedup();
        filter
    }
}

#[derive(Default)]
struct Node {
    /// Positions of the filters of the paths below it.
    filters: BTreeSet<usize>,
    worth: f64,
    paths: f64,
    /// The share of all rows that take its rarest path, if any do.
    rarest: f64,
}

impl Node {
    /// A scan goes on until each filter has met a row, or to the end if one has none.
    fn cost_per_path(&self, rows: f64) -> f64 {
        let filters = self.filters.len() as f64;
        let stops_early = EXISTS.powf(filters);
        let scanned = stops_early * rows.min(1.0 / self.rarest) + (1.0 - stops_early) * rows;
        (scanned * (READ_COST + filters) + EXISTS * self.paths * RUN_COST) / (EXISTS * self.worth)
    }
}

/// The filters of the best candidate, in a result of so many rows. No known row meets any of the targets.
pub fn choose(targets: &[(&Target, Filter)], sample: &Sample, rows: u64) -> Vec<Filter> {
    let mut nodes = vec![Node::default()];
    let (mut children, mut filters) = (FxHashMap::default(), Vec::<&Filter>::new());
    for (target, filter) in targets {
        let position = filters.iter().position(|known| *known == filter).unwrap_or_else(|| {
            filters.push(filter);
            filters.len() - 1
        });
        // Laplace's rule: none of the n known rows at its parent went this way, so about one in n + 2 does.
        let before = target.conditions.split_last().map_or(&[][..], |(_, before)| before);
        let at_parent = sample.meeting(before).count_ones(..) as f64;
        let share = (at_parent + 1.0) / (sample.rows as f64 + 1.0) / (at_parent + 2.0);
        let mut way = vec![0];
        for &condition in &target.conditions {
            way.push(*children.entry((way[way.len() - 1], condition)).or_insert_with(|| {
                nodes.push(Node::default());
                nodes.len() - 1
            }));
        }
        for node in way {
            let node = &mut nodes[node];
            if node.filters.len() < MAX_FILTERS || node.filters.contains(&position) {
                node.rarest = if node.filters.is_empty() { share } else { node.rarest.min(share) };
                node.filters.insert(position);
                node.worth += if target.is_new { 1.0 } else { OLD_WORTH };
                node.paths += 1.0;
            }
        }
    }
    let scored = nodes
        .iter()
        .filter(|node| !node.filters.is_empty())
        .map(|node| (node.cost_per_path(rows as f64), node));
    let best = scored.min_by(|a, b| a.0.total_cmp(&b.0));
    best.into_iter().flat_map(|(_, node)| &node.filters).map(|&position| filters[position].clone()).collect()
}
