//! Reaching definitions, as a view of a function in static single assignment. The code itself is unchanged.
//!
//! A register also gets a new value where a branch tells something about it, so one range a value is enough.

use ir::{Body, Cast, Comparison, Op, Operand, Parameter, Pc, Raw, RegId, Rvalue};
use smallvec::SmallVec;

use crate::crossing::{Crossing, Crossings};
use crate::shape::{Block, Shape};

ir::id!(
    /// The first of them are values on entry, in the order of their registers.
    ValueId
);

pub enum Definition {
    Entry,
    At(Pc),
    Join(Block, Box<Inputs>),
    /// The same value, where more is known of it.
    Tested(ValueId, Box<Test>),
}

/// One for each predecessor, and one with none for the function's entry.
type Inputs = SmallVec<[(Option<Block>, ValueId); 2]>;

#[derive(Clone, Copy)]
pub enum Test {
    /// The comparison with `other` gave `outcome`.
    Compared { comparison: Comparison, other: Term, is_left: bool, outcome: bool },
    /// That tested value is a copy or an extension of this one.
    Copied { to: ValueId, zero_extended: bool },
}

#[derive(Clone, Copy)]
pub enum Term {
    Value(ValueId),
    Fixed(Operand),
}

pub struct Ssa {
    pub values: Vec<(RegId, Definition)>,
    /// Apart from loops, a value comes after those that it is made from.
    pub order: Vec<ValueId>,
    /// By block.
    pub joins: Vec<Vec<ValueId>>,
    /// Only parameters, and registers that cross blocks, have a value on entry.
    on_entry: usize,
    /// By `Pc`.
    results: Vec<Option<ValueId>>,
    uses_at: Vec<(u32, u32)>,
    uses: Vec<ValueId>,
}

impl Ssa {
    pub fn of(body: &Body, shape: &Shape) -> Ssa {
        let crossings = crossings(body, shape);
        let parameters = body.parameters.iter().filter_map(|parameter| match *parameter {
            Parameter::Scalar(reg) => Some(reg),
            Parameter::Record(..) => None,
        });
        let mut on_entry: Vec<RegId> = crossings.iter().map(|own| own.reg).chain(parameters).collect();
        on_entry.sort();
        on_entry.dedup();
        let ssa = Ssa {
            values: Vec::with_capacity(2 * body.code.len()),
            order: Vec::with_capacity(2 * body.code.len()),
            joins: vec![Vec::new(); shape.rank.len()],
            on_entry: on_entry.len(),
            results: vec![None; body.code.len()],
            uses_at: vec![(0, 0); body.code.len()],
            uses: Vec::with_capacity(2 * body.code.len()),
        };
        let mut builder =
            Builder { body, shape, ssa, current: vec![None; body.regs.len()], undo: Vec::new() };
        on_entry.into_iter().for_each(|reg| _ = builder.define(reg, Definition::Entry));
        builder.undo.clear();
        builder.place_joins(crossings);
        builder.rename();
        let mut ssa = builder.ssa;
        ssa.values.shrink_to_fit();
        ssa.order.shrink_to_fit();
        ssa.uses.shrink_to_fit();
        ssa
    }

    pub fn on_entry(&self, reg: RegId) -> ValueId {
        let found = self.values[..self.on_entry].binary_search_by_key(&reg, |&(own, _)| own);
        ValueId::new(found.expect("it is a parameter, or crosses blocks"))
    }

    pub fn definition(&self, value: ValueId) -> &Definition {
        &self.values[value.index()].1
    }

    pub fn reg(&self, value: ValueId) -> RegId {
        self.values[value.index()].0
    }

    pub fn result(&self, pc: Pc) -> Option<ValueId> {
        self.results[pc.index()]
    }

    pub fn uses(&self, pc: Pc) -> &[ValueId] {
        let (start, end) = self.uses_at[pc.index()];
        &self.uses[start as usize..end as usize]
    }

    /// What an operand of the reachable instruction at `pc` stands for.
    pub fn term(&self, pc: Pc, operand: Operand) -> Term {
        let Operand::Reg(reg) = operand else { return Term::Fixed(operand) };
        Term::Value(
            *self.uses(pc).iter().find(|&&value| self.reg(value) == reg).expect("it reads the register"),
        )
    }

    /// The values that this one may simply be.
    pub fn inputs(&self, value: ValueId) -> impl Iterator<Item = ValueId> {
        let (joined, tested) = match self.definition(value) {
            Definition::Join(_, inputs) => (&inputs[..], None),
            Definition::Tested(of, _) => (&[][..], Some(*of)),
            Definition::Entry | Definition::At(_) => (&[][..], None),
        };
        joined.iter().map(|&(_, input)| input).chain(tested)
    }
}

fn crossings(body: &Body, shape: &Shape) -> Vec<Crossing> {
    let mut crossings = Crossings::new(body.regs.len());
    for &block in &shape.order {
        for instr in &body.code[shape.code(block)] {
            instr.op.for_each_operand(|operand| {
                if let Operand::Reg(reg) = operand {
                    crossings.read(reg, block);
                }
            });
            instr.op.defines().into_iter().for_each(|reg| crossings.assign(reg, block));
        }
    }
    crossings.finish()
}

struct Builder<'a> {
    body: &'a Body,
    shape: &'a Shape,
    ssa: Ssa,
    /// By `RegId`.
    current: Vec<Option<ValueId>>,
    undo: Vec<(RegId, Option<ValueId>)>,
}

impl Builder<'_> {
    fn frontiers(&self) -> Vec<Vec<Block>> {
        let shape = self.shape;
        let mut frontiers = vec![Vec::new(); shape.rank.len()];
        for &block in &shape.order {
            for before in shape.predecessors(block) {
                let chain = std::iter::successors(Some(before), |at| shape.dominator[at.index()]);
                for at in chain.take_while(|&at| Some(at) != shape.dominator[block.index()]) {
                    if frontiers[at.index()].last() == Some(&block) {
                        break;
                    }
                    frontiers[at.index()].push(block);
                }
            }
        }
        frontiers
    }

    /// Only where the register is live.
    fn place_joins(&mut self, crossings: Vec<Crossing>) {
        let shape = self.shape;
        let frontiers = self.frontiers();
        // By block: the last register that it assigns, that is live on entry to it, and that it was visited for.
        let [mut assigns, mut live, mut visited] = [(); 3].map(|()| vec![usize::MAX; shape.rank.len()]);
        for crossing in crossings.into_iter().filter(|own| !own.assigned_in.is_empty()) {
            let (reg, mut reading, mut assigning) =
                (crossing.reg.index(), crossing.read_in, crossing.assigned_in);
            assigning.iter().for_each(|block| assigns[block.index()] = reg);
            while let Some(block) = reading.pop() {
                if std::mem::replace(&mut live[block.index()], reg) != reg {
                    reading.extend(shape.predecessors(block).filter(|before| assigns[before.index()] != reg));
                }
            }
            while let Some(block) = assigning.pop() {
                for &join in &frontiers[block.index()] {
                    if live[join.index()] == reg && std::mem::replace(&mut visited[join.index()], reg) != reg
                    {
                        let on_entry = (join.index() == 0).then(|| (None, self.ssa.on_entry(crossing.reg)));
                        self.ssa.joins[join.index()].push(ValueId::new(self.ssa.values.len()));
                        self.ssa.values.push((
                            crossing.reg,
                            Definition::Join(join, Box::new(Inputs::from_iter(on_entry))),
                        ));
                        assigning.push(join);
                    }
                }
            }
        }
    }

    fn rename(&mut self) {
        let shape = self.shape;
        let mut children = vec![Vec::new(); shape.rank.len()];
        for &block in shape.order.iter().rev() {
            shape.dominator[block.index()]
                .into_iter()
                .for_each(|parent| children[parent.index()].push(block));
        }
        let mut pending = vec![(Block::new(0), 0)];
        while let Some((block, mark)) = pending.pop() {
            self.unwind(mark);
            self.visit(block);
            pending.extend(children[block.index()].iter().map(|&child| (child, self.undo.len())));
        }
    }

    fn visit(&mut self, block: Block) {
        let shape = self.shape;
        let mut before = shape.predecessors(block);
        if let (Some(only), None, 1..) = (before.next(), before.next(), block.index()) {
            self.learn(only, block);
        }
        for index in 0..self.ssa.joins[block.index()].len() {
            self.make_current(self.ssa.joins[block.index()][index]);
        }
        for pc in shape.code(block) {
            let (op, start) = (&self.body.code[pc].op, self.ssa.uses.len() as u32);
            op.for_each_operand(|operand| {
                if let Operand::Reg(reg) = operand {
                    self.ssa.uses.push(self.current[reg.index()].expect("it crosses blocks, or is assigned"));
                }
            });
            self.ssa.uses_at[pc] = (start, self.ssa.uses.len() as u32);
            self.ssa.results[pc] = op.defines().map(|reg| self.define(reg, Definition::At(Pc::new(pc))));
        }
        for next in shape.cfg.graph.neighbors(block) {
            if self.ssa.joins[next.index()].is_empty() {
                continue;
            }
            let mark = self.undo.len();
            self.learn(block, next);
            for join in &self.ssa.joins[next.index()] {
                if let (reg, Definition::Join(_, inputs)) = &mut self.ssa.values[join.index()] {
                    inputs.push((Some(block), self.current[reg.index()].expect("it crosses blocks")));
                }
            }
            self.unwind(mark);
        }
    }

    fn define(&mut self, reg: RegId, definition: Definition) -> ValueId {
        let value = ValueId::new(self.ssa.values.len());
        self.ssa.values.push((reg, definition));
        self.make_current(value);
        value
    }

    fn make_current(&mut self, value: ValueId) {
        let reg = self.ssa.reg(value);
        self.undo.push((reg, self.current[reg.index()].replace(value)));
        self.ssa.order.push(value);
    }

    fn unwind(&mut self, mark: usize) {
        for (reg, old) in self.undo.drain(mark..).rev() {
            self.current[reg.index()] = old;
        }
    }

    fn computed(&self, term: Term) -> Option<(Pc, &Rvalue)> {
        let Term::Value(value) = term else { return None };
        let &Definition::At(pc) = self.ssa.definition(value) else { return None };
        let Op::Assign { value, .. } = &self.body.code[pc.index()].op else { return None };
        Some((pc, value))
    }

    /// Records what going from one block to the other shows.
    fn learn(&mut self, from: Block, to: Block) {
        let pc = Pc::new(self.shape.code(from).end - 1);
        let Op::Branch { condition, then, otherwise } = self.body.code[pc.index()].op else { return };
        if then == otherwise {
            return;
        }
        let zero = Term::Fixed(Operand::Const(Raw(0), self.body.type_of(condition)));
        let condition = self.ssa.term(pc, condition);
        let (comparison, left, right) = match self.computed(condition) {
            Some((pc, &Rvalue::Compare(comparison, a, b))) => {
                (comparison, self.ssa.term(pc, a), self.ssa.term(pc, b))
            }
            _ => (Comparison::NotEqual, condition, zero),
        };
        let outcome = self.shape.code(to).start == then.index();
        self.test(left, Test::Compared { comparison, other: right, is_left: true, outcome });
        self.test(right, Test::Compared { comparison, other: left, is_left: false, outcome });
    }

    fn test(&mut self, mut term: Term, mut test: Test) {
        while let Term::Value(value) = term
            && self.current[self.ssa.reg(value).index()] == Some(value)
        {
            let to = self.define(self.ssa.reg(value), Definition::Tested(value, Box::new(test)));
            let (pc, source, zero_extended) = match self.computed(term) {
                Some((pc, &(Rvalue::Use(a) | Rvalue::Cast(Cast::SignExtend, a)))) => (pc, a, false),
                Some((pc, &Rvalue::Cast(Cast::ZeroExtend, a))) => (pc, a, true),
                _ => return,
            };
            (term, test) = (self.ssa.term(pc, source), Test::Copied { to, zero_extended });
        }
    }
}
