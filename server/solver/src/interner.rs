//! Numbers for values, which all the threads of a search agree on.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

pub struct Interner<T> {
    items: boxcar::Vec<T>,
    ids: Mutex<FxHashMap<T, u32>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { items: boxcar::Vec::new(), ids: Mutex::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    /// `own` makes the item for a key that is new.
    pub fn id<K: Eq + Hash + ?Sized>(&self, key: &K, own: impl FnOnce() -> T) -> u32
    where
        T: Borrow<K>,
    {
        let mut ids = lock(&self.ids);
        if let Some(&id) = ids.get(key) {
            return id;
        }
        let item = own();
        let id = self.items.push(item.clone()) as u32;
        ids.insert(item, id);
        id
    }

    pub fn get(&self, id: u32) -> &T {
        &self.items[id as usize]
    }
}

/// A panic in one worker ends the whole search, so the others need not add theirs.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
