//! What makes two pieces of environment state the same. One description gives both the hash and the terms.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use solver::Term;

use crate::hash;
use crate::value::{Chunk, Value};

pub trait Fingerprint {
    fn feed(&self, sink: &mut impl Sink);
}

pub trait Sink {
    fn plain(&mut self, value: impl Hash);
    fn value(&mut self, value: Value);
    fn bytes(&mut self, bytes: &[Value]);
}

#[derive(Default)]
pub(crate) struct Digest(pub u64);

impl Sink for Digest {
    fn plain(&mut self, value: impl Hash) {
        self.0 = hash((self.0, value));
    }

    fn value(&mut self, value: Value) {
        self.plain((value.known(), value.term, value.provenance));
    }

    /// The bytes of one read never change, and their variables are named after it, so its ends tell it apart.
    fn bytes(&mut self, bytes: &[Value]) {
        self.plain(bytes.len());
        bytes.first().into_iter().chain(bytes.last()).for_each(|&byte| self.value(byte));
    }
}

impl Sink for Vec<Term> {
    fn plain(&mut self, _: impl Hash) {}

    fn value(&mut self, value: Value) {
        self.extend(value.term);
    }

    fn bytes(&mut self, bytes: &[Value]) {
        self.extend(bytes.iter().filter_map(|byte| byte.term));
    }
}

/// Derives [`Fingerprint`]. A struct is taken apart in full, so a field that is not listed fails to compile.
#[macro_export]
macro_rules! fingerprint {
    ($name:ident { $($field:ident),+ $(,)? } $(except { $($ignored:ident),+ })?) => {
        impl $crate::Fingerprint for $name {
            fn feed(&self, sink: &mut impl $crate::Sink) {
                let $name { $($field,)+ $($($ignored: _,)+)? } = self;
                $($crate::Fingerprint::feed($field, sink);)+
            }
        }
    };
    (by hash: $($name:ty),+) => {
        $(impl $crate::Fingerprint for $name {
            fn feed(&self, sink: &mut impl $crate::Sink) {
                sink.plain(self);
            }
        })+
    };
}

fingerprint!(by hash: bool, u32, u64, usize, String, ir::Pc, ir::Point, instrument::Source, instrument::database::Value, solver::ValueSet, BTreeSet<ir::FunctionId>);

impl Fingerprint for Value {
    fn feed(&self, sink: &mut impl Sink) {
        sink.value(*self);
    }
}

impl Fingerprint for Chunk {
    fn feed(&self, sink: &mut impl Sink) {
        let Chunk { bytes, length } = self;
        sink.bytes(bytes);
        sink.value(*length);
    }
}

impl<T: Fingerprint> Fingerprint for Option<T> {
    fn feed(&self, sink: &mut impl Sink) {
        self.as_slice().feed(sink);
    }
}

impl<T: Fingerprint> Fingerprint for [T] {
    fn feed(&self, sink: &mut impl Sink) {
        sink.plain(self.len());
        self.iter().for_each(|item| item.feed(sink));
    }
}

impl<T: Fingerprint> Fingerprint for Vec<T> {
    fn feed(&self, sink: &mut impl Sink) {
        self.as_slice().feed(sink);
    }
}

impl<T: Fingerprint, const N: usize> Fingerprint for [T; N] {
    fn feed(&self, sink: &mut impl Sink) {
        self.as_slice().feed(sink);
    }
}

impl<K: Hash, V: Fingerprint> Fingerprint for BTreeMap<K, V> {
    fn feed(&self, sink: &mut impl Sink) {
        sink.plain(self.len());
        for (key, value) in self {
            sink.plain(key);
            value.feed(sink);
        }
    }
}

impl<A: Fingerprint, B: Fingerprint> Fingerprint for (A, B) {
    fn feed(&self, sink: &mut impl Sink) {
        self.0.feed(sink);
        self.1.feed(sink);
    }
}
