//! The reads of one run, from which the input for another model is written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use instrument::{Failure, Input, Source};
use solver::{Evaluator, Kind, Model, Numeral, Term, Terms, ValueSet};

/// The most bytes that one read gets, until the search finds that it needs more.
pub(crate) const FIRST_CAPACITY: u64 = 127;
pub const CAPACITIES: [u64; 3] = [FIRST_CAPACITY, 1100, 4200];
/// These are tried only where a smaller one has ruled out a branch or a fault.
pub(crate) const LARGE_CAPACITIES: [u64; 3] = [16_800, 40_000, 140_000];
/// The same for the number of arguments.
pub const ARGUMENT_CAPACITIES: [u64; 3] = [4, 16, 64];

/// The capacity to try beyond this one, and whether it is so large that it needs a reason.
pub fn next_capacity(limit: u64) -> Option<(u64, bool)> {
    let mut all =
        CAPACITIES.into_iter().map(|size| (size, false)).chain(LARGE_CAPACITIES.map(|size| (size, true)));
    match ARGUMENT_CAPACITIES.iter().position(|&own| own == limit) {
        Some(position) => ARGUMENT_CAPACITIES.get(position + 1).map(|&next| (next, true)),
        None => all.find(|&(size, _)| size > limit),
    }
}

/// A run is starved once more reads than this have found their source used up.
const EMPTY_READS: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub enum Spelling {
    /// Its bytes, lowest first.
    Binary,
    Integer(Numeral),
    Float,
}

/// A decision that an input keeps only if it is to come that far on the same path.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub condition: Term,
    pub decision: usize,
}

#[derive(Clone, Debug)]
pub enum Piece {
    /// The source is absent unless this holds.
    Exists(Term),
    /// `filler` follows the variables, if the length is greater.
    Bytes {
        vars: Arc<[Term]>,
        length: Term,
        filler: u8,
    },
    /// A NUL at position `start` of a line, and then the variables up to position `end`.
    Tail {
        vars: Arc<[Term]>,
        start: Term,
        end: Term,
    },
    Number {
        value: Term,
        spelling: Spelling,
        when: Term,
    },
    /// If the condition holds, the next byte is among these, or there is none.
    Follower(ValueSet, Term),
    /// Unless the condition holds, there is a next byte, which is among these.
    More(ValueSet, Term),
    /// White space that the program skipped.
    Space,
    /// The source ends here if this holds.
    End(Term),
    /// It goes on all the same if this decision holds.
    Resume(Choice),
    /// The source is left out if it has these bytes, which the runtime then takes for granted.
    Usual(Arc<[u8]>),
    /// The source has these bytes if this decision holds. It keeps nothing of the input that it is written from.
    Line(Choice, Arc<[u8]>),
    /// The call fails, by this amount, if this decision holds.
    Failure(Choice, Term, Box<Failure>),
}

#[derive(Clone, Debug, Default)]
pub struct Reads {
    pieces: Vec<(Source, Piece)>,
    positions: BTreeMap<Source, usize>,
    pub(crate) empty: u32,
    /// The reads of a stream that was known to have ended.
    pub(crate) past_end: u32,
    /// The bytes of values that were taken past that source's position, with no variable.
    pub held: usize,
    /// The call that failed.
    pub failed_at: Option<ir::Point>,
    /// The calls that read input, each with the number of its first piece.
    pub(crate) places: Vec<(usize, ir::Point)>,
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    follower: Option<ValueSet>,
    /// How long it must get, and what it may be lengthened with.
    owed: Option<(usize, ValueSet)>,
    has_ended: bool,
    usual: Option<Arc<[u8]>>,
}

/// The plainest byte of the set.
fn separator(set: &ValueSet) -> Option<u8> {
    b" \n".iter().copied().chain(b'!'..=255).find(|&byte| set.contains(byte.into()))
}

impl Writer {
    fn write(&mut self, bytes: impl IntoIterator<Item = u8>) {
        for byte in bytes {
            if let Some(follower) = self.follower.take().filter(|follower| !follower.contains(byte.into())) {
                self.bytes.extend(separator(&follower));
            }
            self.bytes.push(byte);
        }
    }
}

impl Reads {
    pub fn add(&mut self, source: &Source, piece: Piece) -> usize {
        self.pieces.push((source.clone(), piece));
        self.pieces.len() - 1
    }

    pub(crate) fn fill(&mut self, piece: usize, with: Arc<[Term]>) {
        if let Piece::Bytes { vars, .. } = &mut self.pieces[piece].1 {
            *vars = with;
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.pieces.len()
    }

    pub fn position(&self, source: &Source) -> usize {
        self.positions.get(source).copied().unwrap_or(0)
    }

    pub fn consume(&mut self, source: &Source, bytes: usize) {
        *self.positions.entry(source.clone()).or_default() += bytes;
    }

    /// Notes a read of a stream that was known to have ended.
    pub fn note_past_end(&mut self) {
        self.past_end += 1;
    }

    pub fn has_asked_for(&self, source: &Source) -> bool {
        self.positions.contains_key(source) || self.pieces.iter().any(|(own, _)| own == source)
    }

    pub(crate) fn is_starved(&self) -> bool {
        self.empty > EMPTY_READS
    }

    pub fn last_source(&self) -> Option<&Source> {
        self.pieces.iter().rev().map(|(source, _)| source).find(|source| source.is_raw())
    }

    /// Roughly how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.pieces.capacity() * size_of::<(Source, Piece)>()
    }

    /// The calls that read input, each with a source that it read.
    pub fn places(&self) -> impl Iterator<Item = (ir::Point, &Source)> {
        let read = self.places.iter().filter_map(|&(piece, point)| Some((point, &self.pieces.get(piece)?.0)));
        read.chain(self.failed_at.map(|point| (point, &Source::Failure)))
    }

    /// These reads of the `old` input as they are of another, with their model. A source may differ only if it has not been
    /// read, or was read whole as one run of bytes.
    pub(crate) fn for_input(
        &self,
        terms: &Terms,
        (old, model): (&Input, &Model),
        new: &Input,
    ) -> Option<(Reads, Model)> {
        let (mut reads, mut model) = (self.clone(), model.clone());
        let sources: BTreeSet<&Source> = old.keys().chain(new.keys()).collect();
        for source in sources.into_iter().filter(|&source| old.get(source) != new.get(source)) {
            let own = || self.pieces.iter().filter(|(own, _)| own == source).map(|(_, piece)| piece);
            let asks_for_presence = own().any(|piece| matches!(piece, Piece::Exists(_) | Piece::Usual(_)));
            let is_as_present = old.contains_key(source) == new.contains_key(source) || !asks_for_presence;
            (source.is_raw() && is_as_present).then_some(())?;
            let mut contents =
                own().filter(|piece| !matches!(piece, Piece::Exists(_) | Piece::Usual(_) | Piece::End(_)));
            let Some(piece) = contents.next() else { continue };
            let [before, bytes] = [old, new].map(|input| input.get(source).map_or(&[][..], Vec::as_slice));
            let (Piece::Bytes { vars, length, .. }, None) = (piece, contents.next()) else { return None };
            (self.position(source) == before.len() && bytes.len() <= vars.len()).then_some(())?;
            let values = bytes.iter().map(|&byte| Some(byte.into())).chain(std::iter::repeat(None));
            for (&term, value) in vars.iter().zip(values).chain([(length, Some(bytes.len() as u64))]) {
                let Kind::Var(var) = terms.kind(term) else { return None };
                match value {
                    Some(value) => {
                        _ = model
                            .insert(var, Some(value).filter(|&value| terms.allowed(var).contains(value))?)
                    }
                    None => _ = model.remove(&var),
                }
            }
            reads.positions.insert(source.clone(), bytes.len());
        }
        Some((reads, model))
    }

    /// The input that gives these reads the values of `model`. What they left unread of `old` stays. It is meant to
    /// make the first `depth` decisions of the path.
    pub fn input(
        &self,
        terms: &Terms,
        evaluator: &mut Evaluator,
        (model, depth): (&Model, usize),
        old: &Input,
    ) -> Input {
        evaluator.forget();
        let mut value = |term: Term| evaluator.value(terms, model, term) as u64;
        let (mut writers, mut absent) = (BTreeMap::<&Source, Writer>::new(), BTreeSet::new());
        for (source, piece) in &self.pieces {
            let writer = writers.entry(source).or_default();
            match piece {
                Piece::Line(choice, line) => {
                    writer.has_ended = true;
                    writer.usual = Some(Arc::default());
                    if choice.decision < depth && value(choice.condition) != 0 {
                        writer.bytes.extend(line.iter());
                    }
                }
                Piece::Resume(Choice { decision, .. }) | Piece::Failure(Choice { decision, .. }, ..)
                    if *decision >= depth => {}
                Piece::Resume(choice) => writer.has_ended &= value(choice.condition) == 0,
                Piece::Usual(bytes) => writer.usual = Some(bytes.clone()),
                _ if writer.has_ended => {}
                Piece::Failure(choice, ..) if value(choice.condition) == 0 => {}
                Piece::Failure(_, amount, failure) => {
                    writer.write(
                        format!("{}\n", Failure { amount: value(*amount), ..*failure.clone() }).bytes(),
                    );
                    writer.has_ended = true;
                }
                Piece::Exists(exists) => absent.extend((value(*exists) == 0).then_some(source)),
                Piece::Bytes { vars, length, filler } => {
                    let length = value(*length) as usize;
                    writer.write(
                        vars.iter()
                            .map(|&var| value(var) as u8)
                            .chain(std::iter::repeat(*filler))
                            .take(length),
                    );
                }
                Piece::Tail { vars, start, end } => {
                    let (start, end) = (value(*start) as usize, value(*end) as usize);
                    let byte = |at: usize| {
                        if at == start { 0 } else { vars.get(at).map_or(b'a', |&var| value(var) as u8) }
                    };
                    writer.write((start..end).map(byte));
                }
                Piece::Number { when, .. } if value(*when) == 0 => {}
                Piece::Number { value: term, spelling, .. } => {
                    writer.write(spell(value(*term), terms.width(*term), *spelling))
                }
                Piece::Follower(_, when) if value(*when) == 0 => {}
                Piece::Follower(set, _) if set.is_empty() => writer.has_ended = true,
                Piece::Follower(set, _) => writer.follower = Some(set.clone()),
                Piece::More(_, ends) if value(*ends) != 0 => {}
                Piece::More(set, _) => writer.owed = Some((writer.bytes.len() + 1, set.clone())),
                Piece::Space if writer.bytes.last().is_none_or(u8::is_ascii_whitespace) => {}
                Piece::Space => writer.write([b' ']),
                Piece::End(ends) => writer.has_ended = value(*ends) != 0,
            }
        }
        let mut input = old.clone();
        input.remove(&Source::Failure);
        for (source, mut writer) in writers {
            let unread = old.get(source).and_then(|bytes| bytes.get(self.position(source)..));
            writer.write(
                unread
                    .filter(|_| !writer.has_ended && *source != Source::Failure)
                    .unwrap_or_default()
                    .iter()
                    .copied(),
            );
            if let Some((_, set)) = writer.owed.filter(|(length, _)| writer.bytes.len() < *length) {
                writer.bytes.extend(separator(&set.intersect(writer.follower.as_ref().unwrap_or(&set))));
            }
            let is_usual = writer.usual.as_deref() == Some(&writer.bytes)
                || *source == Source::Failure && writer.bytes.is_empty();
            if absent.contains(source) || is_usual {
                input.remove(source);
            } else {
                input.insert(source.clone(), writer.bytes);
            }
        }
        input
    }
}

fn spell(value: u64, width: u32, spelling: Spelling) -> Vec<u8> {
    match spelling {
        Spelling::Binary => value.to_le_bytes()[..width as usize / 8].to_vec(),
        Spelling::Integer(numeral) if numeral.is_signed => {
            numeral.spell(solver::signed(value.into(), width) as u64)
        }
        Spelling::Integer(numeral) => numeral.spell(value),
        Spelling::Float if width == 32 => format!("{:?}", f32::from_bits(value as u32)).into_bytes(),
        Spelling::Float => format!("{:?}", f64::from_bits(value)).into_bytes(),
    }
}
