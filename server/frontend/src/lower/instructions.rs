//! The instructions of other machines that have a meaning here. Each is a call of a function of the engine's `cpu.c`.

use ir::Architecture;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Number(i64),
    /// By its position among the statement's operands.
    Operand(usize),
    /// The address of such an operand.
    Address(usize),
    Register(String),
}

#[derive(Debug, PartialEq)]
pub struct Effect {
    /// `None` for a copy of the one argument.
    pub function: Option<&'static str>,
    pub result: Option<Argument>,
    pub arguments: Vec<Argument>,
}

/// Barriers and hints. One processor that runs in order needs none of them.
const IDLE: &str = "nop dsb dmb isb sev yield pld .syntax .align fence fence.i pause mfence lfence sfence";

/// The mnemonic, its function, and how many operands follow the destination.
const COMPUTING: &[(&str, &str, usize)] = &[
    ("rev", "__bp_cpu_rev", 1),
    ("rev16", "__bp_cpu_rev16", 1),
    ("revsh", "__bp_cpu_revsh", 1),
    ("rbit", "__bp_cpu_rbit", 1),
    ("clz", "__bp_cpu_clz", 1),
    ("ssat", "__bp_cpu_ssat", 2),
    ("usat", "__bp_cpu_usat", 2),
];

/// A load or a store that is exclusive, its function, and its bytes.
const EXCLUSIVE: &[(&str, &str, i64)] = &[
    ("ldrexb", "__bp_cpu_load_exclusive", 1),
    ("ldrexh", "__bp_cpu_load_exclusive", 2),
    ("ldrex", "__bp_cpu_load_exclusive", 4),
    ("strexb", "__bp_cpu_store_exclusive", 1),
    ("strexh", "__bp_cpu_store_exclusive", 2),
    ("strex", "__bp_cpu_store_exclusive", 4),
];

/// The registers that `cpu.c` keeps, in the order of its numbers for them.
const KEPT: &[&str] =
    &["primask", "faultmask", "basepri", "control", "ipsr", "daif", "mstatus", "mie", "mtvec"];

/// RISC-V's registers that only count or tell.
const TELLING: &str = "cycle cycleh time timeh instret instreth mcycle mcycleh minstret minstreth \
                       mip mcause mtval misa mvendorid marchid mimpid";

/// The instructions of a template, each as its mnemonic and its operands.
pub fn lines(template: &str) -> impl Iterator<Item = Vec<&str>> {
    let code = template.lines().flat_map(|line| line.split(['@']).next()?.split("//").next());
    let instructions = code.flat_map(|line| line.split(';'));
    let words = |line| str::split(line, [' ', '\t', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>();
    instructions.map(words).filter(|words| !words.is_empty())
}

/// `None` unless every instruction is known. `names` and `is_set` tell of the statement's operands.
pub fn decode(
    architecture: Architecture,
    template: &str,
    names: &[Option<&str>],
    is_set: &[bool],
) -> Option<Vec<Effect>> {
    let mut decoder = Decoder { names, effects: Vec::new() };
    for words in lines(template) {
        let lower: Vec<String> = words.iter().map(|word| lower_unless_named(word)).collect();
        let words: Vec<&str> = lower.iter().map(String::as_str).collect();
        match (architecture, &words[..]) {
            (_, [mnemonic, ..]) if IDLE.split(' ').any(|idle| idle == *mnemonic) => {}
            (_, ["wfi" | "wfe"]) => decoder.add("__bp_cpu_wait", None, Vec::new())?,
            (Architecture::Arm, words) => decoder.arm(words)?,
            (Architecture::Aarch64, words) => decoder.aarch64(words)?,
            (Architecture::RiscV32 | Architecture::RiscV64, words) => decoder.riscv(words)?,
            _ => return None,
        }
    }
    let mut written = Vec::new();
    for Effect { result, arguments, .. } in &decoder.effects {
        let has_value = |argument: &Argument| match argument {
            Argument::Operand(position) if is_set[*position] => true,
            Argument::Number(_) | Argument::Address(_) => true,
            _ => written.contains(&argument),
        };
        arguments.iter().all(has_value).then_some(())?;
        written.extend(result);
    }
    // A register that is named may be a variable's, or carry a result.
    let is_named = |result: &&Argument| matches!(result, Argument::Register(_));
    let is_read = |result: &Argument| decoder.effects.iter().any(|effect| effect.arguments.contains(result));
    written.into_iter().filter(is_named).all(is_read).then_some(())?;
    Some(decoder.effects)
}

fn lower_unless_named(word: &str) -> String {
    if word.contains("%[") { word.to_owned() } else { word.to_ascii_lowercase() }
}

fn kept(name: &str) -> Option<Argument> {
    KEPT.iter().position(|own| *own == name).map(|number| Argument::Number(number as i64))
}

struct Decoder<'n> {
    names: &'n [Option<&'n str>],
    effects: Vec<Effect>,
}

impl Decoder<'_> {
    fn argument(&self, word: &str) -> Option<Argument> {
        let word = word.trim_start_matches('#');
        if let Some(operand) = word.strip_prefix('%') {
            // The letter says how the operand is printed.
            let operand = operand.strip_prefix(['c', 'x', 'z']).unwrap_or(operand);
            let position = match operand.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                Some(name) => self.names.iter().position(|own| *own == Some(name))?,
                None => operand.parse().ok().filter(|&position| position < self.names.len())?,
            };
            return Some(Argument::Operand(position));
        }
        let number = word.strip_prefix("0x").map_or(word.parse(), |digits| i64::from_str_radix(digits, 16));
        match number {
            Ok(number) => Some(Argument::Number(number)),
            _ if word == "zero" || word == "x0" => Some(Argument::Number(0)),
            _ => word.chars().all(|c| c.is_ascii_alphanumeric()).then(|| Argument::Register(word.to_owned())),
        }
    }

    /// `[%1]` is where an operand points, and `%1` the operand itself.
    fn address(&self, word: &str) -> Option<Argument> {
        match word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(pointer) => self.argument(pointer),
            None => match self.argument(word)? {
                Argument::Operand(position) => Some(Argument::Address(position)),
                _ => None,
            },
        }
    }

    fn add(&mut self, function: &'static str, result: Option<&str>, arguments: Vec<Argument>) -> Option<()> {
        let result = result.map_or(Some(None), |word| self.argument(word).map(Some))?;
        let result = result.filter(|result| !matches!(result, Argument::Number(_)));
        self.effects.push(Effect {
            function: Some(function).filter(|name| !name.is_empty()),
            result,
            arguments,
        });
        Some(())
    }

    fn arm(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            [change @ ("cpsid" | "cpsie"), masks] => {
                for (letter, register) in [('i', "primask"), ('f', "faultmask")] {
                    if masks.contains(letter) {
                        let value = Argument::Number((change == "cpsid").into());
                        self.add("__bp_cpu_write", None, vec![kept(register)?, value])?;
                    }
                }
                Some(())
            }
            ["mrs", to, register] => self.add("__bp_cpu_read", Some(to), vec![kept(register)?]),
            ["msr", "basepri_max", from] => {
                self.add("__bp_cpu_raise_priority", None, vec![self.argument(from)?])
            }
            ["msr", register, from] => {
                self.add("__bp_cpu_write", None, vec![kept(register)?, self.argument(from)?])
            }
            ["mov" | "movs" | "mov.w", to, from] => self.add("", Some(to), vec![self.argument(from)?]),
            ["clrex"] => self.add("__bp_cpu_clear_exclusive", None, Vec::new()),
            [mnemonic, to, ref from @ .., last] => {
                let mut arguments =
                    from.iter().map(|word| self.argument(word)).collect::<Option<Vec<_>>>()?;
                if let Some(&(_, function, bytes)) = EXCLUSIVE.iter().find(|own| own.0 == mnemonic) {
                    (from.len() == usize::from(mnemonic.starts_with("st"))).then_some(())?;
                    arguments.splice(..0, [self.address(last)?, Argument::Number(bytes)]);
                    return self.add(function, Some(to), arguments);
                }
                let &(_, function, _) =
                    COMPUTING.iter().find(|own| (own.0, own.2) == (mnemonic, from.len() + 1))?;
                arguments.push(self.argument(last)?);
                self.add(function, Some(to), arguments)
            }
            _ => None,
        }
    }

    fn aarch64(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["msr", "daifset", bits] => self.add("__bp_cpu_set_daif", None, vec![self.argument(bits)?]),
            ["msr", "daifclr", bits] => self.add("__bp_cpu_clear_daif", None, vec![self.argument(bits)?]),
            ["msr", "daif", from] => {
                self.add("__bp_cpu_write", None, vec![kept("daif")?, self.argument(from)?])
            }
            ["mrs", to, "daif"] => self.add("__bp_cpu_read", Some(to), vec![kept("daif")?]),
            ["mrs", to, "cntvct_el0" | "cntpct_el0"] => self.add("__bp_cpu_sample", Some(to), Vec::new()),
            _ => None,
        }
    }

    fn riscv(&mut self, words: &[&str]) -> Option<()> {
        let (mnemonic, operands) = words.split_first()?;
        let (change, to, register, from) = match (mnemonic.strip_suffix('i').unwrap_or(mnemonic), operands) {
            ("mv" | "l", &[to, from]) => return self.add("", Some(to), vec![self.argument(from)?]),
            ("csrr", &[to, register]) => ("", Some(to), register, "0"),
            (short, &[to]) if short.starts_with("rd") => ("", Some(to), &short[2..], "0"),
            (short @ ("csrw" | "csrs" | "csrc"), &[register, from]) => (&short[3..], None, register, from),
            (short @ ("csrrw" | "csrrs" | "csrrc"), &[to, register, from]) => {
                (&short[4..], Some(to), register, from)
            }
            _ => return None,
        };
        let function = match change {
            "" if TELLING.split(' ').any(|own| own == register) => {
                return self.add("__bp_cpu_sample", to, Vec::new());
            }
            "" if register == "mhartid" => return self.add("", to, vec![Argument::Number(0)]),
            "w" => "__bp_cpu_write",
            "c" => "__bp_cpu_clear",
            _ => "__bp_cpu_set",
        };
        self.add(function, to, vec![kept(register)?, self.argument(from)?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn functions(architecture: Architecture, template: &str) -> Option<Vec<&'static str>> {
        let effects = decode(architecture, template, &[None, Some("Level")], &[false, true])?;
        Some(effects.iter().map(|effect| effect.function.unwrap_or("copy")).collect())
    }

    #[test]
    fn a_sequence_is_known_if_each_instruction_is() {
        let raise = "mov %0, %[Level] \n\t msr BASEPRI, %0 \n isb; dsb 0xF";
        assert_eq!(functions(Architecture::Arm, raise), Some(vec!["copy", "__bp_cpu_write"]));
        assert_eq!(functions(Architecture::Arm, "cpsid i; svc 0"), None);
        assert_eq!(functions(Architecture::RiscV32, "csrrci %0, mstatus, 8"), Some(vec!["__bp_cpu_clear"]));
        assert_eq!(functions(Architecture::RiscV32, "cpsid i"), None);
    }

    #[test]
    fn a_register_must_get_its_value_and_pass_it_on_in_the_same_statement() {
        assert!(functions(Architecture::Arm, "mov r0, #1; msr primask, r0").is_some());
        for template in ["msr primask, r0", "mrs r0, primask", "mov %0, sp", "rev %0, %0"] {
            assert_eq!(functions(Architecture::Arm, template), None, "{template}");
        }
    }
}
