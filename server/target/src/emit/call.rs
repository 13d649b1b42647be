//! Both sides of a call: arguments, results and variable argument lists.

use ir::{Argument, Body, Call, Class, Destination, Operand, Parameter, Passing, Ty};

use super::abi::{self, Carrier, INTEGER_ARGUMENTS, Route, Router, SSE_ARGUMENTS};
use super::function::{Emitter, uninit};
use super::place::{R10, R11, RAX, RDI, RDX, RSI};

/// Where the SSE registers begin and end in the save area.
const SSE_START: usize = 8 * INTEGER_ARGUMENTS.len();
const SSE_END: usize = SSE_START + 16 * SSE_ARGUMENTS;

pub fn passing_to(body: &Body, destination: Destination) -> Passing {
    match destination {
        Destination::Scalar(reg) => Passing::Scalar(body.regs[reg.index()].ty),
        Destination::Record(_, shape) => Passing::Record(shape),
    }
}

impl Emitter<'_> {
    fn passing(&self, argument: Argument) -> Passing {
        match argument {
            Argument::Scalar(operand) => Passing::Scalar(self.ty(operand)),
            Argument::Record(_, shape) => Passing::Record(shape),
        }
    }

    /// Uses `%r10` and the carriers alone.
    fn send(&mut self, argument: Argument, carriers: &[Carrier]) {
        for (word, &carrier) in (0..).zip(carriers) {
            let gpr = if let Carrier::Integer(gpr) = carrier { gpr } else { R10 };
            match argument {
                Argument::Scalar(operand) => self.load_word(operand, word, gpr),
                Argument::Record(address, _) => {
                    self.load(address, gpr);
                    put!(self.out, "mov {}({gpr}),{gpr}", 8 * word);
                }
            }
            if let Carrier::Sse(n) = carrier {
                put!(self.out, "movq %r10,%xmm{n}");
            }
        }
    }

    /// Uses `%r10`, `%r11` and the carriers alone.
    fn receive(&mut self, to: Destination, carriers: &[Carrier]) {
        for (word, &carrier) in (0..).zip(carriers) {
            let gpr = match carrier {
                Carrier::Integer(gpr) => gpr,
                Carrier::Sse(n) => {
                    put!(self.out, "movq %xmm{n},%r10");
                    R10
                }
            };
            match to {
                Destination::Scalar(reg) => {
                    self.truncate(gpr, self.ty(Operand::Reg(reg)));
                    self.set_word(reg, word, gpr);
                }
                Destination::Record(slot, _) => {
                    self.load(Operand::Slot(slot), R11);
                    put!(self.out, "mov {gpr},{}(%r11)", 8 * word);
                }
            }
        }
    }

    fn receive_from_rsi(&mut self, to: Destination) {
        match to {
            Destination::Scalar(reg) => self.set_from_rsi(reg),
            Destination::Record(slot, shape) => {
                self.load(Operand::Slot(slot), RDI);
                self.copy(shape.size);
            }
        }
    }

    pub fn call(&mut self, call: &Call) {
        self.in_rax = None;
        let result = call.result.map(|to| passing_to(self.body, to));
        let mut router = Router::new(result);
        let routes: Vec<Route> = call.arguments.iter().map(|&a| router.route(self.passing(a))).collect();
        let stack = router.stack.next_multiple_of(16);
        if stack > 0 {
            put!(self.out, "sub ${stack},%rsp");
        }
        for (&argument, route) in call.arguments.iter().zip(&routes) {
            match (route, argument) {
                (Route::Stack(offset), Argument::Scalar(operand)) => {
                    for word in 0..abi::words(self.passing(argument)) {
                        self.load_word(operand, word, RAX);
                        put!(self.out, "mov %rax,{}(%rsp)", offset + 8 * word);
                    }
                }
                (Route::Stack(offset), Argument::Record(address, shape)) => {
                    self.load(address, RSI);
                    put!(self.out, "lea {offset}(%rsp),%rdi");
                    self.copy(shape.size);
                }
                (Route::Registers(_), _) => {}
            }
        }
        for (&argument, route) in call.arguments.iter().zip(&routes) {
            if let Route::Registers(carriers) = route {
                self.send(argument, carriers);
            }
        }
        if let (Some(Destination::Record(slot, _)), true) = (call.result, abi::returns_in_memory(result)) {
            self.load(Operand::Slot(slot), RDI);
        }
        if call.fixed.is_some() {
            put!(self.out, "mov ${},%eax", router.sses);
        }
        if let Operand::Function(callee) = call.callee {
            put!(self.out, "call {}", self.names.function(callee));
        } else {
            self.load(call.callee, R11);
            put!(self.out, "call *%r11");
        }
        if stack > 0 {
            put!(self.out, "add ${stack},%rsp");
        }
        match call.result.zip(result) {
            Some((Destination::Scalar(reg), Passing::Scalar(Ty::F80))) => self.pop_x87(reg),
            Some((to, passing)) => self.receive(to, &abi::result_carriers(passing)),
            None => {}
        }
    }

    pub fn receive_arguments(&mut self) {
        let body = self.body;
        if body.variadic {
            for (index, gpr) in (0..).zip(INTEGER_ARGUMENTS) {
                put!(self.out, "mov {gpr},{}(%rbp)", self.frame.save_area + 8 * index);
            }
            for n in 0..SSE_ARGUMENTS {
                put!(self.out, "movaps %xmm{n},{}(%rbp)", self.frame.save_area + (SSE_START + 16 * n) as i64);
            }
        }
        if abi::returns_in_memory(body.result) {
            put!(self.out, "mov %rdi,{}(%rbp)", self.frame.result_address);
        }
        let mut router = Router::new(body.result);
        let mut on_stack = Vec::new();
        for parameter in &body.parameters {
            let to = match *parameter {
                Parameter::Scalar(reg) => Destination::Scalar(reg),
                Parameter::Record(slot, shape) => Destination::Record(slot, shape),
            };
            match router.route(passing_to(body, to)) {
                Route::Registers(carriers) => self.receive(to, &carriers),
                Route::Stack(offset) => on_stack.push((to, offset)),
            }
        }
        for (to, offset) in on_stack {
            put!(self.out, "lea {}(%rbp),%rsi", 16 + offset);
            self.receive_from_rsi(to);
        }
        for array in &self.frame.arrays {
            put!(self.out, "movq $0,{}(%rbp)", array + 8);
        }
        self.variable_arguments = (8 * router.integers, SSE_START + 16 * router.sses, 16 + router.stack);
    }

    pub fn give_result(&mut self, value: Option<Argument>) {
        let value = value.or(match self.body.result {
            Some(Passing::Scalar(ty)) => Some(Argument::Scalar(uninit(ty))),
            _ => None,
        });
        match value {
            Some(Argument::Scalar(operand)) if self.ty(operand) == Ty::F80 => self.push_x87(operand),
            Some(Argument::Record(address, shape)) if shape.classes.is_none() => {
                self.load(address, RSI);
                put!(self.out, "mov {}(%rbp),%rdi", self.frame.result_address);
                self.copy(shape.size);
            }
            Some(value) => self.send(value, &abi::result_carriers(self.passing(value))),
            None => {}
        }
        if abi::returns_in_memory(self.body.result) {
            put!(self.out, "mov {}(%rbp),%rax", self.frame.result_address);
        }
    }

    pub fn va_start(&mut self, list: Operand) {
        let (integers, sses, stack) = self.variable_arguments;
        self.load(list, RDX);
        put!(self.out, "movl ${integers},(%rdx)\nmovl ${sses},4(%rdx)");
        put!(self.out, "lea {stack}(%rbp),%rax\nmov %rax,8(%rdx)");
        put!(self.out, "lea {}(%rbp),%rax\nmov %rax,16(%rdx)", self.frame.save_area);
    }

    pub fn va_arg(&mut self, to: Destination, list: Operand) {
        let passing = passing_to(self.body, to);
        let (on_stack, found) = (self.label(), self.label());
        self.load(list, RDX);
        if let Some(classes) = abi::classes(passing) {
            let sses = classes.iter().filter(|&&class| class == Class::Sse).count();
            put!(self.out, "cmpl ${},(%rdx)\nja .Lx{on_stack}", SSE_START - 8 * (classes.len() - sses));
            put!(self.out, "cmpl ${},4(%rdx)\nja .Lx{on_stack}\nlea -16(%rsp),%rsi", SSE_END - 16 * sses);
            for (word, class) in classes.into_iter().enumerate() {
                let (field, step) = if class == Class::Sse { (4, 16) } else { (0, 8) };
                put!(self.out, "mov {field}(%rdx),%eax\naddl ${step},{field}(%rdx)\nadd 16(%rdx),%rax");
                put!(self.out, "mov (%rax),%rax\nmov %rax,{}(%rsi)", 8 * word);
            }
            put!(self.out, "jmp .Lx{found}");
        }
        let align = abi::stack_alignment(passing);
        put!(self.out, ".Lx{on_stack}:\nmov 8(%rdx),%rsi\nadd ${},%rsi\nand $-{align},%rsi", align - 1);
        put!(self.out, "lea {}(%rsi),%rax\nmov %rax,8(%rdx)\n.Lx{found}:", 8 * abi::words(passing));
        self.receive_from_rsi(to);
    }
}
