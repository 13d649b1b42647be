//! A function with a variable number of arguments is called as one of its callers calls it.
//!
//! Its format and its numbers stay as they are, since they say what follows. Its other strings are input.

use ir::harness::Fit;
use ir::{FunctionId, Ty, TypeId};

use super::{Planner, Refusal};
use crate::conventions;
use crate::evidence::{Earlier, Passed};
use crate::shape::{Call, Contents, Count, Shape, Slot};

impl Planner<'_> {
    pub(super) fn entry_call(&mut self) -> Result<Call, Refusal> {
        let function = self.program.function(self.function);
        let (fixed, sites) = (self.parameters(self.function), self.sites());
        let is_variadic = self.types.signature(function.ty).is_some_and(|signature| signature.variadic);
        let is_format =
            |passed: &Passed| matches!(passed, Passed::Number(_) | Passed::Object { text: Some(_), .. });
        let mut sites: Vec<_> = sites
            .iter()
            .filter(|site| {
                is_variadic && !fixed.is_empty() && site.arguments.get(fixed.len() - 1).is_some_and(is_format)
            })
            .collect();
        sites.sort_by_key(|site| std::cmp::Reverse(site.arguments.len()));
        for site in sites {
            if let Ok(call) = self.call(self.function, None, Some(&site.call_of(&function.name))) {
                self.explain(format!("its arguments are like those at {}", site.place));
                return Ok(call);
            }
        }
        self.call(self.function, None, None)
    }

    /// Whether its format is that of `printf`, so that plain text needs no further argument.
    pub(super) fn prints(&self, id: FunctionId) -> bool {
        let parameters = self.types.parameters(self.program.function(id).ty);
        parameters.last().is_some_and(|(name, _)| conventions::is_format(name))
            && self.reached_from(id).iter().any(|&id| self.program.function(id).name.ends_with("printf"))
    }

    /// Those after the named ones, unless one is a pointer to something unknown.
    pub(super) fn further_arguments(&mut self, example: &Earlier, named: usize) -> Option<Vec<Slot>> {
        let further: Vec<_> = example.arguments.iter().zip(&example.types).enumerate().skip(named).collect();
        // A number may be the length of a string.
        let has_number = further.iter().any(|(_, (_, ty))| **ty != Ty::Ptr);
        let types = self.types;
        let find = |is_it: &dyn Fn(TypeId) -> bool| (0..types.0.len()).map(TypeId::new).find(|&ty| is_it(ty));
        let slot = |(position, (passed, &scalar)): (usize, (&Passed, &Ty))| {
            let name = format!("argument_{}", position + 1);
            let ty = match scalar {
                Ty::Ptr => find(&|ty| types.pointee(ty).is_some_and(|to| types.is_char(to))),
                Ty::I32 | Ty::I64 => find(&|ty| {
                    types.is_integer(ty)
                        && types.get(ty).name == ["int", "long"][usize::from(scalar == Ty::I64)]
                }),
                Ty::F64 => find(&|ty| types.is_float(ty) && types.size(ty) == 8),
                _ => None,
            }?;
            let shape = match (types.pointee(ty), passed) {
                (None, &Passed::Number(value)) if types.is_integer(ty) => Shape::Constant(value as u64),
                (None, _) | (_, Passed::Number(0)) => Shape::Zero,
                (Some(to), Passed::Object { text: Some(text), .. }) => {
                    let contents = if has_number {
                        Contents::Literal(text.clone())
                    } else {
                        self.bytes(true, Count::ANY)
                    };
                    self.block(&name, to, Fit::Exact, contents).1
                }
                (Some(to), Passed::Object { size, holds, counts, .. })
                    if holds.is_some() || counts.is_some() =>
                {
                    self.block(&name, to, Fit::Guessed, Contents::Zeros(Count::exactly(*size))).1
                }
                _ => return None,
            };
            Some(Slot { name, ty, offset: 0, shape })
        };
        further.into_iter().map(slot).collect()
    }
}
