//! The calls that libFuzzer makes.

use ir::TypeId;
use ir::harness::Fit;

use super::{Planner, Refusal};
use crate::shape::{Block, Call, Contents, Count, Shape, Slot};

const FUZZ_SET_UP: &str = "LLVMFuzzerInitialize";

impl Planner<'_> {
    pub(super) fn fuzz_call(&mut self) -> Result<Call, Refusal> {
        let parameters = self.types.parameters(self.program.function(self.function).ty);
        let ([(data, pointer), (size, length)], Some(element)) =
            (parameters, parameters.first().and_then(|p| self.types.target(p.1)))
        else {
            return Err(Refusal::not_callable("it does not take a buffer and its size"));
        };
        let (id, contents) =
            (self.new_block(), Contents::Bytes { source: 0, is_text: false, count: Count::ANY });
        let block = Block { id, name: data.clone(), element, fit: Fit::Exact, contents };
        let arguments = vec![
            Slot { name: data.clone(), ty: *pointer, offset: 0, shape: Shape::Block(Box::new(block)) },
            Slot { name: size.clone(), ty: *length, offset: 0, shape: Shape::LengthOf(id) },
        ];
        Ok(self.bare_call(self.function, arguments))
    }

    /// libFuzzer's own set-up function gets a command line with no arguments.
    pub(super) fn fuzz_set_up(&mut self) -> Vec<Call> {
        let Some(id) = self.program.defined(FUZZ_SET_UP) else { return Vec::new() };
        let parameters = self.types.parameters(self.program.function(id).ty);
        let slot = |(name, ty): &(String, TypeId)| Slot {
            name: name.clone(),
            ty: *ty,
            offset: 0,
            shape: self.command_line(name, *ty),
        };
        let arguments = parameters.iter().map(slot).collect();
        vec![self.bare_call(id, arguments)]
    }

    fn command_line(&mut self, name: &str, ty: TypeId) -> Shape {
        let Some(element) = self.types.pointee(ty) else { return Shape::Constant(1) };
        let contents = if self.types.is_char(element) {
            Contents::Literal(b"program".to_vec())
        } else {
            let items = vec![self.command_line(name, element), Shape::Zero];
            Contents::Items { count: Count::exactly(2), items }
        };
        self.block(name, element, Fit::Exact, contents).1
    }
}
