//! The offsets and sizes in a harness carry their names, so that it can be fitted to another version of its structs.

use std::collections::BTreeSet;

use ir::harness::Fit;
use ir::{Program, Type, TypeKind};

use crate::shape::Slot;
use crate::types::Types;

/// A quoted name follows, and then the number. It adds nothing to that.
const MARK: &str = "(0 * sizeof \"";
const MARK_END: &str = "\" + ";
/// Stands in the place of a member's name for the fit of a whole record.
const FIT: &str = "-";
/// Follows the name of a bit-field.
const FIRST_BIT: char = ':';
/// Takes the members that the other version lacks.
const SPARE: &str = "static __attribute__((unused, aligned(16))) char bp_spare[1 << 16];\n";

/// The address of a member of the record at `start`.
pub(super) fn member(record: &Type, slot: &Slot, start: &str) -> String {
    match record.name.is_empty() || slot.name.is_empty() {
        true => format!("{start} + {}", slot.offset),
        false => format!("{MARK}{}.{}{MARK_END}{} + {start})", record.name, slot.name, slot.offset),
    }
}

/// That of a bit-field within the byte that [`member`] gives.
pub(super) fn first_bit(record: &Type, slot: &Slot, first: u32) -> String {
    match record.name.is_empty() {
        true => first.to_string(),
        false => format!("{MARK}{}.{}{FIRST_BIT}{MARK_END}{first})", record.name, slot.name),
    }
}

pub(super) fn size(ty: &Type) -> String {
    match ty.kind {
        TypeKind::Record { .. } if !ty.name.is_empty() => {
            format!("{MARK}{}{MARK_END}{})", ty.name, ty.size.max(1))
        }
        _ => ty.size.max(1).to_string(),
    }
}

/// How far the size of a block of this type can be relied on.
pub(super) fn fit(ty: &Type, fit: Fit) -> String {
    match ty.kind {
        TypeKind::Record { .. } if fit == Fit::Guessed && !ty.name.is_empty() => {
            format!("{MARK}{}.{FIT}{MARK_END}{})", ty.name, fit as u8)
        }
        _ => (fit as u8).to_string(),
    }
}

/// The harness for a unit whose structs may have other members. One that has another name in the same place was renamed.
pub fn refit(harness: &str, unit: &Program) -> String {
    let mut parts = harness.split(MARK);
    let mut fitted = format!("{SPARE}{}", parts.next().unwrap_or_default());
    let named: BTreeSet<&str> = parts.clone().filter_map(|part| Some(part.split_once(MARK_END)?.0)).collect();
    let fit = |part: &str| {
        let (key, rest) = part.split_once(MARK_END)?;
        let (number, rest) = rest.split_at(rest.find([' ', ')'])?);
        let (name, member) = key.split_once('.').unwrap_or((key, ""));
        let (size, fields) = unit.types.iter().find_map(|ty| match &ty.kind {
            TypeKind::Record { fields: Some(fields), .. } if ty.name == name => Some((ty.size, fields)),
            _ => None,
        })?;
        if let Some(member) = member.strip_suffix(FIRST_BIT) {
            let bits = fields.iter().find(|field| field.name == member).and_then(|field| field.bits);
            return Some(format!(
                "({}{rest}",
                bits.map_or(number.to_owned(), |(first, _)| first.to_string())
            ));
        }
        let is_renamed = |field: &&ir::Field| {
            field.offset.to_string() == number && !named.contains(&*format!("{name}.{}", field.name))
        };
        // Only the end of its block bounds an array that ends a record.
        let ends_in_array = || Types(&unit.types).ends_in_array(fields);
        Some(
            match fields.iter().find(|field| field.name == member).or_else(|| fields.iter().find(is_renamed))
            {
                _ if member.is_empty() => format!("({}{rest}", size.max(1)),
                _ if member == FIT && ends_in_array() => format!("({}{rest}", Fit::Counted as u8),
                _ if member == FIT => format!("({number}{rest}"),
                Some(field) => format!("({}{rest}", field.offset),
                None => format!("(1 ? bp_spare : 0{rest}"),
            },
        )
    };
    fitted.extend(parts.map(|part| fit(part).unwrap_or_else(|| format!("{MARK}{part}"))));
    fitted
}
