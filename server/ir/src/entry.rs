//! Writes the function where a run starts. It does what the C library does around `main`.

use crate::*;

impl Program {
    /// The function that has this name in C and a definition.
    pub fn defined(&self, name: &str) -> Option<FunctionId> {
        let matches = |f: &Function| f.name == name && !matches!(f.definition, Definition::External);
        self.functions.iter().position(matches).map(FunctionId::new)
    }

    /// Adds an entry that runs the constructors, registers the destructors, calls `function` and exits.
    ///
    /// `main` gets those of its arguments that it uses. Every other argument is zero.
    pub fn add_entry(&mut self, function: FunctionId) -> FunctionId {
        let Function { unit, span, ref name, .. } = *self.function(function);
        let is_main = name == "main";
        let body = Body {
            regs: Vec::new(),
            slots: Vec::new(),
            parameters: Vec::new(),
            variadic: false,
            result: None,
            code: Vec::new(),
        };
        let mut entry = Entry { program: self, body, unit, span };
        let takes_variables = is_main
            && entry.program.function(function).body().is_some_and(|body| {
                body.parameters.get(2).is_some_and(|&parameter| describe(body, parameter).1)
            });
        if takes_variables || is_main && entry.program.reads_global("environ") {
            entry.call_library("__bp_list_variables", Vec::new(), None);
        }
        entry.start_up();
        let arguments = entry.arguments(function, is_main);
        let status = match entry.call_defined(function, arguments) {
            Some(result) if is_main && entry.body.type_of(result) == Ty::I32 => result,
            _ => Operand::Const(Raw(0), Ty::I32),
        };
        entry.call_library("exit", vec![status], None);
        entry.push(Op::Unreachable);
        let name = format!("__bp_entry_{}", entry.program.entries.len());
        let definition = Definition::Lowered(entry.body);
        let id = self.add_function(name, unit, span, Role::Generated, definition);
        self.entries.push(id);
        id
    }

    /// The function with this symbol, which is added if the program has none.
    pub fn declare(&mut self, symbol: &str, unit: UnitId, span: Span) -> FunctionId {
        match self.functions.iter().position(|f| f.symbol == symbol) {
            Some(index) => FunctionId::new(index),
            None => self.add_function(symbol.to_owned(), unit, span, Role::Ordinary, Definition::External),
        }
    }

    fn reads_global(&self, symbol: &str) -> bool {
        let is_it = |operand| matches!(operand, Operand::Global(id) if self.global(id).symbol == symbol);
        self.bodies()
            .flat_map(|(_, body)| &body.code)
            .any(|instr| matches!(instr.op, Op::Load { address, .. } if is_it(address)))
    }

    fn add_function(
        &mut self,
        name: String,
        unit: UnitId,
        span: Span,
        role: Role,
        definition: Definition<Body>,
    ) -> FunctionId {
        let result = self.add_type(TypeKind::Void, 0);
        let ty = self.add_type(TypeKind::Function { result, parameters: Vec::new(), variadic: false }, 0);
        let (symbol, linkage) = (name.clone(), Linkage::External);
        self.functions.push(Function { name, symbol, linkage, unit, span, ty, role, definition });
        FunctionId::new(self.functions.len() - 1)
    }

    fn add_type(&mut self, kind: TypeKind, size: u64) -> TypeId {
        self.types.push(Type { kind, size, name: String::new(), is_const: false });
        TypeId::new(self.types.len() - 1)
    }
}

struct Entry<'a> {
    program: &'a mut Program,
    body: Body,
    unit: UnitId,
    span: Span,
}

impl Entry<'_> {
    fn start_up(&mut self) {
        let (mut constructors, mut destructors) = (Vec::new(), Vec::new());
        for (index, function) in self.program.functions.iter().enumerate() {
            match function.role {
                Role::Constructor(priority) => constructors.push((priority, FunctionId::new(index))),
                Role::Destructor(priority) => destructors.push((priority, FunctionId::new(index))),
                Role::Ordinary | Role::Generated => {}
            }
        }
        constructors.sort();
        destructors.sort();
        // Handlers run last to first, so these follow whatever a constructor registers.
        for (_, destructor) in destructors {
            self.call_library("atexit", vec![Operand::Function(destructor)], Some(Ty::I32));
        }
        for (_, constructor) in constructors {
            let arguments = self.arguments(constructor, false);
            self.call_defined(constructor, arguments);
        }
    }

    fn arguments(&mut self, id: FunctionId, is_main: bool) -> Vec<Argument> {
        let function = self.program.function(id);
        let parameters: Vec<(Passing, bool)> = match (function.body(), &self.program.ty(function.ty).kind) {
            (Some(body), _) => body.parameters.iter().map(|&parameter| describe(body, parameter)).collect(),
            (None, TypeKind::Function { parameters, .. }) => [Ty::I32, Ty::Ptr, Ty::Ptr]
                .iter()
                .zip(parameters)
                .map(|(&ty, _)| (Passing::Scalar(ty), true))
                .collect(),
            (None, _) => Vec::new(),
        };
        let argument = |(position, (passing, used))| match passing {
            Passing::Scalar(ty) => {
                let value = match position {
                    0 if is_main && used => self.call_library("__bp_argc", Vec::new(), Some(Ty::I32)),
                    1 if is_main && used => self.call_library("__bp_argv", Vec::new(), Some(Ty::Ptr)),
                    2 if is_main && used => Some(self.environment()),
                    _ => None,
                };
                Argument::Scalar(value.unwrap_or(Operand::Const(Raw(0), ty)))
            }
            Passing::Record(shape) => {
                let address = Operand::Slot(self.slot(shape));
                self.push(Op::Zero { address, size: shape.size });
                Argument::Record(address, shape)
            }
        };
        parameters.into_iter().enumerate().map(argument).collect()
    }

    fn environment(&mut self) -> Operand {
        let index = self.program.globals.iter().position(|g| g.symbol == "environ").unwrap_or_else(|| {
            let ty = self.program.add_type(TypeKind::Other, 8);
            self.program.globals.push(Global {
                name: "environ".to_owned(),
                symbol: "environ".to_owned(),
                linkage: Linkage::External,
                unit: self.unit,
                span: self.span,
                ty,
                size: 8,
                align: 8,
                read_only: false,
                thread_local: false,
                definition: Definition::External,
            });
            self.program.globals.len() - 1
        });
        let to = self.reg(Ty::Ptr);
        self.push(Op::Load { to, address: Operand::Global(GlobalId::new(index)), volatile: false });
        Operand::Reg(to)
    }

    fn call_defined(&mut self, id: FunctionId, arguments: Vec<Argument>) -> Option<Operand> {
        let function = self.program.function(id);
        let result = match function.body() {
            Some(body) => body.result,
            None => (function.name == "main").then_some(Passing::Scalar(Ty::I32)),
        };
        self.call(id, arguments, result)
    }

    fn call_library(&mut self, name: &str, arguments: Vec<Operand>, result: Option<Ty>) -> Option<Operand> {
        let id = self.program.declare(name, self.unit, self.span);
        self.call(id, arguments.into_iter().map(Argument::Scalar).collect(), result.map(Passing::Scalar))
    }

    fn call(&mut self, id: FunctionId, arguments: Vec<Argument>, result: Option<Passing>) -> Option<Operand> {
        let result = result.map(|passing| match passing {
            Passing::Scalar(ty) => Destination::Scalar(self.reg(ty)),
            Passing::Record(shape) => Destination::Record(self.slot(shape), shape),
        });
        let op = Op::Call(Box::new(Call { callee: Operand::Function(id), arguments, fixed: None, result }));
        let value = op.defines().map(Operand::Reg);
        self.push(op);
        value
    }

    fn reg(&mut self, ty: Ty) -> RegId {
        self.body.regs.push(Reg { ty, variable: None });
        RegId::new(self.body.regs.len() - 1)
    }

    fn slot(&mut self, shape: Shape) -> SlotId {
        let ty = self.program.add_type(TypeKind::Other, shape.size);
        let variable = Variable { name: String::new(), ty, span: self.span };
        self.body.slots.push(Slot { is_brief: false, size: shape.size, align: shape.align, variable });
        SlotId::new(self.body.slots.len() - 1)
    }

    fn push(&mut self, op: Op) {
        self.body.code.push(Instr { op, span: self.span });
    }
}

/// How the parameter is passed, and whether the body reads it.
fn describe(body: &Body, parameter: Parameter) -> (Passing, bool) {
    match parameter {
        Parameter::Record(_, shape) => (Passing::Record(shape), true),
        Parameter::Scalar(reg) => {
            let mut used = false;
            for instr in &body.code {
                instr.op.for_each_operand(|operand| used |= operand == Operand::Reg(reg));
            }
            (Passing::Scalar(body.regs[reg.index()].ty), used)
        }
    }
}
